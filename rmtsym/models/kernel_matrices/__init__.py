"""Kernel matrices of Gaussian classes, and simpler matrices that are equivalent in operator norm."""
