"""Functions with kinks: their derivative, and the smooth pieces on each side of a breakpoint."""

import sympy as sp

from rmtsym.core import printing
from rmtsym.core.algebra import Reader, express
from rmtsym.core.algebra.pieces import Case, NoRule, Undecided, pieces
from rmtsym.core.errors import RmtsymError

BRANCHED = (sp.Abs, sp.sign, sp.Heaviside, sp.Max, sp.Min, sp.Piecewise, sp.floor, sp.ceiling)
_ORDERS = 6  # of a Taylor series, among which its first term is sought


class Jump(RmtsymError):
    """A function that jumps was asked for its derivative."""


def is_branched(f: sp.Expr, t: sp.Symbol) -> bool:
    return any(x.has(t) for x in f.atoms(*BRANCHED))


def one_sided(f: sp.Expr, t: sp.Symbol, point: sp.Expr) -> tuple[sp.Expr, sp.Expr] | None:
    """The pieces of f just below the point and just above it, or None if that cannot be decided.

    An absolute value or a sign whose zeros have no formula is still in them.
    """
    try:
        if (split := pieces(f, t, Case())) is None:
            return None
        signs = [Case().sign(cut - Reader()(point)) for cut in split.cuts]
    except (NoRule, Undecided):
        return None
    below = signs.count(-1)
    return express(split.parts[below]), express(split.parts[below + signs.count(0)])


def limit_at_zero(piece: sp.Expr, t: sp.Symbol, side: int) -> sp.Expr | None:
    """The limit of such a piece from below (side -1) or from above (1), or None if it was not found.

    Beside 0, sign(g) is the sign of the first term of g's Taylor series.
    """
    signs = {}
    for node in piece.atoms(sp.sign):
        (g,) = node.args
        if g.xreplace({t: sp.S.Zero}) != 0:
            continue
        orders = () if is_branched(g, t) else range(1, _ORDERS)
        terms = (side**k * g.diff(t, k).xreplace({t: sp.S.Zero}) for k in orders)
        if not (first := next((x for x in terms if x != 0), sp.nan)).is_nonzero:
            return None
        signs[node] = sp.sign(first)
    return piece.xreplace(signs).xreplace({t: sp.S.Zero})


def derivative(f: sp.Expr, t: sp.Symbol) -> sp.Expr:
    """f', which is a function only if f has no jump."""
    from rmtsym.core.quadrature.integrable import first_jump
    from rmtsym.core.verification.points import probes

    for point in probes(f, t)[:4]:
        if (x := first_jump(f, t, point)) is not None:
            where = "" if point else f" at {printing.text(t)} = {float(x):.6g}"
            raise Jump(
                f"{printing.text(f)} jumps{where}, so its derivative is not a function and its tangent "
                "kernel is infinite; use a continuous activation"
            )
    return _slope(f, t)


def _slope(f: sp.Expr, t: sp.Symbol) -> sp.Expr:
    """The chain rule, away from breakpoints."""
    if not f.has(t) or isinstance(f, (sp.sign, sp.Heaviside, sp.floor, sp.ceiling)):
        return sp.S.Zero
    if isinstance(f, sp.Piecewise):
        return sp.Piecewise(*((_slope(value, t), condition) for value, condition in f.args), evaluate=False)
    if isinstance(f, sp.Abs):
        return sp.sign(f.args[0], evaluate=False) * _slope(f.args[0], t)
    if isinstance(f, (sp.Max, sp.Min)):
        *others, first = sorted(f.args, key=lambda x: x.has(t))
        rest = f.func(*others, evaluate=False)
        wins = (sp.Gt if isinstance(f, sp.Max) else sp.Lt)(first, rest, evaluate=False)
        return sp.Piecewise((_slope(first, t), wins), (_slope(rest, t), True), evaluate=False)
    if f == t:
        return sp.S.One
    inner = {x: sp.Dummy(real=True) for x in f.args if x.has(t)}
    outer = f.func(*(inner.get(x, x) for x in f.args))
    back = {dummy: x for x, dummy in inner.items()}
    return sp.Add(*(_chained(outer.diff(dummy).xreplace(back), _slope(x, t)) for x, dummy in inner.items()))


def _chained(outer: sp.Expr, inner: sp.Expr) -> sp.Expr:
    """Their product, which is 0 where the inner function is flat, even if the outer slope is infinite."""
    if isinstance(inner, sp.Piecewise) and any(not x.exp.is_nonnegative for x in outer.atoms(sp.Pow)):
        return sp.Piecewise(*((value and outer * value, case) for value, case in inner.args), evaluate=False)
    return outer * inner
