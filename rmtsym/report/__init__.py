"""Whole documents, and results as data."""
