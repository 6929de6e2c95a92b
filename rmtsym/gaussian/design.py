"""Kernels f(x_i'x_j/sqrt(p)) that behave alike because they share a1, a2 and nu (Liao 2019, §3.1.2)."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import sympy as sp
from mpmath import mp

from rmtsym.core import evaluate, parameters, printing
from rmtsym.core.algebra.convert import tidy
from rmtsym.core.errors import RmtsymError
from rmtsym.core.formula import Formula, stated
from rmtsym.core.mean import Mean
from rmtsym.core.notation import Written
from rmtsym.core.numeric import Equations, numerics
from rmtsym.core.parsing import read_number, symbol, unified
from rmtsym.core.printing.characters import SUBSCRIPT
from rmtsym.core.roots import Branch, Residual, Root
from rmtsym.core.special import hermite
from rmtsym.core.steps import Condition, Step
from rmtsym.core.table import Table
from rmtsym.core.verification.definition import Definition
from rmtsym.core.verification.report import Report
from rmtsym.gaussian.activation import activation
from rmtsym.gaussian.derive import derive
from rmtsym.gaussian.linearisation.checks import VARIABLE
from rmtsym.gaussian.linearisation.derivatives import vanishes

_X = symbol("x")
_TRIPLE = _A1, _A2, _NU = sp.symbols("a1 a2 nu", real=True)
_LEVELS = ("t", "r", "s_minus", "s_plus")


def _triple(f: sp.Expr, t: sp.Symbol) -> tuple[sp.Expr, ...]:
    a0, a1, a2 = (Mean.of(f, t, 0, 1, k) for k in range(3))
    return a1, a2, Mean.of_square(f, t, 1) - a0**2


@dataclass(frozen=True, eq=False, repr=False)
class Design(Table):
    """The target `a1`, `a2`, `nu`; the `cubic` with `k1`, `k2`, `k3`; and the three-level kernels.

    If there are none, `reason` says why.
    """

    reason: str | None

    @property
    def three_level(self) -> tuple[Table, ...]:
        """Each design as a table of `kernel`, `t`, `r`, `s_minus` and `s_plus`, the narrowest gap first."""
        count = sum(name.startswith("kernel_") for name in self)
        return tuple(Table({x: self[f"{x}_{j + 1}"] for x in ("kernel", *_LEVELS)}) for j in range(count))

    def verify(self, seed: int = 0) -> Report:
        """Check each formula, and integrate and simulate each kernel to see that it has the target."""
        rows = list(super().verify(seed).comparisons)
        for kernel in (self.cubic, *(design.kernel for design in self.three_level)):
            fixed = [node for node in numerics(kernel.unfolded) if not node.free_symbols]
            f = kernel.unfolded.xreplace({node: _decimal(node) for node in fixed}).xreplace({_X: VARIABLE})
            if f.has(Mean):
                continue  # A mean of means is out of the quadrature's reach; k1, k2 and k3 were checked.
            for name, definition in zip(("a1", "a2", "nu"), _triple(f, VARIABLE), strict=True):
                shift = int(self[name].unfolded == 0)  # A rounded kernel cannot meet a 0 to 30 digits.
                target = replace(self[name], body=self[name].unfolded + shift, definitions=())
                check = Definition(definition + shift)
                found = replace(target, symbols=self.k1.symbols, conditions=kernel.conditions, check=check)
                label = f"{printing.text(target.name + shift)} of {printing.text(kernel.name)}"
                rows += [replace(row, name=label) for row in found.verify(seed).comparisons]
        return Report(tuple(rows), seed)


def _decimal(x: sp.Expr) -> sp.Rational:
    return sp.Rational(mp.nstr(evaluate.precisely(x, (), 36, 1e-60), 36))


def _read(target: tuple[Any, ...], named: dict[str, Any]) -> list[Formula]:
    given = any(x is not None for x in named.values())
    if len(target) not in (0, 1, 3) or (target and given):
        raise RmtsymError("pass either an activation or the three numbers a1, a2 and nu")
    if len(target) == 1:
        act = activation(target[0])
        if not act.expr.has(act.variable):
            raise RmtsymError(f"the activation {act} is constant; pass a function, or all of a1, a2 and nu")
        read = ((act.function.name, act.expr),)
        found = [
            derive(x, name, read) for x, name in zip(_triple(act.expr, act.variable), _TRIPLE, strict=True)
        ]
        return [replace(f, body=f.unfolded, definitions=()) for f in found]
    values = unified(*map(read_number, target or named.values(), named))
    return [stated(name, y, Definition(y), []) for name, y in zip(_TRIPLE, values, strict=True)]


def _meanings(target: list[Formula]) -> tuple[dict[sp.Symbol, sp.Expr], dict[sp.Symbol, sp.Expr]]:
    """What a1, a2 and nu stand for: as derived, and as the user defined them."""
    return {f.name: f.unfolded for f in target}, {f.name: f.check.expr for f in target}


def _cubic(
    target: list[Formula], needs: tuple[Condition, ...], remarks: tuple[str, ...]
) -> dict[str, Formula]:
    """Put all the variance that a1 and a2 leave into the third Hermite polynomial."""
    values, definitions = _meanings(target)
    rest, name = _NU - _A1**2 - _A2**2, sp.Function("f")(_X)
    a = (_A1, _A2, sp.S.Zero if vanishes(tidy(rest.xreplace(values))) else sp.sqrt(rest))
    series = sp.Add(*(a[j - 1] * hermite(j, _X) for j in (1, 2, 3)))
    first = Step("match the Hermite coefficients and the variance", name, series, "Parseval's identity")
    k = {
        sp.Symbol(f"k{j}", real=True): series.diff(_X, j).xreplace({_X: 0}) / math.factorial(j)
        for j in (1, 2, 3)
    }
    steps = [Step("collect the powers", x, y) for x, y in k.items()]
    named = {x: y for x, y in values.items() if x != y}
    # In nu = 2 a1^2 the names are the user's own, and cannot be used for the target as well.
    inlined = named if any(y.has(*_TRIPLE) for y in named.values()) else {}

    def entry(name: sp.Expr, body: sp.Expr, own: Mapping[sp.Symbol, sp.Expr], *steps: Step) -> Formula:
        check = Definition(body.xreplace(own).xreplace(definitions))
        pairs = (*(() if inlined else named.items()), *((x, y.xreplace(inlined)) for x, y in own.items()))
        fields = {"definitions": pairs, "conditions": needs, "remarks": remarks}
        f = stated(name, body.xreplace(inlined), check, [first, *steps], **fields)
        return replace(f, symbols=parameters.ordered({*f.symbols, *(x for y in target for x in y.symbols)}))

    k1, k2, k3 = k
    cubic = entry(name, k3 * _X**3 + k2 * (_X**2 - 1) + k1 * _X, k, *steps)
    return {"cubic": cubic} | {step.before.name: entry(step.before, step.after, {}, step) for step in steps}


class _Nearest(Branch):
    description = "the solution near the values stated"
    tiny = 1e-4

    def locate(self, residual: Residual, hints: list[float]) -> list[Any]:
        return list(hints)


def _equations(t: sp.Expr, r: sp.Expr, lower: sp.Expr, upper: sp.Expr) -> Equations:
    """Liao (2019), equation (3.23). The last makes the mean 0."""
    above, below = sp.exp(-(upper**2)), r * sp.exp(-(lower**2))
    return (
        (_A1, t * (above + below) / sp.sqrt(2 * sp.pi)),
        (_A2, t * (upper * above + lower * below) / sp.sqrt(2 * sp.pi)),
        (_NU, t * t * (1 - sp.erf(upper)) * (1 + r) / 2),
        (r, (1 - sp.erf(upper)) / (1 + sp.erf(lower))),
    )


def _levels(a1: sp.Expr, lower: sp.Expr, upper: sp.Expr) -> tuple[sp.Expr, ...]:
    r = sp.erfc(upper) / sp.erfc(-lower)
    return a1 * sp.sqrt(2 * sp.pi) / (sp.exp(-(upper**2)) + r * sp.exp(-(lower**2))), r, lower, upper


def _simple(values: dict[sp.Symbol, sp.Expr], thresholds: tuple[float, float]) -> tuple[sp.Expr, ...] | None:
    """The solution in closed form, if the kernel's steps are at simple fractions, as those of sign are."""
    steps = [sp.Rational(math.sqrt(2) * s).limit_denominator(1000) / sp.sqrt(2) for s in thresholds]
    if not np.allclose([float(s) for s in steps], thresholds, rtol=0, atol=1e-11):
        return None
    levels = _levels(values[_A1], *steps)
    residuals = ((lhs - rhs).xreplace(values) for lhs, rhs in _equations(*levels))
    return None if any(evaluate.precisely(x, (), 3, 1e-60) for x in residuals) else tuple(map(tidy, levels))


def _three_level(target: list[Formula], thresholds: tuple[float, float], j: int) -> dict[str, Formula]:
    values, definitions = _meanings(target)
    t, r = sp.symbols(f"t_{j} r_{j}", real=True)
    lower, upper = (
        Written(f"{x}_{j}", f"s_{{{sign},{j}}}", f"s{sign},{j}".translate(SUBSCRIPT))
        for x, sign in zip(_LEVELS[2:], "-+", strict=True)
    )
    names = t, r, lower, upper
    near = [
        float(evaluate.precisely(x, (), 12, 1e-300))
        for x in _levels(values[_A1], *map(sp.Rational, thresholds))
    ]
    equations = _equations(*names)
    solution = _simple(values, thresholds) or Root.system(
        names, equations, _Nearest(), [*map(sp.Rational, near)]
    )
    name = sp.Function(f"g_{j}")(_X)
    # Not a Piecewise, whose conditions SymPy would merge with those of the activation inside each Root.
    kernel = t * sp.Heaviside(_X - sp.sqrt(2) * upper, 0) - r * t * sp.Heaviside(sp.sqrt(2) * lower - _X, 1)
    steps = [Step("integrate each level", lhs, rhs, "Liao 2019, equation (3.23)") for lhs, rhs in equations]
    remark = ", ".join(f"{printing.text(x)} ≈ {y:.6g}" for x, y in zip(names, near, strict=True)) + "."

    def entry(name: sp.Expr, body: sp.Expr) -> Formula:
        body = body.xreplace(dict(zip(names, solution, strict=True)))
        check = Definition(body.xreplace(definitions))
        return stated(name, body, check, steps, definitions=tuple(values.items()), remarks=(remark,))

    entries = {f"{key}_{j}": entry(x, x) for key, x in zip(_LEVELS, names, strict=True)}
    return {f"kernel_{j}": entry(name, kernel)} | entries


def _reach(target: list[Formula]) -> tuple[list[tuple[float, float]], str | None]:
    """The thresholds of every three-level design, or the reason that there is none."""
    if free := [x for f in target for x in f.parameters]:
        return [], f"Three-level kernels are sought for numbers only, so they need a value for {free[0]}."
    from rmtsym.gaussian.thresholds import WIDEST, search

    a1, a2, nu = map(float, target)
    if not a1:
        return [], "No three-level kernel has a₁ = 0: each is monotone, so it is correlated with its input."
    if abs(a2 / a1) > WIDEST - 1:
        return (
            [],
            f"No three-level kernel was found: a₂/a₁ = {a2 / a1:.4g} needs a step beyond {WIDEST - 1:g}√2.",
        )
    found, largest = search(a2 / a1, a1**2 / nu)
    if found:
        return found, None
    if a1**2 / nu < largest:
        return [], f"No three-level kernel was found: a₁²/ν = {a1**2 / nu:.4g} needs a step too far out."
    return [], (
        f"No three-level kernel reaches (a₁² + a₂²)/ν = {(a1**2 + a2**2) / nu:.4g}: "
        f"with a₂/a₁ = {a2 / a1:.4g}, a search over the thresholds finds at most "
        f"{largest * (1 + (a2 / a1) ** 2):.4g}. Raise ν, or use the cubic."
    )


def kernel_design(*target: Any, a1: Any = None, a2: Any = None, nu: Any = None) -> Design:
    """The centred cubic and three-level kernels with the a1, a2 and nu that are given, or of an activation.

    All are taken under N(0, 1). Changing the sign of k3, with k1 = a1 - 3 k3, gives the only other cubic.

    >>> design = kernel_design("sign")
    >>> len(design.three_level), design.three_level[0].t.expr
    (2, 1)
    """
    triple = _read(target, {"a1": a1, "a2": a2, "nu": nu})
    if taken := {x for f in triple for x in f.parameters} & {"x", "k1", "k2", "k3"}:
        raise RmtsymError(f"{min(taken)} has its own meaning in a design; choose another name")
    needs = tuple(dict.fromkeys(x for f in triple for x in f.conditions))
    if len(target) != 1:  # An activation meets this by Bessel's inequality.
        v1, v2, v = (f.unfolded for f in triple)
        if (relation := v >= v1**2 + v2**2) is sp.false or v == 0:
            raise RmtsymError(
                f"no function has a1 = {v1}, a2 = {v2} and nu = {v}: a variance is positive and at least "
                f"a1² + a2² = {printing.text(v1**2 + v2**2)}; raise nu"
            )
        if relation is not sp.true:
            needs += (Condition(relation, "no function has these coefficients"),)
    thresholds, reason = _reach(triple)
    entries = {str(f.name): f for f in triple} | _cubic(triple, needs, (reason,) if reason else ())
    for j, pair in enumerate(thresholds, 1):
        entries |= _three_level(triple, pair, j)
    return Design(entries, reason)
