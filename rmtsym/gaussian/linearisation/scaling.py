"""A random scalar built from inner products of large Gaussian vectors, and its orders in n and p."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from types import MappingProxyType
from typing import Any

import numpy as np
import sympy as sp

from rmtsym.core import printing
from rmtsym.core.errors import RmtsymError
from rmtsym.core.notation import Remainder, Written
from rmtsym.core.parsing import read_expression
from rmtsym.core.steps import Condition, conditions_of
from rmtsym.core.verification.compare import Reference
from rmtsym.gaussian.linearisation.checks import N, P, Simulation, limit
from rmtsym.reference import vectors

MAX_DEGREE = 3
_SIZES = (2**10, 2**14, 2**18, 2**22)


def _inner_product(name: str) -> Written:
    u, v = name[0], name[1]
    if u == v:
        return Written(name, rf"\lVert \mathbf{{{u}}} \rVert^{{2}}", f"‖{u}‖²", True)
    return Written(name, rf"\mathbf{{{u}}}^{{\top}} \mathbf{{{v}}}", f"{u}ᵀ{v}", True)


STATISTICS = XX, XY, ZZ, ZW, WW = tuple(map(_inner_product, ("xx", "xy", "zz", "zw", "ww")))
# Each statistic, standardised. As n and p grow these become independent standard normal variables.
_NORMALS = tuple(sp.Symbol(f"_g{k}", real=True) for k in range(5))
_SQUARED = r"\s*\|\s*(?:(?:\^|\*\*)\s*2(?![\d.])|\^\{2\}|²)"
_SPELLINGS = (
    (r"\\(?:mathbf|boldsymbol|bm)\s*\{?([xyzw])\}?", r" \1"),
    (r"\\[lr]?Vert|\\?\|\|?|‖", "|"),
    (r"\|\s*([xzw])" + _SQUARED, r" \1.\1 "),
    (r"\|\s*([zw])\s*([-+−])\s*([zw])" + _SQUARED, r"(\1.\1 + \3.\3 \2 2 \1.\3)"),
)
_PRODUCT = re.compile(
    r"(?<![A-Za-z_])([xyzw])\s*(?:[.@'·ᵀ]|\^\s*(?:T|\\top|\{\\top\}|\{T\}))\s*([xyzw])(?!\w)"
)
_NAMES = MappingProxyType(
    {"n": N, "p": P} | {x.name: x for x in STATISTICS} | {f"S_{x.name}": x for x in STATISTICS}
)
_HELP = (
    "write it in n, p and the inner products x.x, x.y, z.z, z.w and w.w, where x ~ N(0, I/n) has length n, "
    "y is a unit vector, and z, w ~ N(0, I) have length p"
)


def _marked(match: re.Match[str]) -> str:
    name = next((x for x in (match[1] + match[2], match[2] + match[1]) if x in _NAMES), None)
    if name is None:
        raise RmtsymError(f"{match[0]} is not an inner product that is known; {_HELP}")
    return f" S_{{{name}}} "


def _spelled(text: str) -> str:
    """The text with a plain name for each inner product."""
    for pattern, replacement in _SPELLINGS:
        text = re.sub(pattern, replacement, text)
    return _PRODUCT.sub(_marked, text)


@lru_cache(maxsize=1024)
def _mgf_derivative(orders: tuple[int, ...]) -> sp.Expr:
    """A derivative of E exp(a xx + b xy + c zz + d zw + e ww), which is a Gaussian integral."""
    a, b, c, d, e = _NORMALS
    if not any(orders):
        of_x = (1 - 2 * a / N) ** (-N / 2) * sp.exp(b**2 / (2 * N - 4 * a))
        return of_x * ((1 - 2 * c) * (1 - 2 * e) - d**2) ** (-P / 2)
    k = next(k for k, order in enumerate(orders) if order)
    return _mgf_derivative((*orders[:k], orders[k] - 1, *orders[k + 1 :])).diff(_NORMALS[k])


def exact_mean(polynomial: sp.Expr) -> sp.Expr:
    """The mean of a polynomial in the inner products, at any n and p."""
    origin = dict.fromkeys(_NORMALS, sp.S.Zero)
    terms = sp.Poly(polynomial, *STATISTICS, domain="EX").terms()
    return sp.expand(sp.Add(*(c * _mgf_derivative(orders).xreplace(origin) for orders, c in terms)))


def limit_mean(polynomial: sp.Expr) -> sp.Expr:
    """The mean of a polynomial in the standardised inner products, once they have become Gaussian."""
    terms = sp.Poly(polynomial, *_NORMALS, domain="EX").terms()
    even = ((orders, c) for orders, c in terms if not any(k % 2 for k in orders))
    return sp.Add(*(c * math.prod(sp.factorial2(k - 1) for k in orders) for orders, c in even))


def by_order(expr: sp.Expr) -> dict[sp.Rational, sp.Expr]:
    """The terms by their degree in n and p together, the largest first."""
    parts: dict[sp.Rational, sp.Expr] = defaultdict(lambda: sp.S.Zero)
    for term in sp.Add.make_args(sp.expand(expr)):
        scale = sp.factor_terms(term).as_independent(N, P, as_Add=False)[1]
        powers = {} if scale.is_number else scale.as_powers_dict()
        if not all(x in (N, P) and k.is_Rational for x, k in powers.items()):
            raise RmtsymError(
                f"the argument has no order in n and p, because of {printing.text(scale)}; "
                "scale it by numerical powers of n and p, such as sqrt(n) or 1/p"
            )
        parts[sp.Add(*powers.values())] += term
    return {order: parts[order] for order in sorted(parts, reverse=True) if parts[order] != 0}


@dataclass(frozen=True)
class Scaling:
    """A polynomial U in the inner products. Orders count n and p alike, so p/n is taken to be of order 1."""

    argument: sp.Expr

    @classmethod
    def read(cls, source: Any) -> "Scaling":
        U = read_expression(_spelled(source) if isinstance(source, str) else source)
        U = U.xreplace({x: _NAMES.get(x.name, x) for x in U.free_symbols})
        shown = printing.text(U)
        if not U.has(*STATISTICS) or {x.name for x in U.free_symbols} & set("txyzw"):
            raise RmtsymError(f"the argument {shown} is not made of inner products; {_HELP}")
        if not U.is_polynomial(*STATISTICS) or sp.total_degree(U, *STATISTICS) > MAX_DEGREE:
            raise RmtsymError(
                f"the argument {shown} must be a polynomial of degree at most {MAX_DEGREE} in the inner "
                "products; move the rest into the function"
            )
        if cls(U).variance == 0:
            raise RmtsymError(f"the argument {shown} is not random; {_HELP}")
        return cls(U)

    @cached_property
    def mean(self) -> sp.Expr:
        return exact_mean(self.argument)

    @cached_property
    def variance(self) -> sp.Expr:
        return sp.expand(exact_mean(self.argument**2) - self.mean**2)

    @cached_property
    def terms(self) -> dict[sp.Rational, sp.Expr]:
        """U by order, with each inner product as its mean plus its standard deviation times a normal."""
        pairs = zip(map(Scaling, STATISTICS), _NORMALS, strict=True)
        standard = {x.argument: x.mean + sp.sqrt(x.variance) * g for x, g in pairs if self.has(x.argument)}
        return by_order(self.argument.xreplace(standard))

    def has(self, *symbols: sp.Symbol) -> bool:
        return bool(self.argument.has(*symbols))

    @cached_property
    def fluctuation(self) -> sp.Rational:
        """The order of the largest random term."""
        return next(order for order, term in self.terms.items() if term.has(*_NORMALS))

    def fixed_part(self, order: sp.Rational) -> sp.Expr:
        """The terms down to this order, without their fluctuations."""
        kept = sp.Add(*(term for k, term in self.terms.items() if k >= order))
        return kept.xreplace(dict.fromkeys(_NORMALS, sp.S.Zero))

    def is_gaussian(self, order: sp.Rational, centred: bool = False) -> bool:
        """Whether the term of this order is normal in the limit, and if asked, of mean 0."""
        degrees = set(map(sum, sp.Poly(self.terms[order], *_NORMALS, domain="EX").monoms()))
        return degrees <= ({1} if centred else {0, 1})

    def tail_order(self, side: int) -> float:
        """The a for which log P(side U > u) falls at least like -u^a, at any n and p."""
        degrees = [1]  # in the entries of the Gaussian vectors, of each term that can grow on this side
        for (xx, xy, zz, zw, ww), c in sp.Poly(self.argument, *STATISTICS, domain="EX").terms():
            if xy % 2 or zw % 2 or not (side * c).is_negative:
                degrees.append(xy + 2 * (xx + zz + zw + ww))
        return 2 / max(degrees)

    @property
    def kind(self) -> str:
        if max(self.terms) > 0:
            return "divergent"
        if self.fluctuation < 0:
            return "lln"
        return "clt" if self.is_gaussian(sp.S.Zero) else "non-gaussian"

    @property
    def size(self) -> sp.Symbol:
        """The size in which orders are stated."""
        return N if self.has(XX, XY) else P

    def order(self, degree: sp.Rational, variable: sp.Expr = sp.S.Zero) -> sp.Expr:
        """O_P(n^degree), as the last term of an expansion. A value put in for n leaves it as it is."""
        size = self.size.name
        tex, text = (size, size) if degree == 1 else (f"{size}^{{{degree}}}", f"{size}^({degree})")
        power = Written("order", tex, text.replace("-", "−")) if degree else sp.S.One
        return Remainder(Written("O", r"O_{\mathbb{P}}", "O_P"), power, variable)

    @property
    def setting(self) -> str:
        laws = {
            "x ~ N(0, I/n) has length n": (XX, XY),
            "y is a fixed unit vector": (XY,),
            "z, w ~ N(0, I) are independent and of length p": (ZZ, ZW, WW),
        }
        parts = [words for words, statistics in laws.items() if self.has(*statistics)]
        both = self.has(N, XX, XY) and self.has(P, ZZ, ZW, WW)
        return f"Here {'; '.join(parts)}; and {'n and p grow in proportion' if both else f'{self.size} → ∞'}."

    @property
    def conditions(self) -> tuple[Condition, ...]:
        leading = sp.factor(next(iter(by_order(self.variance).values())))
        factors = (
            x.as_base_exp()[0] for x in sp.Mul.make_args(leading) if not x.as_base_exp()[1].is_negative
        )
        reason = "the argument fluctuates on a smaller scale"
        own = tuple(Condition(sp.Ne(x, 0), reason) for x in factors if x.is_zero is None)
        return (*own, *conditions_of(self.argument, *STATISTICS))

    def check(self, measure: Callable[..., Reference], order: sp.Rational, *inputs: sp.Expr) -> Simulation:
        """The check of a limit that is homogeneous of this order in n and p.

        measure(method, U, weights, *inputs) is taken with n and p magnified, and scaled back.
        """
        U = self.argument.xreplace({x: sp.Symbol(f"_{x.name}", positive=True) for x in (N, P, *STATISTICS)})
        n, p = (x if self.has(x, *own) else self.size for x, own in ((N, (XX, XY)), (P, (ZZ, ZW, WW))))
        return Simulation(partial(_magnified, measure, float(order)), (U, n, p, *inputs))


def _magnified(
    measure: Callable[..., Reference], order: float, U: sp.Expr, n: int, p: int, *inputs: sp.Expr, seed: int
) -> Iterator[Reference]:
    symbols = sorted(U.free_symbols, key=str)
    names = [x.name[1:] for x in symbols]
    argument = sp.lambdify(symbols, U, "numpy", dummify=True)

    def at(size: int) -> Reference:
        factor = size / min(int(n), int(p))
        sizes = {"n": factor * int(n), "p": factor * int(p)}
        draws, weights = vectors.inner_products(set(names) - set(sizes), sizes["n"], sizes["p"], seed)
        with np.errstate(all="ignore"):
            u = argument(*((draws | sizes)[name] for name in names))
            found = measure(f"simulation at size {size:,}", u, weights, *inputs)
        return Reference(found.method, *(x / factor**order for x in found[1:4]))

    return limit(map(at, _SIZES))
