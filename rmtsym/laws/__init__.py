"""Limiting spectral laws: their transforms, densities, edges and fluctuations."""
