"""Quadrature and simulation from plain callables. They share no code and no method with what they check."""
