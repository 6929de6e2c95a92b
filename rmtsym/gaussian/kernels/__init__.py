"""Kernels E[f(u) g(v)] of any activation: formulas, matrices, and infinitely wide networks."""
