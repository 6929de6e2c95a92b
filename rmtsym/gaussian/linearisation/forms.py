"""Moments, moment generating functions and tail bounds of linear and quadratic forms in a Gaussian vector."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import sympy as sp

from rmtsym.core import parameters
from rmtsym.core.formula import Formula, stated
from rmtsym.core.notation import labelled, mean_of, probability, variance_of
from rmtsym.core.roots import Branch, Residual, Root, first_crossing
from rmtsym.core.scope import View, scoped
from rmtsym.core.special import density
from rmtsym.core.steps import Condition, Step
from rmtsym.core.table import Table
from rmtsym.core.verification.report import Report
from rmtsym.gaussian.linearisation.checks import THRESHOLD, Simulation, Tail
from rmtsym.gaussian.linearisation.gaussians import Given, NearZero, read_form
from rmtsym.gaussian.linearisation.spectrum import BETA, COUNT, LAMBDA, rounded

MAX_MOMENT = 12
_S, _BEST = sp.Symbol("s", real=True), sp.Symbol("s_0", positive=True)
# log E exp(s Y) for Y = lambda (chi^2 - count) + b xi, by completing the square in each coordinate.
_TERM = (
    -COUNT * sp.log(1 - 2 * LAMBDA * _S) / 2
    - COUNT * LAMBDA * _S
    + BETA * _S**2 / (2 * (1 - 2 * LAMBDA * _S))
)
_SLOPE = (  # its derivative, free of cancellation
    2 * COUNT * LAMBDA**2 * _S / (1 - 2 * LAMBDA * _S)
    + BETA * _S * (1 - LAMBDA * _S) / (1 - 2 * LAMBDA * _S) ** 2
)


class _BelowPole(Branch):
    description = "the only positive solution at which the moment generating function exists"

    def locate(self, residual: Residual, hints: list[float]) -> list[Any] | None:
        pole, guess = max(2 * hints[0], 0), hints[1]
        start = guess / (2 + 2 * pole * guess)
        steps = (start * 2**k for k in range(100))
        s = first_crossing(lambda x: residual([x])[0], (x / (1 + pole * x) for x in steps if pole * x < 1e13))
        return None if s is None else [s]


@dataclass(frozen=True, eq=False, repr=False)
class GaussianForm(Table):
    """The `mean`, `variance` and `mgf` of a form, and its `markov`, `chebyshev` and `chernoff` bounds."""

    form: Given
    substitutions: tuple[Mapping[sp.Symbol, sp.Expr], ...] = ()

    def _substituted(self, values: Mapping[sp.Symbol, sp.Expr]) -> "GaussianForm":
        return GaussianForm(super()._substituted(values).entries, self.form, (*self.substitutions, values))

    @property
    def shown(self) -> list[View]:
        """Each bound stands under the name of its inequality."""
        views = {key: View.of(f) for key, f in self.entries.items() if isinstance(f, Formula)}
        return scoped(
            [
                f._replace(name=labelled(key.title(), f.name)) if f.relation == "≤" else f
                for key, f in views.items()
            ]
        )

    def verify(self, seed: int = 0) -> Report:
        """One Report, in which each bound goes by its name: two may be on the same event."""
        rows = (
            replace(row, name=f"{row.name} by {key.title()}") if row.is_bound else row
            for key, f in self.entries.items()
            for row in f.verify(seed).comparisons
        )
        return Report(tuple(rows), seed)

    def moment(self, k: int) -> Formula:
        """The mean of the k-th power."""
        f = _moment(self.form, parameters.whole_number(k, "the order k", 1, MAX_MOMENT))
        for values in self.substitutions:
            own = {x: y for x, y in values.items() if x in f.symbols}
            f = f.substituted(own) if own else f
        return f


def _stated(
    Y: Given, name: sp.Expr, body: sp.Expr, check: Any, steps: list[Step], *needs: Condition
) -> Formula:
    fields = {"conditions": (*Y.conditions, *needs), "remarks": Y.remarks, "relation": steps[-1].relation}
    return stated(name, body, check, steps, **fields)


def _psi(x: sp.Expr) -> sp.Expr:
    return sp.Function("psi")(x)


def _generating_step(Y: Given) -> Step:
    name = sp.Eq(_psi(_S), sp.log(mean_of(sp.exp(_S * _deviation(Y)))), evaluate=False)
    return Step("diagonalise, and complete the square in each coordinate", name, Y.spectrum.total(_TERM))


def _deviation(Y: Given) -> sp.Expr:
    return Y.name - mean_of(Y.name)


def _cumulant(Y: Given, k: int) -> sp.Expr:
    if k == 1:
        return Y.spectrum.mean
    value = Y.spectrum.total(sp.expand(_TERM.diff(_S, k).xreplace({_S: sp.S.Zero})))
    return value if Y.spectrum.is_listed else sp.factor(value)


def _cumulant_step(Y: Given, k: int, name: sp.Expr) -> Step:
    rule = "take the mean of each term" if k == 1 else f"differentiate ψ at 0, to order {k}"
    return Step(rule, name, _cumulant(Y, k))


def _moment(Y: Given, k: int) -> Formula:
    names, moments = sp.symbols(f"kappa1:{k + 1}", real=True), [sp.S.One]
    for m in range(k):  # from M' = K'M
        moments.append(sp.expand(sum(sp.binomial(m, j) * names[j] * moments[m - j] for j in range(m + 1))))
    name, steps = mean_of(Y.name**k), [_cumulant_step(Y, j, x) for j, x in enumerate(names, 1)]
    body = moments[k].xreplace({step.before: step.after for step in steps})
    body = body if Y.spectrum.is_listed else sp.factor(body)
    steps += [Step("expand the exponential", name, moments[k]), Step("put the cumulants in", name, body)]
    steps = [_generating_step(Y), *steps] if k > 1 else [_cumulant_step(Y, 1, name)]
    return _stated(Y, name, body, Simulation(partial(Y.check_moment, k, False), Y.inputs), steps)


def _mgf(Y: Given) -> Formula:
    name, (least, greatest) = mean_of(sp.exp(_S * Y.name)), Y.spectrum.extremes
    exponent = _S * Y.spectrum.mean + Y.spectrum.total(_TERM)
    body = sp.exp(exponent) if Y.spectrum.is_listed else _exponential(exponent)
    edges = (
        (greatest,) if least.is_nonnegative else (least,) if greatest.is_nonpositive else (greatest, least)
    )
    reason = "the moment generating function is infinite"
    needs = (Condition(2 * x * _S < 1, reason) for x in dict.fromkeys(edges) if x != 0)
    steps = [_generating_step(Y), Step("add the mean", name, body)]
    return _stated(Y, name, body, NearZero(Y.check_mgf, (_S, *Y.inputs), form=Y), steps, *needs)


def _exponential(exponent: sp.Expr) -> sp.Expr:
    """exp(exponent), with its logarithms as powers."""
    logarithms = exponent.atoms(sp.log)
    rest = sp.factor(exponent.xreplace(dict.fromkeys(logarithms, sp.S.Zero)))
    return sp.Mul(*(x.args[0] ** exponent.coeff(x) for x in logarithms), sp.exp(rest))


def _bound(Y: Given, both_sides: bool, steps: list[Step], *needs: Condition) -> Formula:
    """The last step gives the bound."""
    check = Tail(Y.distances if both_sides else Y.deviations, (THRESHOLD, *Y.inputs))
    return _stated(Y, _tail(Y, both_sides), steps[-1].after, check, steps, *needs)


def _tail(Y: Given, both_sides: bool) -> sp.Expr:
    deviation = sp.Abs(_deviation(Y), evaluate=False) if both_sides else _deviation(Y)
    return probability(sp.Ge(deviation, THRESHOLD, evaluate=False))


def _markov(Y: Given, variance: Formula) -> Formula:
    source, t, mean = "Markov's inequality", THRESHOLD, Y.spectrum.mean
    if Y.is_nonnegative:
        rule = "the form is never negative"
        return _bound(Y, False, [Step(rule, _tail(Y, False), mean / (mean + t), source, "≤")])
    name, size = mean_of(sp.Abs(_deviation(Y), evaluate=False)), sp.sqrt(variance.body)
    if Y.spectrum.extremes == (0, 0):
        first = Step("the form is Gaussian", name, 2 * density(sp.S.Zero) * size)
    else:
        first = Step("bound the mean by the root mean square", name, size, "Jensen's inequality", "≤")
    last = Step("bound the tail by the mean", _tail(Y, True), first.after / t, source, "≤")
    return _bound(Y, True, [*variance.steps, first, last])


def _chernoff(Y: Given, variance: Formula) -> Formula:
    spectrum, t, tail = Y.spectrum, THRESHOLD, _tail(Y, False)
    slope, greatest, needs = spectrum.total(_SLOPE), spectrum.extremes[1], []
    if (
        not Y.is_nonnegative
        and not greatest.is_positive
        and all(lam != 0 or beta == 0 for _, lam, beta in spectrum.rows)
    ):
        top = -sp.Add(*(m * lam + beta / (4 * lam) for m, lam, beta in spectrum.rows if lam != 0))
        top = rounded(float(top) * (1 - 1e-9)) if spectrum.is_listed else top
        needs.append(Condition(t < top, "the threshold is beyond the largest value, so the tail is 0"))
    exponent = spectrum.total(_TERM) - _S * t
    equation = None if spectrum.is_listed else sp.Poly(sp.numer(sp.cancel(slope - t)), _S)
    if equation is not None and equation.degree() == 1:
        best = sp.factor(-equation.nth(0) / equation.nth(1))
        exponent = exponent.xreplace({_S: best}).replace(
            sp.log, lambda x: -sp.log(sp.expand(sp.cancel(1 / x)))
        )
        solved, body = [Step("solve for the minimum", _BEST, best)], _exponential(exponent)
    else:
        system = ((slope.xreplace({_S: _BEST}), t),)
        (best,) = Root.system([_BEST], system, _BelowPole(), [greatest, t / variance.body])
        solved, body = [], sp.exp(exponent.xreplace({_S: best}))
    steps = [
        _generating_step(Y),
        Step("exponentiate, for any s > 0", tail, sp.exp(_psi(_S) - _S * t), "Markov's inequality", "≤"),
        Step("set the derivative of the exponent to 0", slope.xreplace({_S: _BEST}), t),
        *solved,
        Step("put the best s in", tail, body, None, "≤"),
    ]
    return _bound(Y, False, steps, *needs)


def _table(Y: Given) -> GaussianForm:
    steps = [_generating_step(Y), _cumulant_step(Y, 2, variance_of(Y.name))]
    check = Simulation(partial(Y.check_moment, 2, True), Y.inputs)
    variance = _stated(Y, steps[-1].before, steps[-1].after, check, steps)
    last = Step(
        "bound the tail by the variance",
        _tail(Y, True),
        variance.body / THRESHOLD**2,
        "Chebyshev's inequality",
        "≤",
    )
    entries = {
        "mean": _moment(Y, 1),
        "variance": variance,
        "mgf": _mgf(Y),
        "markov": _markov(Y, variance),
        "chebyshev": _bound(Y, True, [*steps, last]),
        "chernoff": _chernoff(Y, variance),
    }
    return GaussianForm(entries, Y)


def linear_form(a: Any = 1, mean: Any = 0, covariance: Any = 1, n: Any = None) -> GaussianForm:
    """L = a'x for x ~ N(mean, covariance) of length n: its moments, and bounds on its deviation by t.

    A scalar `a` or `mean` fills every entry, and a scalar covariance multiplies I. If all three are
    scalars, they and n may be symbols.

    >>> linear_form("1/n").chernoff.expr
    exp(-n*t**2/2)
    """
    return _table(read_form("a", a, mean, covariance, n))


def quadratic_form(A: Any = 1, mean: Any = 0, covariance: Any = 1, n: Any = None) -> GaussianForm:
    """Q = x'Ax for x ~ N(mean, covariance) of length n: its moments, and bounds on its deviation by t.

    A scalar `A` or covariance multiplies I, and a scalar mean fills every entry. If all three are scalars,
    they and n may be symbols. For the lower tail, pass -A.

    >>> quadratic_form().mgf.expr
    (1 - 2*s)**(-n/2)
    """
    return _table(read_form("A", A, mean, covariance, n))
