"""Small edits that might make a false claim true, the smallest first. They are screened in float64."""

import math
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from functools import partial
from itertools import combinations, compress, product
from operator import add, mul
from typing import Any, NamedTuple

import numpy as np
import sympy as sp

from rmtsym.checking.search.trees import Path, Tree
from rmtsym.core import printing
from rmtsym.core.algebra import length
from rmtsym.core.numeric import Numeric
from rmtsym.core.special import Phi

_HALF = sp.S.Half
_POWERS = (1, 2, _HALF, -1, 3, sp.Rational(3, 2), -_HALF, -2, 4, 0)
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
    if not 1e-100 < abs(value) < 1e100:
        return None
    powers_of_pi = (sp.pi ** sp.Rational(k, 2) for k in (0, 2, -2, 1, -1, 4, -4, 3, -3))
    for power, unit in product((1, 2), (*powers_of_pi, sp.E, 1 / sp.E, sp.log(2))):
        x = abs(value / float(unit)) ** power
        fraction = Fraction(min(x, 1 / x)).limit_denominator(1000 if unit == 1 else 200)
        if math.isclose(fraction, min(x, 1 / x), rel_tol=tolerance):
            return (
                int(np.sign(value)) * sp.Rational(fraction) ** sp.Rational(1 if x < 1 else -1, power) * unit
            )
    return None


def _negated(x: sp.Expr) -> sp.Expr:
    return sp.Mul(-1, x, evaluate=False)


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

    def _parent(self, path: Path) -> sp.Basic:
        return self.tree.at(path[:-1]) if path else sp.Tuple()

    def _is_exponent(self, path: Path) -> bool:
        return bool(self._parent(path).is_Pow and path[-1] == 1)

    def _local(self, kind: str, path: Path, new: sp.Basic) -> Repair:
        """A small part is shown within the one above it."""
        old, parent = self.tree.at(path), self._parent(path)
        words = f"write {printing.text(new)} in place of {printing.text(old)}"
        if isinstance(parent, sp.Expr) and length(parent) < 25 and length(old) < 3:
            words = f"in {printing.text(parent)}, {words}"
        return Repair(f"{kind}: {words}", self.tree.edited(path, new))

    def _tried(self, kind: str, path: Path, options: Sequence[sp.Expr]) -> Iterator[Repair]:
        """The options are left unevaluated, since few are ever needed in full."""
        if options:
            stack = np.array([np.broadcast_to(self.tree.value(x), self.wanted.shape) for x in options])
            for x in compress(options, self.fits(self.tree.changed(path, stack))):
                yield self._local(kind, path, x.func(*x.args) if x.args else x)

    def signs(self) -> Iterator[Repair]:
        for path, x in self.places:
            if path and not self._parent(path).is_Mul and not self._is_exponent(path):
                yield from self._tried("one sign is wrong", path, [_negated(x)])

    def functions(self) -> Iterator[Repair]:
        """SymPy moves a minus sign out of an odd function, so the other function may need it back."""
        for path, x in self.places:
            if heads := dict.fromkeys(g for family in _FAMILIES if x.func in family for g in family):
                options = [g(*x.args, evaluate=False) for g in heads if g is not x.func]
                if len(x.args) == 1:
                    options += [g.func(-x.args[0], evaluate=False) for g in options]
                    options += [*map(_negated, options), x.args[0]]
                yield from self._tried("one function is wrong", path, options)

    def extra_factors(self) -> Iterator[Repair]:
        for path, x in self.places:
            if x.free_symbols and self._parent(path).is_Mul and self.fits(self.tree.changed(path, 1.0)):
                yield Repair(
                    f"a factor is too many: leave out {printing.text(x)}", self.tree.edited(path, sp.S.One)
                )

    def missing_factors(self, target: sp.Expr) -> Iterator[Repair]:
        """One of the target's own. A bare number is no part of a product."""
        claim = self.tree.expr
        for x in sp.Mul.make_args(target) if claim.free_symbols and not target.has(Numeric) else ():
            if x.free_symbols and self.fits(self.tree.value(claim) * self.tree.value(x)):
                yield Repair(f"a factor is missing: multiply by {printing.text(x)}", claim * x)

    def exponents(self) -> Iterator[Repair]:
        for path, x in self.places:
            base, e = x.args if x.is_Pow else (x, sp.S.One)
            if not self._parent(path).is_Pow and (x.free_symbols or x.has(sp.pi)) and (path or not x.is_Mul):
                others = dict.fromkeys(
                    map(sp.S, (-e, e + 1, e - 1, 2 * e, e / 2, e + _HALF, e - _HALF, *_POWERS))
                )
                options = [sp.Pow(base, k, evaluate=False) for k in others if k != e]
                yield from self._tried("one exponent is wrong", path, options)

    def throughout(self) -> Iterator[Repair]:
        """Another convention for one symbol, or two symbols that are exchanged."""
        expr, root = self.tree.expr, sp.sqrt(2)
        changes = [
            {x: y}
            for x in self.symbols
            for y in (1 / x, sp.sqrt(x), x**2, 2 * x, x / 2, -x, root * x, x / root)
        ]
        changes += [{x: y, y: x} for x, y in combinations(self.symbols, 2)]
        for change in (x for x in changes if expr.has(*x) and not expr.has(Numeric)):
            columns = {x: self.tree.value(change.get(x, x)) for x in self.symbols}
            if self.fits(Tree(expr, columns).value(expr)):
                (x, y), *rest = change.items()
                a, b = map(printing.text, (sp.sqrt(x), x) if y == x**2 else (x, y))
                hint = f"{a} and {b} are exchanged" if rest or y == 1 / x else f"it has {a} where {b} belongs"
                yield Repair(hint, expr.xreplace(change))

    def symbols_at_one_place(self) -> Iterator[Repair]:
        for path, x in self.places:
            if x.is_Symbol:
                yield from self._tried("one symbol is wrong", path, [y for y in self.symbols if y != x])
            elif path and x.free_symbols and not self._parent(path).is_Pow:
                yield from self._tried("an absolute value is missing", path, [sp.Abs(x, evaluate=False)])

    def positive_parts(self) -> Iterator[Repair]:
        """Of the whole, or of what stands under a root: a density vanishes beyond its edges."""
        for path, x in self.places:
            if x.free_symbols and (not path or (self._parent(path).is_Pow and not self._is_exponent(path))):
                yield from self._tried("a positive part is missing", path, [sp.Max(x, 0, evaluate=False)])

    def unknown(self, operation: Any, powers: Sequence[Any]) -> Iterator[Repair]:
        """One part times, or plus, an unknown multiple of a power of one symbol."""
        monomials = list(dict.fromkeys(x**k for x in self.symbols or [sp.S.One] for k in map(sp.S, powers)))
        weights = np.array([np.broadcast_to(self.tree.value(x), self.wanted.shape) for x in monomials])
        for path, x in self.places:
            parent = self._parent(path)
            if parent.is_Mul if operation is mul else parent.is_Add:
                continue
            if operation is mul and x.is_Symbol and parent.is_Pow and parent.exp.is_number:
                continue  # The factor belongs outside: 6c² for 5c², and not √(6/5)·c for c.
            k = self._solved(values := partial(self._with, operation, path, weights), len(weights))
            for i, j in np.argwhere(self.fits(values(k)))[:1]:
                if (number := constant(k[i, j], 1e-7) if abs(k[i, j]) > 1e-9 else sp.S.Zero) is not None:
                    yield self._local(
                        self._fault(operation, path, number), path, operation(x, number * monomials[j])
                    )

    def _fault(self, operation: Any, path: Path, number: sp.Expr) -> str:
        if self._is_exponent(path):
            return "one exponent is wrong"
        if not number:
            return "one term is too many"
        return "one term is missing" if operation is add else "one factor is wrong"

    def _with(self, operation: Any, path: Path, weights: Any, k: Any) -> Any:
        changed = self.tree.changed(
            path, operation(self.tree.value(self.tree.at(path)), k[..., None] * weights)
        )
        return np.broadcast_to(changed, (*k.shape, len(self.wanted)))

    def _solved(self, values: Callable[[Any], Any], count: int) -> Any:
        """Gauss-Newton for one number, from a few starts, on a scale that tames exponentials."""
        k = np.outer([1, 0.5, 2, -1], np.ones(count))
        for _ in range(9):
            here, near, wanted = (
                np.arcsinh(y / self.scale) for y in (values(k), values(k + 1e-6), self.wanted)
            )
            residual, slope = here - wanted, (near - here) / 1e-6
            usable = np.isfinite(residual + slope)
            step = np.sum(residual * slope, axis=-1, where=usable) / np.sum(slope**2, axis=-1, where=usable)
            k = k - np.nan_to_num(step, posinf=0, neginf=0)
        return k

    def repairs(self) -> Iterator[Repair]:
        yield from self.signs()
        yield from self.functions()
        yield from self.extra_factors()
        general = list(self.throughout())
        for edit in self.exponents():
            same = [x.hint for x in general[:1] if x.expr == edit.expr]
            yield edit._replace(hint="; that is, ".join([edit.hint, *same]))
        yield from general
        yield from self.unknown(mul, [0])
        yield from self.symbols_at_one_place()
        yield from self.positive_parts()
        yield from self.unknown(mul, [1, -1, _HALF, -_HALF, 2, -2])
