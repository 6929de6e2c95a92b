"""Laws with numbers for their parameters: transform, density, CDF, support and atoms, in float64 or mpmath."""
