"""From SymPy expressions to programs that compute a value together with a bound on its rounding error."""
