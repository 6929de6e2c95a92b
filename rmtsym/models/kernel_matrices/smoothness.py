"""What a Taylor expansion asks of the kernel function, where the entries concentrate."""

from collections.abc import Iterator

import sympy as sp

from rmtsym.core import printing
from rmtsym.core.errors import RmtsymError
from rmtsym.core.steps import Condition, conditions_of
from rmtsym.gaussian.activation import Activation
from rmtsym.models.functions import smooth_derivatives, smooth_pieces


def _interior(f: Activation, at: sp.Expr, order: int) -> Iterator[Condition]:
    """No root or logarithm, in f or its derivatives, may have its branch point there."""
    t, (cuts, parts) = f.variable, smooth_pieces(f)
    for k, part in enumerate(parts):
        elsewhere = [*(at < x for x in cuts[max(k - 1, 0) : k]), *(at > x for x in cuts[k : k + 1])]
        derivatives = sp.Tuple(*(part.diff(t, j) for j in range(order + 1)))
        roots = (x.base for x in derivatives.atoms(sp.Pow) if not x.exp.is_integer)
        for x in sorted({*roots, *(x.args[0] for x in derivatives.atoms(sp.log))}, key=sp.default_sort_key):
            if x.has(t):
                value = x.xreplace({t: at})
                inside = sp.false if value.has(sp.nan, sp.zoo, sp.I) else value > 0
                reason = f"f is not real and smooth on both sides of {printing.text(at)}"
                yield Condition(sp.Or(inside, *elsewhere), reason)


def _required(
    f: Activation, at: sp.Expr, values: list[sp.Expr], conditions: list[Condition], what: str
) -> tuple[Condition, ...]:
    reasons = [x.reason for x in conditions if x.relation is sp.false]
    if reasons or sp.Tuple(*values).has(sp.nan, sp.zoo, sp.oo, -sp.oo, sp.I, sp.AccumBounds):
        advice = ", or take kind='scaled'" if at == 0 and any("kink" in x for x in reasons) else ""
        raise RmtsymError(
            f"f = {printing.text(f.expr)} must be {what} at {printing.text(at)}, but "
            f"{reasons[0] if reasons else 'it is not finite there as written'}; change the function{advice}"
        )
    return tuple({x.relation: x for x in conditions if x.relation is not sp.true}.values())


def off_diagonal(f: Activation, at: sp.Expr, degree: int) -> tuple[list[sp.Expr], tuple[Condition, ...]]:
    """The derivatives up to a degree. One more must exist, since it bounds the remainder."""
    what, (cuts, parts) = "three times differentiable", smooth_pieces(f)
    if all(x.is_number and x != at for x in cuts) and at.is_number:  # Only one piece need exist there.
        f = Activation(parts[sum(bool(x < at) for x in cuts)], f.variable)
    interior = _required(f, at, [], list(_interior(f, at, degree + 1)), what)
    if at.is_number:
        _required(f, at, [x.subs(f.variable, at) for x in smooth_pieces(f)[1]], [], what)
    found, conditions = smooth_derivatives(f, at, degree + 1)
    return found[:-1], _required(f, at, found, [*conditions, *interior], what)


def on_diagonal(f: Activation, at: sp.Expr) -> tuple[sp.Expr, tuple[Condition, ...]]:
    """f there. The diagonal of distances is exactly 0, but any other fluctuates, so f must not jump."""
    t = f.variable
    value = f.expr.xreplace({t: at})
    conditions = list(conditions_of(value))
    if at != 0:
        cuts, parts = smooth_pieces(f)
        conditions += _interior(f, at, 1)
        conditions += [
            Condition(sp.Abs(at - cut) > sp.Abs(cut) / 10**9, "f jumps just where the diagonal concentrates")
            for cut, left, right in zip(cuts, parts, parts[1:], strict=False)
            if sp.expand((left - right).xreplace({t: cut})) != 0
        ]
    return value, _required(f, at, [value], conditions, "defined" if at == 0 else "continuous")
