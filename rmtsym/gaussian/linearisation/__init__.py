"""Linearising functions of large random vectors, and bounding their tails."""
