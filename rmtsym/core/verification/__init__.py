"""Comparing a formula with an independent computation from the user's input."""
