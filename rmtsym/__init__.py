"""A derivation assistant for random matrix theory in machine learning."""
