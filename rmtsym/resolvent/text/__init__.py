"""Matrix expressions as typed text or LaTeX, which is never run as code.

Text goes through `tokens`, `grammar` (which gives a syntax tree for each statement) and `meaning` (which
gives SymPy, by the shape-checked arithmetic of `operations`). `legend` says what each name was taken to be.
"""

from rmtsym.resolvent.text.legend import legend
from rmtsym.resolvent.text.meaning import read_expression

__all__ = ["legend", "read_expression"]
