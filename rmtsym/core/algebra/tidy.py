"""From sums back to SymPy, in the shortest of the forms that an author would try.

Within this module a sum may hold any other sum as a bracketed factor.
"""

import math
from collections import Counter
from collections.abc import Iterator
from fractions import Fraction
from functools import lru_cache
from itertools import islice
from typing import Any

import sympy as sp

from rmtsym.core.algebra.sums import (
    HALF,
    ONE,
    PI,
    UNIT,
    Call,
    Monomial,
    Ratio,
    Sum,
    is_exponential,
    order,
    ratio,
    split_exponential,
    term,
    total,
)
from rmtsym.core.special import Phi, Phi2

# Factoring and regrouping are skipped on larger sums, which they would only slow down.
MAX_FACTORED_TERMS = 24
MAX_FACTORED_DEGREE = 12
MAX_COLLECTED_TERMS = 10
MAX_REGROUPED_TERMS = 40


def express(x: Sum) -> sp.Expr:
    """A short SymPy expression equal to x."""
    if len(x) > 1:
        x = _arrange(_gather_exponentials(_respell(x)))
    return build(x)


def length(expr: sp.Basic) -> int:
    """Roughly the number of symbols, numbers and function names that printing takes."""
    if expr.is_Rational:
        return 1 if expr.q == 1 or abs(expr.p) == 1 else 2
    if expr.is_Pow and expr.exp.is_Rational:
        return length(expr.base) + int(expr.exp != -1)
    parts = [x for x in expr.args if x is not sp.S.NegativeOne] if expr.is_Mul else expr.args
    return sum(map(length, parts)) + (not isinstance(expr, (sp.Add, sp.Mul, sp.Tuple)))


def _size(x: Sum) -> float:
    size = 0.0
    for m, c in x.terms.items():
        if c.denominator % 2 == 0 and (2, HALF) in m:
            c *= 2  # sqrt(2)/2 prints as 1/sqrt(2).
        size += (abs(c.numerator) != 1) + (c.denominator != 1) or not m
        for atom, e in m:
            size += 0.5 * (abs(e) != 1)
            if type(atom) is Sum:
                nested = e == 1 and any(type(a) is Sum and k == 1 for inner in atom.terms for a, k in inner)
                size += _size(atom) + 0.6 + 2 * nested
            else:
                size += 1 + sum(map(_size, atom.args)) if type(atom) is Call else 1
    return size


def _spellings(atom: Call) -> Iterator[Sum]:
    """Other ways to write a function value, which may absorb a constant beside it."""
    x = atom.args[0]
    if atom.head is Phi:
        yield 1 - Sum.atom(Call(Phi, (-x,)))
        sign = x.sign() or x.leading_sign()
        yield (1 + Sum.atom(Call(sp.erf, (x * Sum.atom(2, HALF) * Fraction(sign, 2),))) * sign) * HALF
    if atom.head is sp.asin:
        yield PI * HALF - Sum.atom(Call(sp.acos, (x,)))
        yield Sum.atom(Call(sp.acos, (-x,))) - PI * HALF


def _respell(x: Sum) -> Sum:
    mixed = any(type(a) is Call and a.head is Phi2 for a in x.atoms)  # An erf would look out of place.
    for atom in sorted((a for a in x.atoms if type(a) is Call and a.head in (Phi, sp.asin)), key=order):
        powers = [(dict(m).get(atom, 0), rest) for m, rest in x.collect({atom}.__contains__).items()]
        if len(powers) > 1 and all(n >= 0 and n.denominator == 1 for n, _ in powers):
            forms = (total(y ** int(n) * rest for n, rest in powers) for y in _spellings(atom))
            x = min(x, *islice(forms, 1 if mixed and atom.head is Phi else 2), key=len)
    return x


def _gather_exponentials(x: Sum) -> Sum:
    """One exponential for each term, and cosh or sinh for each pair that differs by the sign of a part."""
    pending = {split_exponential(m)[0]: rest for m, rest in x.collect(is_exponential).items()}
    parts = []
    for a in sorted(pending, key=order) if len(pending) > 1 else list(pending):
        if a not in pending:
            continue
        rest = pending.pop(a)
        for b, other in pending.items() if len(pending) < MAX_REGROUPED_TERMS else ():
            middle, half = (a + b) * HALF, (a - b) * HALF
            if half.terms.keys().isdisjoint(middle.terms) and other in (rest, -rest):
                sign = half.leading_sign()
                head, factor = (sp.cosh, 2) if other == rest else (sp.sinh, 2 * sign)
                a, rest = middle, rest * Sum.atom(Call(head, (half * sign,))) * factor
                del pending[b]
                break
        parts.append(rest * Sum.atom(Call(sp.exp, (a,))) if a else rest)
    return total(parts)


def _bracket(x: Sum) -> Sum:
    return x if len(x) == 1 else Sum.atom(x)


def _arrange(x: Sum) -> Sum:
    """Gather the coefficient of each product of functions and roots, then take out common factors."""
    groups = x.collect(lambda atom: type(atom) in (Call, Sum))
    parts = [_shortest(Sum({m: 1}), polynomial) for m, polynomial in groups.items()]
    return parts[0] if len(parts) == 1 else _regroup(total(parts))


def _shortest(factor: Sum, polynomial: Sum, by_atom: bool = True) -> Sum:
    forms = [polynomial] if len(polynomial) == 1 else _polynomial_forms(polynomial, by_atom)
    return min((factor * form for form in forms), key=lambda x: _size(x) + (not by_atom) * len(x))


def _polynomial_forms(x: Sum, by_atom: bool) -> list[Sum]:
    """Fractions stay inside a bracket only if it holds numbers alone, as in (1 - 2/pi) tau."""
    shared = Sum({_shared(list(x.terms)): 1})
    if not (rest := x * shared**-1).symbols:
        return [x if shared == ONE else shared * Sum.atom(rest)]
    content = x.content() * (-1 if max(x.terms.values()) < 0 else 1)
    primitive = x * content**-1
    if any(e.denominator != 1 for m in primitive.terms for _, e in m):
        return [x, shared * Sum.atom(rest)]
    if factors := _factors(primitive):
        return [x, content * factors]
    inner = _collected(primitive) if by_atom else primitive
    return [x, *([content * inner] if content == ONE else []), content * Sum.atom(inner)]


def _collected(x: Sum) -> Sum:
    """By the powers of one atom if that is shorter, as in (q1 + 1)(q2 + 1) - q12^2."""
    forms = [x]
    for atom in sorted(x.atoms, key=order) if 4 < len(x) <= MAX_COLLECTED_TERMS else ():
        groups = x.collect({atom}.__contains__).items()
        forms.append(total(_shortest(Sum({m: 1}), c, by_atom=False) for m, c in groups))
    return min(forms, key=lambda form: _size(form) + len(form))


def _shared(monomials: list[Monomial]) -> Monomial:
    """The powers that all the monomials hold, each in the numerator or each in the denominator."""
    first, *others = map(dict, monomials)
    exponents = ((atom, [e, *(p.get(atom, 0) for p in others)]) for atom, e in first.items())
    return frozenset(
        (atom, min(es) if es[0] > 0 else max(es)) for atom, es in exponents if min(es) > 0 or max(es) < 0
    )


def _with_number_out(x: Sum) -> Iterator[Sum]:
    values = x.terms.values()
    top = math.gcd(*(c.numerator for c in values)) * (-1 if max(values) < 0 else 1)
    bottoms = [c.denominator for c in values]
    for scale in dict.fromkeys([ratio(top, math.lcm(*bottoms)), ratio(top, math.gcd(*bottoms))]):
        if scale != 1 and scale.denominator <= 100:
            yield _bracket(x / scale) * scale


def _regroup(x: Sum) -> Sum:
    """Take a factor out of all the terms, or else out of some of them, where that saves ink."""
    if len(x) == 1 or len(x) > MAX_REGROUPED_TERMS:
        return x
    shared = Sum({_shared(list(x.terms)): 1})
    rest = _regroup_some(x * shared**-1)
    forms = [shared * form for form in _with_number_out(rest)]
    return min([rest, *forms] if shared == ONE else [x, *forms, shared * _bracket(rest)], key=_size)


def _regroup_some(x: Sum) -> Sum:
    counts = Counter(pair for m in x.terms for pair in m if type(pair[0]) is not int)
    repeated = [pair for pair, n in counts.items() if 1 < n < len(x)]
    if not repeated:
        return x
    pair = max(repeated, key=lambda p: ((counts[p] - 1) * _size(Sum.atom(*p)), order(p[0]), p[1]))
    part = Sum({m: c for m, c in x.terms.items() if pair in m})
    grouped = _regroup(part)
    return _regroup_some(x - part + grouped) if _size(grouped) < _size(part) - 4 else x


def _factors(x: Sum) -> Sum | None:
    """The factors of a primitive polynomial, if it has more than one."""
    if not 2 < len(x) <= MAX_FACTORED_TERMS:
        return None
    atoms = sorted(x.atoms, key=order)
    powers = [dict(m) for m in x.terms]
    units = [math.lcm(*(p.get(atom, 0).denominator for p in powers)) for atom in atoms]
    rows = [tuple(int(p.get(atom, 0) * k) for atom, k in zip(atoms, units, strict=True)) for p in powers]
    columns = list(zip(*rows, strict=True))
    if len(atoms) > 6 or max(map(max, columns)) > MAX_FACTORED_DEGREE or any(sum(c) == 1 for c in columns):
        return None  # The last case is linear in some atom, with one term as its coefficient.
    ring = sp.ring([f"x{k}" for k in range(len(atoms))], sp.ZZ)[0]
    unit, factors = ring(dict(zip(rows, map(int, x.terms.values()), strict=True))).factor_list()
    if len(factors) == 1 and factors[0][1] == 1:
        return None

    def read(factor: Any) -> Sum:
        return total(
            term(int(c), zip(atoms, map(Fraction, row, units), strict=True)) for row, c in factor.terms()
        )

    return term(int(unit), ((read(factor), k) for factor, k in factors))


def _number(c: Ratio) -> sp.Rational:
    return sp.Rational(c.numerator, c.denominator)


def build(x: Sum) -> sp.Expr:
    """x in SymPy, term by term as it stands."""
    return sp.Add(*(_build_term(m, c) for m, c in x.terms.items()))


@lru_cache(maxsize=256)
def _base(x: Sum) -> sp.Expr:
    return build(_collected(x) if all(isinstance(atom, sp.Symbol) for atom in x.atoms) else x)


def _build_term(m: Monomial, c: Ratio) -> sp.Expr:
    if m == UNIT:
        return _number(c)
    exponent, m = split_exponential(m)
    factors = [sp.exp(express(exponent.normal()))] if exponent else []
    for atom, e in m:
        if type(atom) is Call:
            base = atom.head(*map(express, atom.args))
        else:
            base = _base(atom) if type(atom) is Sum else sp.S(atom)
        factors.append(base if e == 1 else sp.Pow(base, _number(e)))
    if len(factors) == 1 and factors[0].is_Add and c not in (1, -1):
        return sp.Mul(_number(c), factors[0], evaluate=False)  # SymPy would multiply the bracket out.
    return sp.Mul(_number(c), *factors)
