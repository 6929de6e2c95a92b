"""Looking for a point at which two scalar formulas differ, and for the edit that would make them equal."""
