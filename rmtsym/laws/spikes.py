"""Spikes of any law: threshold, location and alignment, in closed form where the equations solve."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import sympy as sp

from rmtsym.core import parameters, printing
from rmtsym.core.contour import Residue
from rmtsym.core.errors import RmtsymError
from rmtsym.core.formula import Formula
from rmtsym.core.notation import Written
from rmtsym.core.parsing import read_number
from rmtsym.core.steps import Condition, Step
from rmtsym.core.table import Table
from rmtsym.laws import results
from rmtsym.laws.abbreviation import abbreviated
from rmtsym.laws.determinants import (
    COMPANION,
    ELL,
    KINDS,
    LEAST,
    RHO,
    Spiked,
    of_functions,
    require_valid,
    strength,
)
from rmtsym.laws.law import Law
from rmtsym.laws.models.base import Model, Z, rounded
from rmtsym.laws.models.nonlinear import InnerProductKernel
from rmtsym.laws.outliers import NEVER_APART, Outlier, outlier, place
from rmtsym.laws.radical import radical
from rmtsym.laws.spike_checks import SpikeCheck
from rmtsym.laws.spike_forms import (
    THRESHOLD_NAMES,
    Closed,
    Side,
    can_be_lifted,
    closed_form,
    inverse_map,
    side,
)
from rmtsym.laws.values import End

_NONE_POSITIVE = "a multiplicative spike needs a law with some positive eigenvalues; negate the law"
_NAMES = {
    "location": RHO,
    "alignment": sp.Symbol("A", real=True),
    "right_alignment": sp.Symbol("A_v", real=True),
}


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

    def _substituted(self, values: Mapping[sp.Symbol, sp.Expr]) -> "Spike":
        law = self.law.substituted({x: y for x, y in values.items() if x in self.law.symbols})
        return Spike(super()._substituted(values).entries, law, self.kind)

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
        closed = inverse_map(model, self.kind, x)
        body = node if closed is None else closed
        step = Step(
            "solve the determinant equation for the strength", ELL, of_functions(strength(self.kind), x)
        )
        f = results.formula(model, ELL, body, SpikeCheck(node), (step,), (), [x])
        remarks = (*f.remarks, "ρ is the observed eigenvalue.")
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
        raise RmtsymError(_NONE_POSITIVE)
    found = Spike(_entries(model, kind), law, kind)
    return found if ell is None else found.subs(ell=ell)


def _entries(model: Model, kind: str) -> dict[str, Formula]:
    closed, top, name = closed_form(model, kind), side(model, kind, "threshold"), THRESHOLD_NAMES["threshold"]
    critical = sp.Piecewise((0, top.has_atom), (top.threshold, True))
    check = SpikeCheck(outlier(model, kind, "threshold", sp.S.Zero, name))
    steps = (*_steps(kind, None), Step("an outlier leaves the spectrum at its top edge", name, critical))
    valid = _some_positive(top) if kind == "multiplicative" and not model.is_positive_law else ()
    finite = can_be_lifted(top) if kind == "multiplicative" and not model.is_positive_law else sp.true
    if finite is sp.false:
        critical, steps = sp.oo, (*steps[:-1], Step(NEVER_APART, name, sp.oo))
    needs = () if finite in (sp.true, sp.false) else (Condition(finite, NEVER_APART),)
    threshold = results.formula(model, name, critical, check, steps, valid + needs)
    entries = {
        "threshold": replace(
            threshold, equal_to=check.node if critical.free_symbols or critical == sp.oo else None
        )
    }
    least = LEAST.get(kind)
    reason = "the matrix is not a covariance"
    valid += () if least is None else (Condition(sp.Gt(ELL, least) if least else ELL >= 0, reason),)
    remarks = (
        results.setting(model),
        f"The spiked matrix is {KINDS[kind].setting}; alignments are squared.",
    )
    for key in ("location", *KINDS[kind].numerators):
        node = outlier(model, kind, key, ELL, _NAMES[key])
        body = node if closed is None else _cases(node, closed, top)
        f = results.formula(
            model, _NAMES[key], body, SpikeCheck(node), _steps(kind, closed, key), valid, [ELL]
        )
        entries[key] = replace(f, remarks=remarks, equal_to=None if closed is None else node)
    return entries


def _some_positive(top: Side) -> tuple[Condition, ...]:
    """A scaling lifts the top of the spectrum only if that is above 0."""
    relation = _is_above_zero(top)
    if relation is sp.false:
        raise RmtsymError(_NONE_POSITIVE)
    is_stated = relation is not sp.true and not relation.has(End)
    return (Condition(relation, "the law has no positive eigenvalue"),) * is_stated


def _is_above_zero(top: Side) -> sp.Basic:
    return (top.edge > 0) | (top.has_atom & (top.atom is not None and top.atom > 0))


def _cases(node: Outlier, closed: Closed, top: Side) -> sp.Expr:
    """The outlier's formula past each threshold, and between them an end of the spectrum or 0."""
    model, kind, is_location = node.model, node.kind, node.quantity == "location"
    apart = closed.location if is_location else closed.alignments[node.quantity]

    def stuck(x: sp.Expr | None) -> sp.Expr:
        return x if is_location else sp.S.Zero

    past = sp.Gt(ELL, top.threshold)
    past_atom = (apart, (ELL > 0) & top.has_atom)
    cases = [past_atom, (apart, past)]
    if kind == "information-plus-noise":
        return _piecewise([*cases, (stuck(top.edge), sp.true)])
    is_plain = (found := radical(model)) is not None and found.atoms() is not None
    if (kind == "population" and not is_plain) or not (kind == "additive" or model.is_positive_law):
        rest = node.func(*node.args[:4], sp.Symbol(f"{node.symbol}_0", real=True))
        if kind == "multiplicative":  # Only a strength above 0 lifts the top, and only a top above 0.
            lifts = (ELL > 0) & _is_above_zero(top) & can_be_lifted(top)
            cases = [(value, where & lifts) for value, where in cases]
        return _piecewise([*cases, (rest, sp.true)])
    bottom = side(model, kind, "lower_threshold")
    if kind == "population":  # The atom at 0 is none of the spike's, which sticks to the nearer edge.
        middle = sp.expand((top.threshold + bottom.threshold) / 2)
        cases.append((stuck(top.edge), sp.Ge(ELL, middle)))
    else:
        # A threshold past an atom belongs to the gap, and may have either sign.
        cases = [past_atom, (apart, past if top.atom is None else past & ~top.has_atom)]
        cases += [(stuck(top.atom), (ELL >= 0) & top.has_atom), (stuck(top.edge), ELL >= 0)]
        cases.append(
            (stuck(bottom.atom) if kind != "additive" and bottom.atom == 0 else apart, bottom.has_atom)
        )
    return _piecewise([*cases, (apart, sp.Lt(ELL, bottom.threshold)), (stuck(bottom.edge), sp.true)])


def _piecewise(cases: list[tuple[sp.Expr, sp.Basic]]) -> sp.Expr:
    """In the order given, without the cases that are never reached, and with equal neighbours joined."""
    kept: list[tuple[sp.Expr, sp.Basic]] = []
    for value, where in (case for case in cases if case[1] is not sp.false):
        kept.append((value, kept.pop()[1] | where) if kept and kept[-1][0] == value else (value, where))
        if where is sp.true:
            break
    return sp.Piecewise(*kept, evaluate=False)


def _steps(kind: str, closed: Closed | None, key: str = "location") -> tuple[Step, ...]:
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
    constants = {x.name for x, _ in abbreviated(law.model).definitions}
    if clash := constants & {x.name for x in kappa.free_symbols}:
        raise RmtsymError(f"{min(clash)} names a constant of the activation; give fourth_moment another name")
    *_, a2, c = law.model.args
    theta = sp.Abs(a2) / c * sp.sqrt((kappa - 1) / 2)
    needs = (Condition(kappa >= 1, "it is no fourth moment at unit variance"),) if kappa.free_symbols else ()
    sides = (("upper", theta), ("lower", -theta))
    return Table({key: _own_outlier(law, strength, key, needs) for key, strength in sides})


def _own_outlier(law: Law, theta: sp.Expr, key: str, needs: tuple[Condition, ...]) -> Formula:
    """It is there if its location rises with the strength, which may also be in a gap of the spectrum."""
    model, name = law.model, sp.Symbol("rho_+" if key == "upper" else "rho_-", real=True)
    edge: Formula = law.edges[key]
    closed = closed_form(model, "additive")
    if theta == 0:
        return replace(edge, name=name, remarks=(*edge.remarks, "No outlier separates, so this is the edge."))
    body = node = outlier(model, "additive", key, theta, name)
    if closed is not None:
        location, rate = (x.xreplace({ELL: theta}) for x in (closed.location, closed.alignments["alignment"]))
        if not node.free_symbols:
            body = location if place(node.spiked(), key, rounded(theta))[1] else edge.body
        elif not rate.has(sp.zoo, sp.nan):
            body = sp.Piecewise((location, rate > 0), (edge.body, True), evaluate=False)
    steps = (
        Step("the strength, for symmetric entries", ELL, theta, "Liao 2019, Remark 3.7"),
        *_steps("additive", closed),
    )
    f = results.formula(model, name, body, SpikeCheck(node), steps, needs, theta.free_symbols)
    remarks = (*f.remarks, "Where no outlier separates, this is the edge.")
    return replace(f, remarks=remarks, equal_to=None if body == node else node)
