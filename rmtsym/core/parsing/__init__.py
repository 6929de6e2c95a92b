"""Input as people write it: typed text, pasted LaTeX, SymPy expressions and Python functions.

Text goes through `tokens`, `grammar` (which gives a syntax tree) and `meaning` (which gives SymPy), and is
never run as code. Every source ends in the constructors of `arithmetic` and `conditions`, so all of them
share one vocabulary and one set of `limits`.
"""

from rmtsym.core.parsing.names import canonical_name, symbol, unified
from rmtsym.core.parsing.sources import parse, read_expression, read_function, read_number

__all__ = ["canonical_name", "parse", "read_expression", "read_function", "read_number", "symbol", "unified"]
