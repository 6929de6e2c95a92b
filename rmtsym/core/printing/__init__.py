"""Formulas as an author would write them, for a paper and for the terminal.

`layout`, with `matrices`, `conditions` and `analysis`, turns an expression into a small tree, and takes the
decisions of style that both outputs share. `tex` and `terminal` render that tree, and `breaking` and
`tables` fit it to a line.
"""

import sympy as sp

from rmtsym.core.mean import Mean
from rmtsym.core.printing import terminal, tex
from rmtsym.core.printing.analysis import law_is_understood
from rmtsym.core.printing.breaking import aligned
from rmtsym.core.printing.characters import escape, wrappable
from rmtsym.core.printing.functions import glossary
from rmtsym.core.printing.layout import lay_out
from rmtsym.core.printing.prose import paragraph, text_rows
from rmtsym.core.printing.respelling import Notation, notated
from rmtsym.core.printing.tables import tabular

__all__ = [
    "Notation",
    "aligned",
    "escape",
    "glossary",
    "latex",
    "notated",
    "paragraph",
    "tabular",
    "text",
    "text_rows",
    "typeset",
    "unstated_laws",
    "wrappable",
]


def latex(expr: sp.Basic) -> str:
    r"""One line of math-mode LaTeX, in ASCII, for amsmath and amssymb or for MathJax.

    >>> tau = sp.Symbol("tau", positive=True)
    >>> print(latex(sp.sqrt(tau / (2 * sp.pi))))
    \sqrt{\frac{\tau}{2 \pi}}
    """
    return tex.render(lay_out(expr)[0]).tex


def typeset(expr: sp.Basic) -> str:
    """The same for the page, where it follows the user's notation. It is not to be stored."""
    return tex.render(lay_out(expr, notated=True)[0]).tex


def text(expr: sp.Basic) -> str:
    """One line of Unicode for the terminal.

    >>> tau = sp.Symbol("tau", positive=True)
    >>> text((tau + 2) ** 2 / (8 * sp.pi * (tau + 1) ** 3))
    '(τ + 2)²/(8π(τ + 1)³)'
    """
    return terminal.render(lay_out(expr)[0])


def unstated_laws(expr: sp.Basic) -> str:
    """In words, the laws of the means that print as a bare E[...]. Whatever shows them must say these."""
    laws = set()
    for node in filter(law_is_understood, expr.atoms(Mean)):
        x = ", ".join(map(text, node.variables))
        pair = f"centred Gaussian {x} with variances q₁, q₂ and covariance q₁₂"
        laws.add(pair if node.variables[1:] else f"{x} ~ N(0, {text(node.covariance[0][0])})")
    return " and ".join(sorted(laws))
