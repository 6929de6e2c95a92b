"""Expanded sums of monomials with rational coefficients and rational exponents.

An atom of a monomial is one of:

- an `int`, the radicand of a numerical root (-1 gives i), with an exponent between 0 and 1;
- a SymPy symbol or constant, taken to be real;
- a `Call` of a function on sums;
- a `Sum` that is positive, as a denominator or under a root.

Arithmetic only multiplies out. `Sum.normal` cancels, and a sum that it takes to 0 is exactly 0.
"""

import math
from collections.abc import Callable, Iterable
from fractions import Fraction
from functools import cache
from typing import Any, NamedTuple

import sympy as sp

from rmtsym.core.errors import RmtsymError

MAX_PRODUCT = 20_000  # pairs of terms in one multiplication

Ratio = int | Fraction
Monomial = frozenset[tuple[Any, Ratio]]
UNIT: Monomial = frozenset()
HALF = Fraction(1, 2)


class TooLargeError(RmtsymError):
    """A derivation that has a smaller way to go may catch this."""


class Call(NamedTuple):
    """A SymPy function applied to sums."""

    head: Any
    args: tuple["Sum", ...]


class Sum:
    """An immutable map from monomials to their non-zero coefficients."""

    __slots__ = ("_hash", "_symbols", "terms")

    def __init__(self, terms: dict[Monomial, Ratio]) -> None:
        self.terms = terms
        self._hash: int | None = None
        self._symbols: frozenset[sp.Symbol] | None = None

    @staticmethod
    def number(c: Ratio) -> "Sum":
        return Sum({UNIT: c} if c else {})

    @staticmethod
    def atom(atom: Any, exponent: Ratio = 1) -> "Sum":
        return Sum({frozenset([(atom, exponent)]): 1})

    def __hash__(self) -> int:
        if self._hash is None:
            self._hash = hash(frozenset(self.terms))
        return self._hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sum) and self.terms == other.terms

    def __len__(self) -> int:
        return len(self.terms)

    def __add__(self, other: "Sum | Ratio") -> "Sum":
        return total((self, other if isinstance(other, Sum) else Sum.number(other)))

    __radd__ = __add__

    def __neg__(self) -> "Sum":
        return Sum({m: -c for m, c in self.terms.items()})

    def __sub__(self, other: "Sum | Ratio") -> "Sum":
        return self + -other

    def __rsub__(self, other: Ratio) -> "Sum":
        return -self + other

    def __mul__(self, other: "Sum | Ratio") -> "Sum":
        if not isinstance(other, Sum):
            return self if other == 1 else Sum({m: c * other for m, c in self.terms.items()} if other else {})
        if len(self.terms) * len(other.terms) > MAX_PRODUCT:
            raise TooLargeError(
                f"expanding the input multiplies {len(self)} terms by {len(other)}, past the limit of "
                f"{MAX_PRODUCT:,} products; lower its powers or give its parameters values"
            )
        terms: dict[Monomial, Ratio] = {}
        for a, x in self.terms.items():
            for b, y in other.terms.items():
                m, c = _times(a, b, y if x == 1 else x if y == 1 else x * y)
                _accumulate(terms, m, c)
        return Sum(terms)

    __rmul__ = __mul__

    def __truediv__(self, other: Ratio) -> "Sum":
        return self * (1 / Fraction(other))

    def __pow__(self, n: int) -> "Sum":
        """A non-negative power of any sum, or any integer power of one term."""
        if len(self) == 1 and n:
            ((m, c),) = self.terms.items()
            return term(
                c ** abs(n) if n > 0 or abs(c) == 1 else Fraction(c) ** n, ((atom, e * n) for atom, e in m)
            )
        if n < 2:
            assert n >= 0
            return self if n else ONE
        half = self ** (n // 2)
        return half * half * self if n % 2 else half * half

    @property
    def rational(self) -> Ratio | None:
        """The value, if this is a rational number."""
        return self.terms.get(UNIT) if len(self) == 1 else None if self else 0

    @property
    def atoms(self) -> set[Any]:
        return {atom for m in self.terms for atom, _ in m}

    @property
    def symbols(self) -> frozenset[sp.Symbol]:
        if self._symbols is None:
            self._symbols = frozenset().union(*map(symbols_of, self.atoms))
        return self._symbols

    def collect(self, keep: Callable[[Any], bool]) -> dict[Monomial, "Sum"]:
        """The coefficient of each monomial in the atoms that `keep` picks."""
        kept = set(filter(keep, self.atoms))
        groups: dict[Monomial, dict[Monomial, Ratio]] = {}
        for m, c in self.terms.items():
            key = frozenset(pair for pair in m if pair[0] in kept) if kept else UNIT
            groups.setdefault(key, {})[m - key] = c
        return {key: Sum(terms) for key, terms in groups.items()}

    def coefficients(self, t: sp.Symbol) -> "dict[int, Sum] | None":
        """The coefficients by degree, if this is a polynomial in t."""
        found = {}
        for m, c in self.collect(lambda atom: t in symbols_of(atom)).items():
            ((atom, n),) = m if len(m) == 1 else [(None, -1) if m else (t, 0)]
            if atom != t or n < 0 or n.denominator != 1:
                return None
            found[int(n)] = c
        return found

    def content(self) -> "Sum":
        """The positive multiple of a monomial that leaves a polynomial with coprime integer coefficients."""
        powers = [dict(m) for m in self.terms]
        lowest = ((atom, min(p.get(atom, 0) for p in powers)) for atom in self.atoms)
        values = self.terms.values()
        scale = ratio(math.gcd(*(c.numerator for c in values)), math.lcm(*(c.denominator for c in values)))
        return Sum({frozenset(pair for pair in lowest if pair[1]): scale})

    def fraction(self) -> tuple["Sum", "Sum"]:
        """Put over a common denominator: the content, and the polynomial that it multiplies."""
        content = self.content()
        polynomial = multiplied_out(self * content**-1)
        if not polynomial:
            return ZERO, ONE
        inner = polynomial.content()
        return content * inner, polynomial * inner**-1

    def normal(self) -> "Sum":
        """Cancel what can be cancelled between numerators and denominators."""
        atoms = self.atoms
        merged = _merge_exponentials(self) if any(map(_is_compound_exponential, atoms)) else self
        bases = [atom for atom in atoms if type(atom) is Sum]
        if not bases:
            return merged
        bound = set(bases).union(*(base.atoms for base in bases))
        groups: dict[tuple[Monomial, Monomial], dict[Monomial, Ratio]] = {}
        for m, c in merged.terms.items():
            free = frozenset(pair for pair in m if pair[0] not in bound)
            roots = frozenset((a, e % 1) for a, e in m if type(a) is Sum and e.denominator != 1)
            groups.setdefault((free, roots), {})[m] = c
        return total(_cancel(Sum(terms)) for terms in groups.values())

    def sign(self) -> int | None:
        """+1 or -1 if no value has the other sign, 0 for zero, and None where that is not evident."""
        signs = set()
        for m, c in self.terms.items():
            if not all(is_positive(atom) or e % 2 == 0 for atom, e in m):
                return None
            signs.add(1 if c > 0 else -1)
        return None if len(signs) > 1 else signs.pop() if signs else 0

    def leading_sign(self) -> int:
        """The sign of one coefficient, chosen so that x and -x always differ."""
        lead = max(self.terms, key=lambda m: (Sum({m: 1}).sign() is None, _monomial_order(m)))
        return 1 if self.terms[lead] > 0 else -1

    def power(self, e: Ratio) -> "Sum":
        """Any rational power of a sum that the caller knows to be positive."""
        if e.denominator == 1 and (e >= 0 or len(self) == 1):
            return self ** int(e)
        content, rest = self.normal().fraction() if len(self) > 1 else (self, ONE)
        if not content:
            if e < 0:
                raise ZeroDivisionError
            return ZERO
        ((m, c),) = content.terms.items()
        powers: list[tuple[Any, Ratio]] = []
        for atom, n in m:
            if is_positive(atom) or n.denominator != 1 or e.denominator == 1:
                powers.append((atom, n * e))
            elif n % 2 == 0:
                powers.append((atom if n * e % 2 == 0 else Call(sp.Abs, (Sum.atom(atom),)), n * e))
            else:
                rest *= Sum.atom(atom)
                if n != 1:
                    powers.append((Call(sp.Abs, (Sum.atom(atom),)), (n - 1) * e))
        rest = rest if c > 0 else -rest
        if rest != ONE:
            powers.append((rest, e))
        for n, direction in ((abs(c.numerator), 1), (c.denominator, -1)):
            powers += [(p, direction * k * e) for p, k in _prime_factors(n)]
        return term(1, powers)


def ratio(p: int, q: int) -> Ratio:
    return p if q == 1 else Fraction(p, q)


def term(c: Ratio, powers: Iterable[tuple[Any, Ratio]]) -> Sum:
    """c times the product of the powers, with whole powers of radicands moved into c."""
    merged: dict[Any, Ratio] = {}
    for atom, e in powers:
        merged[atom] = merged[atom] + e if atom in merged else e
    kept = []
    for atom, e in merged.items():
        if type(atom) is int:
            whole, e = divmod(e, 1)
            c = c * atom**whole if whole >= 0 else Fraction(c, atom**-whole)
        if e:
            kept.append((atom, e.numerator if e.denominator == 1 else e))
    return Sum({frozenset(kept): c})


def total(sums: Iterable[Sum]) -> Sum:
    terms: dict[Monomial, Ratio] = {}
    for x in sums:
        if not terms:
            terms.update(x.terms)
            continue
        for m, c in x.terms.items():
            _accumulate(terms, m, c)
    return Sum(terms)


def symbols_of(atom: Any) -> frozenset[sp.Symbol]:
    if type(atom) is int:
        return frozenset()
    if type(atom) is Sum:
        return atom.symbols
    if type(atom) is Call:
        return frozenset().union(*(x.symbols for x in atom.args))
    return frozenset(atom.free_symbols)


def is_exponential(atom: Any) -> bool:
    return type(atom) is Call and atom.head is sp.exp


def is_positive(atom: Any) -> bool:
    if type(atom) is int:
        return atom > 0
    if type(atom) is Call:
        if atom.head is sp.exp:
            return -1 not in atom.args[0].atoms
        return atom.head in (sp.Abs, sp.cosh, sp.Pow) or atom.head.is_positive is True
    return type(atom) is Sum or atom.is_nonnegative is True


def exponential(x: Sum) -> Sum:
    """exp(x) as a product with one atom for each monomial of x, so that exponents add by themselves."""
    return Sum({frozenset((Call(sp.exp, (Sum({m: 1}),)), c) for m, c in x.terms.items()): 1})


def split_exponential(m: Monomial) -> tuple[Sum, Monomial]:
    """The x and the rest for which the monomial is exp(x) times the rest."""
    pairs = frozenset(pair for pair in m if is_exponential(pair[0]))
    return total(atom.args[0] * e for atom, e in pairs), m - pairs


def multiplied_out(x: Sum) -> Sum:
    """Expand the bracketed sums that have reached a whole positive power."""
    parts = []
    for m, rest in x.collect(lambda atom: type(atom) is Sum).items():
        for base, e in m:
            rest *= base ** int(e) if e > 0 and e.denominator == 1 else Sum.atom(base, e)
        parts.append(rest)
    return total(parts)


def _accumulate(terms: dict[Monomial, Ratio], m: Monomial, c: Ratio) -> None:
    if m not in terms or (c := c + terms[m]):
        terms[m] = c
    else:
        del terms[m]


def _times(a: Monomial, b: Monomial, c: Ratio) -> tuple[Monomial, Ratio]:
    if not a or not b:
        return a or b, c
    powers = dict(a)
    overlap = False
    for atom, e in b:
        if atom in powers:
            overlap = True
            e += powers.pop(atom)
            if e.denominator == 1:
                e = e.numerator
            if type(atom) is int and e >= 1:
                e, c = e - 1, c * atom
        if e:
            powers[atom] = e
    return frozenset(powers.items()) if overlap else a | b, c


def _prime_factors(n: int) -> list[tuple[int, int]]:
    """A cofactor with no small prime stays whole, which costs tidiness at most."""
    if n < 4:
        return [(n, 1)] if n > 1 else []
    return [(int(p), int(k)) for p, k in sp.factorint(n, limit=1000, use_rho=False, use_pm1=False).items()]


def _is_compound_exponential(atom: Any) -> bool:
    return is_exponential(atom) and any(type(inner) is Sum for inner in atom.args[0].atoms)


def _merge_exponentials(x: Sum) -> Sum:
    groups = x.collect(is_exponential).items()
    return total(exponential(split_exponential(m)[0].normal()) * rest for m, rest in groups)


def _cancel(x: Sum) -> Sum:
    if len(x) == 1:
        return multiplied_out(x)
    content, numerator = x.fraction()
    for base, e in next(iter(content.terms), UNIT):
        while type(base) is Sum and (e < 0 or e.denominator != 1):
            quotient = divide(numerator, base)
            if quotient is None:
                break
            numerator, content, e = quotient, content * Sum.atom(base), e + 1
    return multiplied_out(content) * numerator


def divide(x: Sum, y: Sum) -> Sum | None:
    """x/y by long division of polynomials, if it leaves no remainder."""
    variables = [atom for atom in y.atoms if type(atom) is not int]

    @cache
    def degrees(m: Monomial) -> list[Ratio]:
        powers = dict(m)
        return [powers.get(atom, 0) for atom in variables]

    *others, lead = sorted(y.terms, key=degrees)
    if len(x) < 2 or not others or degrees(others[-1]) == degrees(lead):
        return None
    ((inverse, scale),) = (Sum({lead: y.terms[lead]}) ** -1).terms.items()
    scale = scale.numerator if scale.denominator == 1 else scale
    rest: dict[Monomial, Ratio] = dict(x.terms)
    quotient: dict[Monomial, Ratio] = {}
    while rest:
        top = max(map(degrees, rest))
        if any(a < b for a, b in zip(top, degrees(lead), strict=True)):
            return None
        for m in [m for m in rest if degrees(m) == top]:
            q, c = _times(m, inverse, rest.pop(m) * scale)
            _accumulate(quotient, q, c)
            for other in others:
                _accumulate(rest, *_times(q, other, -c * y.terms[other]))
    return Sum(quotient)


def order(atom: Any) -> str:
    """A key that sorts atoms alike in every process. Escapes would double at each level of nesting."""
    if type(atom) is Sum:
        return str(sorted((_monomial_order(m), c) for m, c in atom.terms.items())).replace("\\", "")
    if type(atom) is Call:
        return f"{atom.head.__name__}{[order(x) for x in atom.args]}".replace("\\", "")
    return str(atom.name if isinstance(atom, sp.Symbol) else atom)


def _monomial_order(m: Monomial) -> list[tuple[str, Ratio]]:
    return sorted(((order(atom), e) for atom, e in m), reverse=True)


ZERO = Sum.number(0)
ONE = Sum.number(1)
I = Sum.atom(-1, HALF)
PI = Sum.atom(sp.pi)
