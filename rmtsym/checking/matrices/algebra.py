"""Proofs in the free algebra with inverses. A failure to prove shows nothing.

Both sides become sums of words. Each inverse R of a sum P brings the rules P R = R P = I, which rewrite the
longest word of P beside R. Multiplying the difference by such a P loses nothing, since P is invertible.
"""

from functools import partial
from itertools import product as pairs

import sympy as sp

from rmtsym.checking.matrices.shapes import ONE, Shapes, Typed
from rmtsym.core.errors import RmtsymError
from rmtsym.resolvent.calculus import words
from rmtsym.resolvent.calculus.nodes import product, total
from rmtsym.resolvent.calculus.words import Word
from rmtsym.resolvent.matrices import SymmetricMatrix

MAX_REWRITES = 30
MAX_MULTIPLIERS = 4


def is_proved(claim: Typed, target: Typed, shapes: Shapes) -> bool:
    try:
        difference = _reduced(words.minus(_in_sympy(claim, shapes), _in_sympy(target, shapes)))
        if not difference.is_Matrix:
            return _vanishes(difference)
        inverses = dict.fromkeys(
            x for word in words.words(difference) for x in word if isinstance(x, sp.Inverse)
        )
        sums = sorted((x.arg for x in inverses), key=lambda x: -len(words.words(x)))[:MAX_MULTIPLIERS]
        lefts, rights = ([sp.S.One, *(x for x in sums if x.rows == size)] for size in difference.shape)
        return any(
            all(map(_vanishes, words.words(_reduced(product(left, difference, right))).values()))
            for left, right in pairs(lefts, rights)
        )
    except RmtsymError:  # too many terms, a power that is not whole, or an inverse that cannot exist
        return False


def _in_sympy(x: Typed, shapes: Shapes) -> sp.Expr:
    rows, columns = (sp.S.One if k == ONE else _size(shapes.size(k)) for k in (x.rows, x.columns))
    args = [_in_sympy(arg, shapes) for arg in x.args]
    match x.kind:
        case "number":
            return sp.Rational(x.text)
        case "name" if x.is_scalar:
            return _size(x.text) if x.text in shapes.distinct else sp.Symbol(x.text, real=True)
        case "name" | "symmetric":
            return (sp.MatrixSymbol if x.kind == "name" else SymmetricMatrix)(x.text, rows, columns)
        case "identity" | "zero":
            return sp.Identity(rows) if x.kind == "identity" else sp.ZeroMatrix(rows, columns)
        case "sum":
            return total(args)
        case "product" | "negative":
            return product(-1 if x.kind == "negative" else 1, *args)
        case "form" | "tr":
            return sp.Trace(product(*args))
        case "norm":
            return sp.sqrt(sp.Trace(product(sp.Transpose(args[0]), args[0])))
        case "power" | "over" if x.is_scalar:
            return args[0] ** (args[1] if args[1:] else -1)
        case "power" if args[1].is_Integer:
            return product(sp.Identity(rows), *[_inverse(args[0]) if args[1] < 0 else args[0]] * abs(args[1]))
        case "transpose" | "det" | "log":
            return {"transpose": sp.Transpose, "det": sp.Determinant, "log": sp.log}[x.kind](args[0])
    raise RmtsymError("a matrix power is not whole")


def _size(name: str) -> sp.Expr:
    return sp.Integer(name) if name.isdigit() else sp.Symbol(name, positive=True)


def _inverse(matrix: sp.MatrixExpr) -> sp.MatrixExpr:
    """That of a product of square matrices is taken factor by factor."""
    (word, c), *others = words.words(matrix).items() or [((), sp.S.Zero)]
    if others or c == 0 or any(x.cols != matrix.rows for x in word):
        return sp.Inverse(words.normal(matrix))
    letters = (x.arg if isinstance(x, sp.Inverse) else sp.Inverse(x) for x in reversed(word))
    return product(1 / c, sp.Identity(matrix.rows), *letters)


def _reduced(expr: sp.Expr) -> sp.Expr:
    expr = words.normal(expr)
    for _ in range(MAX_REWRITES):
        before, expr = expr, words.normal(words.rewritten(expr, _cancelled))
        if expr == before:
            break
    return expr


def _cancelled(word: Word) -> sp.MatrixExpr | None:
    for k, letter in enumerate(word):
        if isinstance(letter, sp.Inverse):
            terms, size = words.words(letter.arg), letter.rows
            lead = max(terms, key=words.rank)
            c = terms.pop(lead)
            rest, scaled = words.joined(terms, size, size), partial(product, 1 / c)
            if k >= len(lead) and word[k - len(lead) : k] == lead:
                middle = words.minus(sp.Identity(size), product(rest, letter))
                return scaled(*word[: k - len(lead)], middle, *word[k + 1 :])
            if word[k + 1 : k + 1 + len(lead)] == lead:
                middle = words.minus(sp.Identity(size), product(letter, rest))
                return scaled(*word[:k], middle, *word[k + 1 + len(lead) :])
    return None


def _vanishes(scalar: sp.Expr) -> bool:
    """As a rational function of the traces and determinants."""
    plain = scalar.xreplace({x: sp.Dummy() for x in scalar.atoms(sp.Trace, sp.Determinant)})
    return bool(plain == 0 or (sp.count_ops(plain) < 500 and sp.cancel(plain) == 0))
