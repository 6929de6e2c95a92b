"""Small edits that might make a false claim true, the smallest first. They are screened in float64."""

import math
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from itertools import combinations, product
from typing import Any, NamedTuple

import numpy as np
import sympy as sp

from rmtsym.checking.search.trees import Path, Tree, combined
from rmtsym.core import printing
from rmtsym.core.algebra import length
from rmtsym.core.numeric import Numeric
from rmtsym.core.special import Phi

_HALF = sp.S.Half
_POWERS = (2, _HALF, -1, 3, sp.Rational(3, 2), -_HALF, -2, 4, 0)
_FAMILIES = (
    (sp.asin, sp.acos, sp.atan, sp.sin, sp.cos, sp.tan, sp.sinh, sp.cosh, sp.tanh),
    (sp.erf, sp.erfc, Phi, sp.tanh),
    (sp.exp, sp.log, sp.cosh, sp.sinh),
    (sp.Abs, sp.sign),
    (sp.Max, sp.Min),
)
_CLOSE = 1e-7


class Repair(NamedTuple):
    hint: str
    expr: sp.Expr


def constant(value: float, tolerance: float = 1e-9) -> sp.Expr | None:
    """A small fraction, or the root of one, times a half-whole power of π; or a multiple of e or log 2."""
    units = [sp.pi ** sp.Rational(k, 2) for k in (0, 2, -2, 1, -1, 4, -4, 3, -3)] + [
        sp.E,
        1 / sp.E,
        sp.log(2),
    ]
    for (power, limit), unit in (
        product(((1, 1000), (2, 1000)), units) if math.isfinite(value) and value else ()
    ):
        x = abs(value / float(unit)) ** power
        fraction = Fraction(min(x, 1 / x)).limit_denominator(limit if unit == 1 else limit // 5)
        if math.isclose(fraction, min(x, 1 / x), rel_tol=tolerance):
            return (
                int(np.sign(value)) * sp.Rational(fraction) ** sp.Rational(1 if x < 1 else -1, power) * unit
            )
    return None


def _in_place(kind: str, new: sp.Basic, old: sp.Basic, within: sp.Basic | None = None) -> str:
    if within is not None and length(within) < 25 and length(old) < 3 and within != old:
        return (
            f"{kind}: in {printing.text(within)}, write {printing.text(new)} in place of {printing.text(old)}"
        )
    return f"{kind}: write {printing.text(new)} in place of {printing.text(old)}"


class Search:
    """The claim's tree, and the target's values at the same points."""

    def __init__(self, tree: Tree, wanted: Any) -> None:
        self.tree, self.wanted = tree, wanted
        self.symbols = sorted(tree.columns, key=str)
        self.scale = np.abs(wanted) + 1e-4 * np.median(np.abs(wanted)) + 1e-300
        # Small parts first, and each place of a part that repeats.
        self.places = sorted(tree.places(), key=lambda place: length(place[1]))

    def fits(self, values: Any) -> Any:
        """Float64 may lose a point or two to cancellation."""
        misses = ~(np.abs(values - self.wanted) <= _CLOSE * self.scale)
        is_wrong = ~(np.abs(values - self.wanted) <= 1e-3 * self.scale)
        return (misses.mean(axis=-1) < 0.2) & (is_wrong.sum(axis=-1) <= len(self.wanted) // 12)

    def _local(self, kind: str, path: Path, new: sp.Basic, up: int = 0) -> Repair:
        """The hint shows the part `up` levels above the change."""
        whole = self.tree.edited(path, new)
        old = self.tree.at(shown := path[: len(path) - up])
        new = Tree(old, {}).edited(path[len(shown) :], new)
        parent = self.tree.at(shown[:-1])
        return Repair(_in_place(kind, new, old, parent if isinstance(parent, sp.Expr) else None), whole)

    def _tried(
        self, kind: str, path: Path, options: Sequence[tuple[Any, Callable[[], sp.Basic]]]
    ) -> Iterator[Repair]:
        """Each option is the new values of a part, and a way to make it."""
        if options:
            stack = np.array([np.broadcast_to(values, self.wanted.shape) for values, _ in options])
            for k in np.flatnonzero(self.fits(self.tree.changed(path, stack))):
                yield self._local(kind, path, options[k][1]())

    def signs(self) -> Iterator[Repair]:
        for path, x in self.places:
            if path and not self.tree.at(path[:-1]).is_Mul:
                is_exponent = self.tree.at(path[:-1]).is_Pow and path[-1] == 1
                if not is_exponent and self.fits(self.tree.changed(path, -self.tree.value(x))):
                    yield self._local(
                        "one sign is wrong",
                        path,
                        -x,
                        up=int(
                            not self.tree.at(path[:-1]).is_Add
                            and isinstance(self.tree.at(path[:-1]), sp.Expr)
                        ),
                    )

    def functions(self) -> Iterator[Repair]:
        """SymPy moves a minus sign out of an odd function, so the other function may need it back."""
        for path, x in self.places:
            heads = dict.fromkeys(
                g for family in _FAMILIES if x.func in family for g in family if g is not x.func
            )
            args = [self.tree.value(y) for y in x.args] if heads else []
            signs = [(1, 1), (-1, -1), (1, -1), (-1, 1)][: 4 if len(args) == 1 else 1]
            options = [
                (
                    a * combined(g, [b * y for y in args]),
                    lambda g=g, a=a, b=b, x=x: a * g(*(b * y for y in x.args)),
                )
                for (a, b), g in product(signs, heads)
            ]
            options += [(args[0], lambda x=x: x.args[0])] if len(args) == 1 else []
            yield from self._tried("one function is wrong", path, options)

    def exponents(self) -> Iterator[Repair]:
        for path, x in self.places:
            base, e = x.args if x.is_Pow else (x, sp.S.One)
            is_base = path and self.tree.at(path[:-1]).is_Pow
            if not is_base and (x.free_symbols or x.has(sp.pi)) and not (x.is_Mul and path == ()):
                others = dict.fromkeys(
                    sp.S(k) for k in (-e, e + 1, e - 1, 2 * e, e / 2, e + _HALF, e - _HALF, 1, *_POWERS)
                )
                options = [
                    (self.tree.value(base) ** self.tree.value(k), lambda k=k, base=base: base**k)
                    for k in others
                    if k != e
                ]
                yield from self._tried("one exponent is wrong", path, options)

    def throughout(self) -> Iterator[Repair]:
        """Another convention for one symbol, or two symbols that are exchanged."""
        changes = [
            {x: y}
            for x in self.symbols
            for y in (1 / x, sp.sqrt(x), x**2, 2 * x, x / 2, -x, sp.sqrt(2) * x, x / sp.sqrt(2))
        ]
        for change in changes + [{x: y, y: x} for x, y in combinations(self.symbols, 2)]:
            columns = {x: self.tree.value(change.get(x, x)) for x in self.symbols}
            is_cheap = not self.tree.expr.has(Numeric)
            if (
                is_cheap
                and self.tree.expr.has(*change)
                and self.fits(Tree(self.tree.expr, columns).value(self.tree.expr))
            ):
                (x, y), *rest = change.items()
                x, y = (sp.sqrt(x), x) if y == x**2 else (x, y)
                a, b = printing.text(x), printing.text(y)
                hint = f"{a} and {b} are exchanged" if rest or y == 1 / x else f"it has {a} where {b} belongs"
                yield Repair(hint, self.tree.expr.xreplace(change))

    def symbols_at_one_place(self) -> Iterator[Repair]:
        for path, x in self.places:
            if x.is_Symbol:
                options = [(self.tree.value(y), lambda y=y: y) for y in self.symbols if y != x]
                yield from self._tried("one symbol is wrong", path, options)
            elif path and x.free_symbols and not self.tree.at(path[:-1]).is_Pow:
                yield from self._tried(
                    "an absolute value is missing",
                    path,
                    [(np.abs(self.tree.value(x)), lambda x=x: sp.Abs(x, evaluate=False))],
                )

    def factors(self, powers: Sequence[Any]) -> Iterator[Repair]:
        """One part times an unknown number, and times a power of one symbol. The number is solved for."""
        monomials = list(dict.fromkeys(x**k for x in self.symbols or [sp.S.One] for k in map(sp.S, powers)))
        weights = np.array([np.broadcast_to(self.tree.value(x), self.wanted.shape) for x in monomials])
        for path, x in self.places:
            if path and self.tree.at(path[:-1]).is_Mul:
                continue
            part = weights * self.tree.value(x)
            k = self._solved(
                lambda k, path=path, part=part: self.tree.changed(path, k[..., None] * part), len(part)
            )  # type: ignore[misc]
            for i, j in np.argwhere(self.fits(self.tree.changed(path, k[..., None] * part))):
                if (number := constant(k[i, j], 1e-7) if abs(k[i, j]) > 1e-9 else sp.S.Zero) is not None:
                    is_exponent = bool(path) and self.tree.at(path[:-1]).is_Pow and path[-1] == 1
                    kind = (
                        "one exponent is wrong"
                        if is_exponent
                        else "one term is too many"
                        if number == 0
                        else "one factor is wrong"
                    )
                    yield self._local(kind, path, number * monomials[j] * x, up=int(is_exponent))
                    break

    def _solved(self, values: Callable[[Any], Any], count: int) -> Any:
        """Gauss-Newton for one number, from a few starts."""
        k = np.outer([1, 0.5, 2, -1], np.ones(count))
        for _ in range(9):
            here = np.broadcast_to(values(k), (*k.shape, len(self.wanted)))
            here, near, wanted = (np.arcsinh(y / self.scale) for y in (here, values(k + 1e-6), self.wanted))
            residual, slope = here - wanted, (near - here) / 1e-6
            usable = np.isfinite(residual + slope)
            step = np.sum(residual * slope, axis=-1, where=usable) / np.sum(slope**2, axis=-1, where=usable)
            k = k - np.nan_to_num(step, posinf=0, neginf=0)
        return k

    def repairs(self) -> Iterator[Repair]:
        yield from self.signs()
        yield from self.functions()
        local, general = list(self.exponents()), list(self.throughout())
        for edit in local:
            same = [x.hint for x in general[:1] if x.expr == edit.expr]
            yield edit._replace(hint="; that is, ".join([edit.hint, *same]))
        yield from general
        yield from self.factors([0])
        yield from self.symbols_at_one_place()
        yield from self.factors([1, -1, _HALF, -_HALF, 2, -2])
