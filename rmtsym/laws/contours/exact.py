"""Exact complex arithmetic on expressions whose symbols are real."""

from collections import defaultdict
from functools import lru_cache, reduce

import sympy as sp

from rmtsym.core.numeric import Numeric
from rmtsym.laws.contours.digits import NoClosedForm, sign

MAX_PRODUCT = 3_000  # terms of one product, or of one imaginary part
MAX_TIDIED = 600  # operations in a coefficient that is factored, times its number of symbols
ZERO, ONE = sp.S.Zero, sp.S.One
Parts = tuple[sp.Expr, sp.Expr]


def times(a: sp.Expr, b: sp.Expr) -> sp.Expr:
    """The product, multiplied out. Unlike `expand` this leaves denominators alone."""
    if a is ZERO or b is ZERO:  # SymPy would first ask whether the other is finite, which can take minutes.
        return ZERO
    if a.is_Rational or b.is_Rational:
        return a * b
    left, right = sp.Add.make_args(a), sp.Add.make_args(b)
    if len(left) * len(right) > MAX_PRODUCT:
        raise NoClosedForm(f"a product has over {MAX_PRODUCT:,} terms, the limit; give parameters values")
    return sp.Add(*(x * y for x in left for y in right))


def multiplied_out(x: sp.Expr) -> sp.Expr:
    if x.is_Add:
        return sp.Add(*map(multiplied_out, x.args))
    if x.is_Pow and x.base.is_Add and x.exp.is_Integer and 0 < x.exp <= 16:
        return reduce(times, [multiplied_out(x.base)] * x.exp)
    return reduce(times, map(multiplied_out, x.args)) if x.is_Mul else x


def hidden(x: sp.Expr, names: dict[sp.Expr, sp.Symbol]) -> sp.Expr:
    """x as a rational function over Q, of its symbols and of new ones that are recorded in `names`."""
    if x.is_Rational or x.is_Symbol:
        return x
    if x.is_Add or x.is_Mul or (x.is_Pow and x.exp.is_Integer):
        return x.func(*(hidden(y, names) for y in x.args))
    if x.is_Pow and x.exp.is_Rational and x.exp.p != 1:
        return hidden(sp.Pow(x.base, sp.Rational(1, x.exp.q), evaluate=False), names) ** x.exp.p
    return names.setdefault(x, sp.Dummy())


def shown(x: sp.Expr, names: dict[sp.Expr, sp.Symbol]) -> sp.Expr:
    return x.xreplace({name: y.func(*y.args) if y.is_Pow else y for y, name in names.items()})


def tidy(x: sp.Expr) -> sp.Expr:
    """Terms collected by their transcendental factors, with each coefficient factored if it is small."""
    groups = defaultdict(list)
    for term in sp.Add.make_args(multiplied_out(x)):
        functions = [y for y in sp.Mul.make_args(term) if y.has(sp.Function, Numeric, sp.E)]
        groups[sp.Mul(*functions)].append(sp.Mul(*(y for y in sp.Mul.make_args(term) if y not in functions)))
    return sp.Add(*(_factored(sp.Add(*terms)) * function for function, terms in groups.items()))


def _factored(x: sp.Expr) -> sp.Expr:
    if not x.free_symbols:
        return x
    names: dict[sp.Expr, sp.Symbol] = {}
    plain = hidden(x, names)
    degree = max((abs(y.exp) for y in plain.atoms(sp.Pow)), default=1)
    if degree > 24 or sp.count_ops(plain) * len(plain.free_symbols) > MAX_TIDIED:
        return x
    return shown(sp.factor(plain), names)


def reciprocal(x: sp.Expr) -> sp.Expr:
    """1/x. A constant gets a real denominator, free of square roots where that is cheap."""
    if x.free_symbols or x.is_Rational:
        return 1 / x
    u, v = _reciprocal(parts(x))
    return u + times(sp.I, v)


def _reciprocal(w: Parts) -> Parts:
    u, v = w
    if v != 0:
        scale = _reciprocal((tidy(times(u, u) + times(v, v)), ZERO))[0]
        return times(u, scale), -times(v, scale)
    surds = u.is_Add and len(u.args) <= 4 and all((term**2).is_Rational for term in u.args)
    return multiplied_out(sp.radsimp(1 / u)) if surds else 1 / u, ZERO


def _product(a: Parts, b: Parts) -> Parts:
    return times(a[0], b[0]) - times(a[1], b[1]), times(a[0], b[1]) + times(a[1], b[0])


@lru_cache(maxsize=4096)
def parts(x: sp.Expr) -> Parts:
    """The real and imaginary parts. A real radicand with symbols is taken to be positive."""
    if x is sp.I:
        return ZERO, ONE
    if isinstance(x, Numeric) or not x.args:
        return x, ZERO
    if isinstance(x, sp.Piecewise):
        u, v = (sp.Piecewise(*((parts(y)[k], when) for y, when in x.args)) for k in (0, 1))
        return u, v
    inner, size = [], 0
    for y in x.args:
        inner.append(parts(y))
        size += len(sp.Add.make_args(inner[-1][1])) if x.is_Add and inner[-1][1] != 0 else 0
        if size > MAX_PRODUCT:
            raise NoClosedForm(f"a sum has over {MAX_PRODUCT:,} terms, the limit; give parameters values")
    has_cut = isinstance(x, sp.log) or (x.is_Pow and not x.exp.is_Integer)
    if all(v == 0 for _, v in inner) and not (has_cut and x.args[0].is_number and sign(inner[0][0]) < 0):
        return (x.func(*(u for u, _ in inner)) if x.has(sp.I) else x), ZERO
    if x.is_Add:
        return sp.Add(*(u for u, _ in inner)), sp.Add(*(v for _, v in inner))
    if x.is_Mul:
        return reduce(_product, inner)
    if x.is_Pow and x.exp.is_Integer:
        return reduce(_product, [inner[0] if x.exp > 0 else _reciprocal(inner[0])] * abs(x.exp))
    if x.is_Pow:
        return _power(inner[0], x.exp)
    return _function(x.func, *inner[0])


def _function(f: type, u: sp.Expr, v: sp.Expr) -> Parts:
    if f is sp.exp:
        return sp.exp(u) * sp.cos(v), sp.exp(u) * sp.sin(v)
    if f is sp.log:
        return sp.log(_modulus(u, v)), _argument(u, v)
    if f in (sp.sin, sp.cos):
        return f(u) * sp.cosh(v), (sp.cos(u) if f is sp.sin else -sp.sin(u)) * sp.sinh(v)
    if f in (sp.sinh, sp.cosh):
        return f(u) * sp.cos(v), (sp.cosh(u) if f is sp.sinh else sp.sinh(u)) * sp.sin(v)
    raise NoClosedForm(f"{f.__name__} of a complex number is not supported; write it with exp and log")


def _modulus(u: sp.Expr, v: sp.Expr) -> sp.Expr:
    if (u == 0 or v == 0) and (u + v).is_number:
        return sign(u + v) * (u + v)
    return sp.sqrt(tidy(times(u, u) + times(v, v)))


def _argument(u: sp.Expr, v: sp.Expr) -> sp.Expr:
    if not (u.is_number and v.is_number):
        return sp.atan(v / u) if u.is_positive else 2 * sp.atan(v / (_modulus(u, v) + u))
    if sign(u) == 0:
        return sign(v) * sp.pi / 2
    return sp.atan(times(v, reciprocal(u))) + (0 if sign(u) > 0 else (sign(v) or 1) * sp.pi)


def _power(base: Parts, exponent: sp.Expr) -> Parts:
    u, v = base
    if exponent.is_Rational and exponent.q == 2 and u.is_number and v.is_number:
        r = _modulus(u, v)
        root = sp.sqrt((r + u) / 2) + sp.I * (sign(v) or 1) * sp.sqrt((r - u) / 2)
        return parts(root**exponent.p)
    return _function(sp.exp, *_product(parts(exponent), _function(sp.log, u, v)))


def tidy_complex(x: sp.Expr) -> sp.Expr:
    u, v = parts(x)
    return tidy(u) + sp.I * tidy(v)


def nonzero(x: sp.Expr) -> sp.Basic:
    """The relation x != 0, in real terms."""
    if x.is_number:
        return sp.true
    if x.is_Mul:
        return sp.And(*map(nonzero, x.args))
    if x.is_Pow or isinstance(x, sp.exp):
        return nonzero(x.base) if x.is_Pow else sp.true
    return sp.Or(*(sp.Ne(-y if y.could_extract_minus_sign() else y, 0) for y in parts(x)))


def off_cut(x: sp.Expr, margin: sp.Expr = ZERO) -> sp.Basic:
    """The relation that x is further than the margin from the real numbers that are zero or less."""
    u, v = parts(x)
    if v == 0:
        return less(margin, u)
    return less(margin, sp.Abs(v)) | (less(ZERO, u) & less(margin**2, u**2 + v**2))


def less(a: sp.Expr, b: sp.Expr) -> sp.Basic:
    """a < b. Between constants it is always decided, which SymPy's own comparison is not at a tie."""
    return sp.S(sign(b - a) > 0) if (b - a).is_number else a < b


def reduced(relation: sp.Basic) -> sp.Basic:
    """Joint linear or quadratic bounds on one symbol as intervals. Other relations are left as they are."""
    bounds = sp.And.make_args(relation)
    if len(relation.free_symbols) != 1 or not all(isinstance(x, sp.Lt | sp.Gt) for x in bounds):
        return relation
    (a,), allowed = relation.free_symbols, sp.Reals
    for bound in bounds:
        p = (bound.gts - bound.lts).as_poly(a)
        if p is None or p.degree() > 2 or not (p.domain.is_ZZ or p.domain.is_QQ):
            return relation
        allowed &= sp.Union(*sp.solve_poly_inequality(p, ">"))
    return allowed.as_relational(a)
