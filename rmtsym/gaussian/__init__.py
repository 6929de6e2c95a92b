"""Gaussian means of users' functions: Hermite coefficients, d0, d1, d2, and kernels."""
