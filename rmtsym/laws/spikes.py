"""Spikes of any law: threshold, location and alignment, in closed form where the equations solve."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import sympy as sp

from rmtsym.core import parameters, printing
from rmtsym.core.algebra import length
from rmtsym.core.contour import Residue
from rmtsym.core.errors import RmtsymError
from rmtsym.core.formula import Formula
from rmtsym.core.notation import Written
from rmtsym.core.numeric import numerics
from rmtsym.core.parsing import read_number
from rmtsym.core.steps import Condition, Step
from rmtsym.core.table import Table
from rmtsym.laws import algebraic
from rmtsym.laws.law import Law
from rmtsym.laws.models.base import M, Model, Z, rounded
from rmtsym.laws.models.basic import InnerProductKernel
from rmtsym.laws.outliers import (
    COMPANION,
    ELL,
    KINDS,
    LEAST,
    Spiked,
    of_functions,
    outlier,
    require_valid,
    strength,
)
from rmtsym.laws.spike_checks import SpikeCheck, TransformCheck

RHO = sp.Symbol("rho", real=True)
_NAMES = {
    "location": RHO,
    "alignment": sp.Symbol("A", real=True),
    "right_alignment": sp.Symbol("A_v", real=True),
}
_SAMPLES = 4  # values of the parameters at which a closed form must be the physical branch


class _Closed(NamedTuple):
    """Valid wherever the spike gives an outlier on the side asked for."""

    location: sp.Expr
    m: sp.Expr
    slope: sp.Expr
    alignments: dict[str, sp.Expr]


def _in_m(expr: sp.Expr, model: Model) -> sp.Expr:
    c = model.ratio
    return expr if c is None else expr.xreplace({COMPANION: c * M - (1 - c) / Z})


def _linear_roots(expr: sp.Expr, x: sp.Symbol) -> list[sp.Expr]:
    polynomials = (sp.Poly(p, x) for p in algebraic.factors(expr, x))
    return [sp.factor(-p.TC() / p.LC()) for p in polynomials if p.degree() == 1]


def _samples(model: Model, kind: str) -> list[tuple[dict[sp.Symbol, sp.Expr], Spiked]]:
    return [
        (values, Spiked(algebraic.solve(x), x.ratio, kind))
        for values, x in algebraic.instances(model, _SAMPLES)
    ]


def _is(expr: sp.Expr, values: dict[sp.Symbol, sp.Expr], expected: float, tolerance: float = 1e-8) -> bool:
    try:
        return abs(rounded(expr.xreplace(values)) - expected) <= tolerance * (abs(expected) + 1e-3)
    except RmtsymError:
        return False


@lru_cache(maxsize=64)
def _closed(model: Model, kind: str) -> _Closed | None:
    """Eliminate m between the law's equation and the determinant. None unless rho is rational in ell."""
    if (p := algebraic.polynomial(model)) is None:
        return None
    (P, D), back = algebraic.generic(
        sp.Tuple(p, sp.numer(sp.together(_in_m(KINDS[kind].determinant, model))))
    )
    strong = sp.Rational(4099, 7)
    targets = [
        ({**values, ELL: strong}, spiked.chosen(float(strong))[0]) for values, spiked in _samples(model, kind)
    ]
    for rho in _linear_roots(sp.resultant(P, D, M), Z):
        if all(_is(rho.xreplace(back), values, x) for values, x in targets):
            common = sp.gcd(*(sp.numer(sp.together(f.xreplace({Z: rho}))) for f in (P, D)))
            if len(roots := _linear_roots(common, M)) != 1:
                return None
            at = {Z: rho, M: roots[0]}
            slope = sp.factor((-P.diff(Z) / P.diff(M)).xreplace(at))
            full = _in_m(KINDS[kind].determinant, model)
            change = (full.diff(Z) + full.diff(M) * slope).xreplace(at)
            alignments = {
                k: _shortest(-_in_m(N, model).xreplace(at) / change).xreplace(back)
                for k, N in KINDS[kind].numerators.items()
            }
            return _Closed(
                _shortest(rho).xreplace(back), roots[0].xreplace(back), slope.xreplace(back), alignments
            )
    return None


def _shortest(x: sp.Expr) -> sp.Expr:
    """Factored, or as its limit for a strong spike plus a factored rest, or in partial fractions."""
    x = sp.factor(x)
    forms = [_rising(x), *(lead + _rising(sp.factor(x - lead)) for lead in (ELL, 1))]
    return min(
        [*forms, sp.Add(*map(_rising, sp.Add.make_args(sp.apart(x, ELL))))],
        key=lambda y: length(y) + y.is_Add,
    )


def _rising(x: sp.Expr) -> sp.Expr:
    """With each factor turned so that it grows with ell."""
    factors = []
    for base, power in (y.as_base_exp() for y in sp.Mul.make_args(x)):
        turn = (
            base.is_Add and power.is_Integer and base.has(ELL) and sp.LC(base, ELL).could_extract_minus_sign()
        )
        factors += [(-1) ** power, (-base) ** power] if turn else [base**power]
    return sp.Mul(*factors)


@lru_cache(maxsize=64)
def _threshold(model: Model, kind: str) -> sp.Expr | None:
    """The strength at the top edge: where rho turns in ell, if that equation is at most quadratic."""
    if (closed := _closed(model, kind)) is None or numerics(closed.location):
        return None
    roots = [
        r
        for p in algebraic.factors(closed.location.diff(ELL), ELL)
        if sp.degree(p, ELL) <= 2
        for r in sp.roots(p, ELL)
    ]
    node = outlier(model, kind, "threshold", sp.S.Zero, ELL)
    targets = [
        (values, float(node.estimate(tuple(values.items()), 15).value)) for values, _ in _samples(model, kind)
    ]
    return next(
        (algebraic.short(r) for r in roots if not r.has(sp.I) and all(_is(r, v, x) for v, x in targets)), None
    )


@dataclass(frozen=True, eq=False, repr=False)
class Spike(Table):
    """`threshold`, `location` and `alignment` (squared), as Formulas in the strength `ell`.

    `location` follows the top eigenvalue for ell > 0 and the bottom one for ell < 0. For a population
    spike it follows the spike's own eigenvalue, also into a gap.
    """

    law: Law
    kind: str

    def _spiked(self, values: dict[str, Any]) -> Spiked:
        law = self.law.subs(**values)
        return Spiked(law.solver, law.model.ratio, self.kind)

    def outliers(self, ell: Any, /, **values: Any) -> list[tuple[float, float]]:
        """(location, alignment) of every outlier, those in gaps too, for spikes in orthogonal directions."""
        spiked, found = self._spiked(values), []
        for each in parameters.as_array(ell, "ell").ravel().tolist():
            require_valid(self.kind, each)
            found += [(x, spiked.alignment(x, each, "alignment")) for x in spiked.roots(each)]
        return sorted(found, reverse=True)

    @cached_property
    def strength(self) -> Formula:
        """The inverse map: the `ell` that puts an outlier at an observed `eigenvalue`."""
        model, x = self.law.model, Written("eigenvalue", r"\rho", "ρ")
        node = outlier(model, self.kind, "strength", x, ELL)
        body, found = node, algebraic.radical(model)
        if found is not None and (closed := _closed(model, self.kind)) is not None:
            # Of the two strengths with this location, the outlier's grows with it.
            quadratic = sp.Poly(sp.numer(sp.together(closed.location - x)), ELL)
            if quadratic.degree() == 2:
                a, b, c = (sp.factor(y / quadratic.LC()) for y in quadratic.all_coeffs())
                root = (-b + sp.sqrt(b * b - 4 * c)) / (2 * a)
                body = sp.Piecewise((root, x > found.upper))
        step = Step(
            "solve the determinant equation for the strength", ELL, of_functions(strength(self.kind), x)
        )
        f = self.law._formula(body, SpikeCheck(node), ELL, (step,), (), [x])
        remarks = (*f.remarks, "ρ is the observed eigenvalue; pass it as eigenvalue.")
        return replace(f, equal_to=None if body == node else node, remarks=remarks)


def spike(law: Law, kind: str = "additive", ell: Any = None, fourth_moment: Any = 3) -> Table:
    """What a perturbation of rank one, in generic position, does to the spectrum.

    `kind` is "additive", "multiplicative", "population" or "information-plus-noise". "non-informative"
    gives the two outliers of an inner-product kernel of pure noise, whose entries have this `fourth_moment`.

    >>> from rmtsym import marchenko_pastur
    >>> print(spike(marchenko_pastur(0.5), "multiplicative").location(ell=2))
    3.75
    """
    if not isinstance(law, Law):
        raise RmtsymError(f"law is a {type(law).__name__}, but must be a law, such as marchenko_pastur(c)")
    if kind == "non-informative":
        return _non_informative(law, read_number(fourth_moment, "fourth_moment"))
    if kind not in KINDS:
        raise RmtsymError(
            f"there is no kind of spike called {kind!r}; choose from {', '.join(KINDS)}, non-informative"
        )
    model = law.model
    if KINDS[kind].determinant.has(COMPANION) and model.ratio is None:
        raise RmtsymError(
            f"a spike of kind {kind} needs a law of the form XX'/n, which {model.describe()} is not"
        )
    if (
        kind == "multiplicative"
        and not model.is_positive_law
        and not law.symbols
        and law.solver.ends[-1] <= 0
    ):
        raise RmtsymError("a multiplicative spike needs a law with some positive eigenvalues; negate the law")
    found = Spike(_entries(law, kind), law, kind)
    return found if ell is None else found.subs(ell=ell)


def _entries(law: Law, kind: str) -> dict[str, Formula]:
    model, closed, threshold = law.model, _closed(law.model, kind), _threshold(law.model, kind)
    name = sp.Symbol("ell_c", real=True)
    node = outlier(model, kind, "threshold", sp.S.Zero, name)
    critical = node if threshold is None else threshold
    rule = "an outlier leaves the spectrum at its top edge"
    entries = {
        "threshold": law._formula(
            critical, SpikeCheck(node), name, (*_steps(kind, None), Step(rule, name, critical))
        )
    }
    least = LEAST.get(kind)
    valid = (
        ()
        if least is None
        else (Condition(least < ELL if least else ELL >= 0, "the matrix is not a covariance"),)
    )
    for key in ("location", *KINDS[kind].numerators):
        node = body = outlier(model, kind, key, ELL, _NAMES[key])
        if closed is not None:
            above = closed.location if key == "location" else closed.alignments[key]
            below = law.edges.upper.body if key == "location" else sp.S.Zero
            # Weaker population spikes may lie in a gap, and the top of the spectrum may be an atom.
            simple = threshold is not None and algebraic.radical(model) is not None and model.degree == 2
            body = sp.Piecewise(
                (above, critical < ELL), *([(below, ELL >= 0)] if simple else []), evaluate=False
            )
        f = law._formula(body, SpikeCheck(node), _NAMES[key], _steps(kind, closed, key), valid, [ELL])
        remarks = (*f.remarks, f"The spiked matrix is {KINDS[kind].setting}; alignments are squared.")
        others = ("Other strengths are solved for numerically.",) * (
            body != node and not (least == 0 and len(body.args) == 2)
        )
        entries[key] = replace(f, equal_to=None if body == node else node, remarks=remarks + others)
    return entries


def _steps(kind: str, closed: _Closed | None, key: str = "location") -> tuple[Step, ...]:
    own = KINDS[kind]
    N = own.numerators.get(key, own.numerators["alignment"])
    ratio = of_functions(N / own.determinant, Z)
    steps = [
        Step(
            f"{own.rule}, with each quadratic form at its limit",
            sp.Function("G")(Z),
            ratio,
            "Benaych-Georges and Nadakuditi 2011, 2012",
        ),
        Step(
            "an outlier ρ is a pole of G, the spiked resolvent along the spike",
            of_functions(own.determinant, RHO),
            sp.S.Zero,
        ),
    ]
    if closed is not None:
        steps.append(Step("eliminate m with the law's equation", RHO, closed.location))
    if key != "location":
        steps.append(
            Step("the eigenvector's projection", _NAMES[key], -Residue(ratio, Z, RHO), "Cauchy's formula")
        )
        if closed is not None:
            steps.append(Step("from the determinant equation", sp.Function("m")(RHO), closed.m))
            steps.append(Step("differentiate the law's equation", sp.Function("m'")(RHO), closed.slope))
            steps.append(Step("take the residue", _NAMES[key], closed.alignments[key]))
    return tuple(steps)


def _non_informative(law: Law, kappa: sp.Expr) -> Table:
    """They are those of additive spikes of strengths +-(a2/c) sqrt((kappa - 1)/2) (Liao 2019, Remark 3.7)."""
    if not isinstance(law.model, InnerProductKernel):
        raise RmtsymError(
            f"non-informative spikes belong to inner_product_kernel, not to {law.model.describe()}"
        )
    if (kappa - 1).is_negative:
        raise RmtsymError(f"fourth_moment = {printing.text(kappa)}, but at unit variance it is at least 1")
    *_, a2, c = law.model.args
    theta, closed, entries = sp.Abs(a2) / c * sp.sqrt((kappa - 1) / 2), _closed(law.model, "additive"), {}
    for key, sign in (("upper", 1), ("lower", -1)):
        name = sp.Symbol(f"rho_{'+-'[sign < 0]}", real=True)
        body = node = outlier(law.model, "additive", "location", sign * theta, name)
        if theta == 0:
            body = node = law.edges[key].body
        elif (
            closed is not None
            and not node.free_symbols
            and Spiked(law.solver, None, "additive").chosen(rounded(sign * theta))[1]
        ):
            body = closed.location.xreplace({ELL: sign * theta})
        steps = (
            Step("the strength, for symmetric entries", ELL, sign * theta, "Liao 2019, Remark 3.7"),
            *_steps("additive", closed),
        )
        f = law._formula(
            body,
            SpikeCheck(outlier(law.model, "additive", "location", sign * theta, name)),
            name,
            steps,
            (),
            kappa.free_symbols,
        )
        entries[key] = replace(f, remarks=(*f.remarks, "Where no outlier separates, this is the edge."))
    return Table(entries)


def transform(law: Law, letter: str) -> Formula:
    """R or S. Each inverts m, and so is the location of a spike of strength 1/w."""
    w, y = sp.Symbol("w", real=True), sp.Dummy()
    kind, name = "additive" if letter == "R" else "multiplicative", sp.Function(letter)(w)
    if letter == "S" and algebraic.moments(law.model, 1)[1] == 0:
        raise RmtsymError(f"{law.model.describe()} has mean 0, so it has no S-transform")
    at = {M: -w, Z: y + 1 / w} if letter == "R" else {M: -w * y, Z: (1 + w) / (w * y)}
    node = outlier(law.model, kind, "root", 1 / w, RHO)
    body = definition = node - 1 / w if letter == "R" else (1 + w) / (w * node)
    if (p := algebraic.polynomial(law.model)) is not None:
        found = algebraic.factors(p.xreplace(at), y)
        if len(found := [f for f in found if f != y]) == 1 and sp.degree(found[0], y) == 1:
            body = algebraic.short(_linear_roots(found[0], y)[0])
    put = ", ".join(
        f"{printing.text(x)} = {printing.text(value.xreplace({y: name}))}" for x, value in at.items()
    )
    return law._formula(
        body,
        TransformCheck(SpikeCheck(node), definition),
        name,
        (Step(f"put {put} in the law's equation", name, body),),
        (),
        [w],
    )
