"""Random matrix expressions: their deterministic equivalents, and the calculus of resolvents."""
