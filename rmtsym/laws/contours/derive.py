"""The residue theorem: from a function and a circle, or a point, to a Formula with its steps."""

from collections import defaultdict
from functools import partial
from typing import Any

import sympy as sp

from rmtsym.core import parameters
from rmtsym.core.contour import Binding, ContourIntegral, OverRoots, Residue
from rmtsym.core.errors import RmtsymError
from rmtsym.core.printing import text
from rmtsym.core.steps import Condition, Step, conditions_of
from rmtsym.laws.contours.computed import Computed, Quadrature, roots_inside
from rmtsym.laws.contours.cuts import branched, cut_conditions
from rmtsym.laws.contours.digits import NoClosedForm, sign, vanishes
from rmtsym.laws.contours.exact import ZERO, less, nonzero, off_cut, parts, reduced, tidy, tidy_complex
from rmtsym.laws.contours.rational import coefficients, rational_residue_sum, simple_radicals
from rmtsym.laws.contours.reading import read_problem
from rmtsym.laws.contours.result import ContourFormula
from rmtsym.laws.contours.series import Essential, Expansion, elementary
from rmtsym.laws.contours.singularities import singularities

_ON_CONTOUR = "a singularity is on the contour"
_DEGENERATE = "poles meet or a denominator is 0, which needs its own derivation"


def contour_integral(function: Any, center: Any = 0, radius: Any = 1) -> ContourFormula:
    """1/(2 pi i) times the integral of a function of z, anticlockwise round a circle.

    Here i and I are the imaginary unit, and other names are real parameters.

    >>> print(contour_integral("z^2/(z - 1/3)"))
    1/(2πi) ∮_{|z| = 1} z²/(z − 1/3) dz = 1/9
    """
    f, z, (c, r) = read_problem(function, center=center, radius=radius)
    if parts(r)[1] != 0 or less(ZERO, r) is sp.false:
        raise RmtsymError(f"radius = {text(r)}, but a radius must be real and positive; pass one above 0")
    node = ContourIntegral(f, z, (c, r))
    conditions = [Condition(less(ZERO, r), "the radius is not positive")]
    conditions += cut_conditions(elementary(f, z), z, c, r)
    work = _Circle(node, conditions)
    try:
        return work.formula(work.integral())
    except NoClosedForm as reason:
        work = _Circle(node, conditions)
        value = work.computed(node, work.is_real)
        if not node.free_symbols and f.xreplace({z: c + z}) == f.xreplace({z: c - z}):
            work.steps.append(
                Step("the function is even about the center, so opposite arcs cancel", node, ZERO)
            )
            return work.formula(ZERO)
        work.steps.append(Step(f"{str(reason).partition(';')[0]}, so the integral is kept", node, value))
        return work.formula(value)


def residue(function: Any, at: Any) -> ContourFormula:
    """The residue of a function of z at a pole of any order or an essential singularity.

    >>> print(residue("exp(-2/z)", 0))
    Res_{z = 0} exp(−2/z) = −2
    """
    f, z, (point,) = read_problem(function, at=at)
    work = _Derivation(Residue(f, z, point), [])
    value = work.residue(point)
    for x in work.radicands:
        work.conditions.append(Condition(off_cut(x), "the point is on a branch cut"))
    return work.formula(value)


class _Derivation:
    """The residues of one function, with the steps and the conditions gathered on the way."""

    def __init__(self, node: ContourIntegral | Residue, conditions: list[Condition]) -> None:
        self.node, self.z, self.f = node, node.variable, elementary(node.body, node.variable)
        self.is_real = not sp.Tuple(self.f, node).has(sp.I)  # by the symmetry f(conj z) = conj f(z)
        self.conditions = list(conditions)
        self.steps: list[Step] = []
        self.divisors: list[sp.Expr] = []
        self.radicands: list[sp.Expr] = []
        self.taken = {x.name for x in node.atoms(sp.Symbol)}

    def expansion(self, f: sp.Expr, point: sp.Expr) -> Expansion:
        found = Expansion(f, self.z, point)
        self.divisors += found.divisors
        self.radicands += found.radicands
        return found

    def residue(self, point: sp.Expr) -> sp.Expr:
        try:
            found = self.expansion(self.f, point)
            kind = {0: "there is no pole", 1: "the pole is simple"}.get(found.order)
            rule = f"{kind or f'the pole has order {found.order}'}, and the Laurent series gives"
            value = found.residue if found.order else ZERO
        except Essential:
            rule = "at the essential singularity"
            value = sp.Add(*(self.essential(term, point) for term in sp.Add.make_args(self.f)))
        self.steps.append(Step(rule, Residue(self.node.body, self.z, point), value := tidy_complex(value)))
        return value

    def essential(self, f: sp.Expr, point: sp.Expr) -> sp.Expr:
        """Closed if every other singularity, infinity included, is a pole."""
        z = self.z
        try:
            return self.expansion(f, point).residue
        except Essential:
            pass
        try:
            found = singularities(f, z, None)
            if found.polynomials or branched(f, z):
                raise NoClosedForm("the other singularities are not single points")
            others = {x: self.expansion(f, x).residue for x in found.points if not vanishes(x - point)}
            others[sp.oo] = -self.expansion(f.xreplace({z: point + 1 / z}) / z**2, ZERO).residue
        except NoClosedForm:
            return self.computed(Residue(f, z, point), not sp.Tuple(f, point).has(sp.I))
        self.divisors += found.divisors
        for x, y in others.items():
            self.steps.append(Step("from the Laurent series", Residue(f, z, x), tidy_complex(y)))
        rest = -sp.Add(*(Residue(f, z, x) for x in others))
        rule = "the residues on the sphere sum to 0"
        self.steps.append(Step(rule, Residue(f, z, point), rest, "the residue theorem"))
        return -sp.Add(*others.values())

    def computed(self, node: Binding, is_real: bool) -> sp.Expr:
        letter = "S" if isinstance(node, OverRoots) else "J"
        name = self.fresh(letter)
        value = Computed(name if is_real else sp.re(name), node)
        if not node.free_symbols:
            value.estimate((), 10)  # so that an integral that does not exist is refused now
        return value if is_real else value + sp.I * Computed(sp.im(name), node)

    def fresh(self, letter: str) -> sp.Symbol:
        name = next(x for k in range(10**6) if (x := f"{letter}_{k + 1}" if k else letter) not in self.taken)
        self.taken.add(name)
        return sp.Symbol(name)

    def formula(self, value: sp.Expr) -> ContourFormula:
        unit = sp.Dummy()
        conditions = [
            *conditions_of(sp.Tuple(self.f, self.node.args[2]).xreplace({sp.I: unit}), self.z, unit)
        ]
        for x in dict.fromkeys(self.divisors):
            if x.is_number and vanishes(x):
                raise RmtsymError(f"the function divides by {text(x)}, which is 0; check its denominators")
            conditions += [Condition(y, _DEGENERATE) for y in sp.And.make_args(nonzero(tidy(x)))]
        distinct: dict[sp.Basic, Condition] = {}
        for condition in (*conditions, *self.conditions):
            if condition.relation is sp.false:
                raise RmtsymError(f"for all values of the parameters, {condition.reason}; check the input")
            if condition.relation is not sp.true:
                distinct.setdefault(condition.relation, condition)
        symbols, steps = parameters.ordered(self.node.free_symbols), partial(tuple, self.steps)
        return ContourFormula(
            value, symbols, Quadrature(self.node), self.node, (), tuple(distinct.values()), steps
        )


class _Circle(_Derivation):
    """The sum of the residues inside a circle. Each term is kept under the relation that makes it count."""

    def integral(self) -> sp.Expr:
        self.centre, self.radius = self.node.contour
        self.terms: dict[sp.Basic, sp.Expr] = defaultdict(lambda: ZERO)
        self.theorem: list[sp.Expr] = []
        self.places: list[str] = []
        found = singularities(self.f, self.z, (self.centre, self.radius))
        self.divisors += found.divisors
        for x in found.points:
            self.add_point(x, self.inside(x))
        for p in found.polynomials:
            self.add_roots(p)
        unit = "here i is the imaginary unit; " * self.node.has(sp.I)
        rule = unit + (
            f"the singular points: {'; '.join(self.places)}" if self.places else "nothing inside is singular"
        )
        self.steps.insert(0, Step(rule, self.node, sp.Add(*self.theorem), "the residue theorem"))
        total = self.total()
        self.steps.append(Step("add the residues", self.node, total))
        return total

    def total(self) -> sp.Expr:
        def finished(x: sp.Expr) -> sp.Expr:
            return tidy(parts(x)[0]) if self.is_real else tidy_complex(x)

        always = self.terms.pop(sp.true, ZERO)
        cases = {when: y for when, x in self.terms.items() if (y := finished(x)) != 0}
        if len(cases) == 1:
            ((when, x),) = cases.items()
            return sp.Piecewise((finished(always + x), when), (finished(always), True))
        return finished(always) + sp.Add(*(_if(x, when) for when, x in cases.items()))

    def inside(self, point: sp.Expr) -> sp.Basic:
        u, v = map(tidy, parts(point - self.centre))
        size, limit = (sp.Abs(u + v), self.radius) if 0 in (u, v) else (tidy(u**2 + v**2), self.radius**2)
        if size.is_number and limit.is_number and sign(size - limit) == 0:
            try:
                is_removable = self.expansion(self.f, point).order == 0
            except Essential:
                is_removable = False
            if not is_removable:
                raise RmtsymError(
                    f"{self.z} = {text(point)} is a singularity on the contour, so the integral does not "
                    "exist; change the radius or the center"
                )
        elif not (size - limit).is_number:
            self.conditions.append(Condition(sp.Ne(size, limit), _ON_CONTOUR))
        return less(size, limit)

    def add_point(self, point: sp.Expr, when: sp.Basic) -> None:
        where = {sp.true: "inside", sp.false: "outside"}.get(when) or f"inside if {text(when)}"
        self.places.append(f"{text(point)} is {where}")
        if when is not sp.false:
            self.theorem.append(_if(Residue(self.node.body, self.z, point), when))
            self.terms[when] += self.residue(point)

    def add_roots(self, p: sp.Expr) -> None:
        """The poles at the roots of a monic polynomial that has no plain factors."""
        z, c = self.z, coefficients(p, self.z)
        is_fixed = sp.Tuple(p, self.node.contour).free_symbols == {z}
        count = len(roots_inside(p, z, self.centre, self.radius)) if is_fixed else None
        if count == 0:
            self.places.append(f"the roots of {text(p)} are outside")
            return
        g = self.residue_at_roots(p)
        if count == len(c) - 1 and g.is_rational_function(z):
            self.add_sum(p, g, sp.true, self.over_all_roots(p, g))
        elif is_fixed and (points := simple_radicals(c)):
            for x in points:
                self.add_point(x, self.inside(x))
        elif len(c) == 3 and not sp.Tuple(p, self.centre).has(sp.I):
            self.add_quadratic(p, g, *c[1:])
        else:
            rho = self.fresh("rho")
            node = OverRoots(g.xreplace({z: rho}), rho, p.xreplace({z: rho}), self.node.contour)
            is_real = self.is_real or (count == len(c) - 1 and not (g + p).has(sp.I))
            self.add_sum(p, g, sp.true, self.computed(node, is_real))

    def residue_at_roots(self, p: sp.Expr) -> sp.Expr:
        """The residue at any root z of p, as a function of z."""
        z = self.z
        found = Expansion(self.f, z, z, p)
        for x in dict.fromkeys(found.divisors):
            if not x.has(z):
                self.divisors.append(x)
            # A divisor that is left out stays in the result, where evaluation refuses it if it is 0.
            elif (
                x.is_rational_function(z)
                and 0 < sp.degree(p, z) * len(sp.Tuple(x, p).free_symbols - {z}) <= 12
            ):
                self.divisors.append(sp.resultant(sp.numer(sp.together(x)), sp.numer(sp.together(p)), z))
        return tidy(found.residue)

    def over_all_roots(self, p: sp.Expr, g: sp.Expr) -> sp.Expr:
        f = self.f if self.f.is_rational_function(self.z) else g * p.diff(self.z) / p
        return rational_residue_sum(f, self.z, p)

    def add_sum(self, p: sp.Expr, g: sp.Expr, when: sp.Basic, value: sp.Expr) -> None:
        rho = sp.Symbol("varrho" if "rho" in {x.name for x in self.node.atoms(sp.Symbol)} else "rho")
        q = p.xreplace({self.z: rho})
        node = OverRoots(Residue(self.node.body, self.z, rho), rho, q, self.node.contour)
        self.places.append(f"the roots of {text(p)} count where they are inside")
        self.theorem.append(_if(node, when))
        self.steps.append(
            Step(f"where {text(q)} = 0, the Laurent series gives", node.body, g.xreplace({self.z: rho}))
        )
        proviso = "" if when is sp.true else f"if {text(when)}, "
        how = "over the roots inside" if value.has(Computed) else "over all the roots, which are inside"
        self.steps.append(Step(f"{proviso}sum {how}", node, value))
        self.terms[when] += value

    def add_quadratic(self, p: sp.Expr, g: sp.Expr, b: sp.Expr, c: sp.Expr) -> None:
        """The signs of a real quadratic at the two ends of the diameter say which roots are inside."""
        z, D = self.z, tidy(b**2 / 4 - c)
        left, middle, right = (tidy(p.xreplace({z: self.centre + k * self.radius})) for k in (-1, 0, 1))
        clear = nonzero(left) & nonzero(right) & (sp.Ne(middle, self.radius**2) | less(ZERO, D))
        self.conditions += [Condition(x, _ON_CONTOUR) for x in sp.And.make_args(clear)]
        for s, above, below in ((-1, left, right), (1, right, left)):
            if (when := reduced(less(ZERO, above) & less(below, ZERO))) is not sp.false:
                known = len(self.divisors)
                self.add_point(-b / 2 + s * sp.sqrt(D), when)
                del self.divisors[known:]  # They hold a root of D, and those of g stand for them.
        both = less(ZERO, left) & less(ZERO, right) & less(middle, self.radius**2)
        if reduced(both) is sp.false:
            return
        if g.is_rational_function(z):
            self.add_sum(p, g, reduced(both), self.over_all_roots(p, g))
            return
        for root, case in ((sp.sqrt(D), less(ZERO, D)), (sp.I * sp.sqrt(-D), less(D, ZERO))):
            if (when := reduced(both & case)) is not sp.false:
                value = tidy_complex(sum(g.xreplace({z: -b / 2 + s * root}) for s in (-1, 1)))
                self.add_sum(p, g, when, value)


def _if(value: sp.Expr, when: sp.Basic) -> sp.Expr:
    return sp.Piecewise((value, when), (0, True))
