"""Gaussian means that have no closed form, to any precision."""
