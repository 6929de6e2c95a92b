"""Showing that the branch cuts of logarithms and fractional powers stay off a disc."""

import cmath
import math
from functools import reduce

import sympy as sp

from rmtsym.core import printing
from rmtsym.core.errors import RmtsymError
from rmtsym.core.steps import Condition
from rmtsym.laws.contours.digits import number
from rmtsym.laws.contours.exact import off_cut, parts

MAX_SQUARES = 4_000
Ball = tuple[complex, float]


def branched(f: sp.Expr, z: sp.Symbol) -> list[sp.Expr]:
    """The parts of an elementary function that have a cut, innermost first."""
    nodes = dict.fromkeys(x for x in sp.postorder_traversal(f) if x.has(z))
    return [x for x in nodes if isinstance(x, sp.log) or (x.is_Pow and not x.exp.is_Integer)]


def cut_conditions(f: sp.Expr, z: sp.Symbol, centre: sp.Expr, radius: sp.Expr) -> list[Condition]:
    """What keeps every cut off the closed disc. Raises if that cannot be shown."""
    conditions = []
    for node in branched(f, z):
        g, slope = node.args[0], node.args[0].diff(z)
        if not slope.has(z):  # The image of the disc is a disc.
            u, v = parts(slope)
            relation = off_cut(g.xreplace({z: centre}), radius * (sp.sqrt(u**2 + v**2) if v else abs(u)))
        elif sp.Tuple(g, centre, radius).free_symbols == {z}:
            relation = sp.S(_stays_off(g, z, complex(number(centre)), float(number(radius))))
        else:
            relation = sp.false
        if relation is sp.false:
            raise RmtsymError(
                f"the branch cut of {printing.text(node)}, where {printing.text(g)} ≤ 0, "
                f"{'cannot be shown to stay off' if slope.has(z) else 'meets'} the contour or its inside; "
                f"move or shrink the circle{', or give the parameters values' * bool(g.free_symbols - {z})}"
            )
        if relation is not sp.true:
            conditions.append(Condition(relation, f"the branch cut of {printing.text(node)} meets the disc"))
    return conditions


def _stays_off(g: sp.Expr, z: sp.Symbol, centre: complex, radius: float) -> bool:
    """Cover the disc with squares, and split each until a ball round its image is clear of the cut."""
    g, squares = g.rewrite([sp.sin, sp.cos, sp.sinh, sp.cosh], sp.exp), [(0j, radius)]
    for count, (offset, half) in enumerate(squares):
        if count > MAX_SQUARES:
            return False
        reach = half * math.sqrt(2)
        try:
            if abs(offset) <= radius + reach:
                _log(_ball(g, {z: _rounded(centre + offset, reach)}))
        except (ArithmeticError, ValueError):
            squares += [(offset + half * (1 + 1j) * 1j**k / 2, half / 2) for k in range(4)]
    return True


def _rounded(m: complex, r: float) -> Ball:
    return m, r + 1e-13 * (r + abs(m)) + 1e-300


def _times(a: Ball, b: Ball) -> Ball:
    return _rounded(a[0] * b[0], abs(a[0]) * b[1] + abs(b[0]) * a[1] + a[1] * b[1])


def _exp(a: Ball) -> Ball:
    return _rounded(cmath.exp(a[0]), math.exp(a[0].real) * math.expm1(a[1]))


def _log(a: Ball) -> Ball:
    m, r = a
    if not r < (abs(m) if m.real > 0 else abs(m.imag)) < math.inf:
        raise ArithmeticError
    return _rounded(cmath.log(m), -math.log1p(-r / abs(m)))


def _ball(x: sp.Expr, known: dict[sp.Expr, Ball]) -> Ball:
    if x in known:
        return known[x]
    if x.is_number:
        return _rounded(complex(x.evalf(20)), 0)
    balls = [_ball(y, known) for y in x.args]
    if x.is_Add:
        return sum(m for m, _ in balls), sum(_rounded(*y)[1] for y in balls)
    if x.is_Mul:
        return reduce(_times, balls)
    if not x.is_Pow:
        return _log(balls[0]) if isinstance(x, sp.log) else _exp(balls[0])
    if not x.exp.is_Integer:
        return _exp(_times(_log(balls[0]), balls[1]))
    m, r = balls[0]
    if x.exp < 0 and not r < abs(m):
        raise ArithmeticError
    return reduce(_times, [(m, r) if x.exp > 0 else _rounded(1 / m, r / abs(m) / (abs(m) - r))] * abs(x.exp))
