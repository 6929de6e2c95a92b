"""Random matrix models as SymPy trees, so that values can be put for their parameters like any others."""
