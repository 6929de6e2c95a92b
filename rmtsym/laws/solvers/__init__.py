"""Numbers from a law without symbols: its transform, density, CDF, edges and atoms."""
