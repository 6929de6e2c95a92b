"""Rewrites to the functions that floating point provides for the usual overflows and cancellations."""

from functools import lru_cache

import sympy as sp

from rmtsym.core.algebra import Reader, express
from rmtsym.core.numeric import Numeric
from rmtsym.core.special import Phi

erfcx, expit, expm1, log1p, softplus = map(sp.Function, ("erfcx", "expit", "expm1", "log1p", "softplus"))


@lru_cache(maxsize=1024)
def stable(expr: sp.Basic) -> sp.Basic:
    """An equal expression that loses less in floating point."""
    if not expr.args or isinstance(expr, (Numeric, sp.CRootOf)):
        return expr
    if isinstance(expr, sp.Piecewise):
        return sp.Piecewise(*((stable(value), condition) for value, condition in expr.args), evaluate=False)
    if (found := _logistic(expr)) is not None:
        return found
    args = tuple(map(stable, expr.args))
    if args != expr.args:
        expr = expr.func(*args, evaluate=False) if isinstance(expr, (sp.Max, sp.Min)) else expr.func(*args)
    if expr.is_Add:
        return _pair_with_constants(expr)
    return _absorb_exponential(expr) if expr.is_Mul else expr


def _one_plus(x: sp.Expr) -> sp.Expr | None:
    return sp.Add(*(y for y in x.args if y is not sp.S.One)) if x.is_Add and sp.S.One in x.args else None


def _logistic(expr: sp.Basic) -> sp.Expr | None:
    """log(1 + x), log(1 + exp(u)) and 1/(1 + exp(u))."""
    is_log = isinstance(expr, sp.log)
    if not (is_log or (expr.is_Pow and expr.exp.is_Integer and expr.exp < 0)):
        return None
    x = _one_plus(expr.args[0])
    if isinstance(x, sp.exp):
        return softplus(stable(x.exp)) if is_log else expit(-stable(x.exp)) ** -expr.exp
    return log1p(stable(x)) if is_log and x is not None else None


def _pair_with_constants(expr: sp.Add) -> sp.Expr:
    """c - c erf(x), c - c Phi(x), c exp(x) - c and c + c tanh(x), each as one function."""
    terms = list(expr.args)
    for term in expr.args:
        for f in sp.Mul.make_args(term):
            if term not in terms or not isinstance(f, (sp.erf, sp.tanh, Phi, sp.exp)):
                continue
            c, x = sp.Mul(*(g for g in sp.Mul.make_args(term) if g is not f)), f.args[0]
            for sign in (-1, 1) if isinstance(f, (sp.erf, sp.tanh)) else (-1,):
                if term in terms and sign * c in terms:
                    terms.remove(term)
                    terms.remove(sign * c)
                    terms.append(sign * c * _complement(f.func, x, sign))
    return sp.Add(*terms) if len(terms) < len(expr.args) else expr


def _complement(f: type, x: sp.Expr, sign: int) -> sp.Expr:
    """1 + sign f(x)."""
    if f is sp.erf:
        return sp.erfc(-sign * x, evaluate=False)
    if f is sp.tanh:
        return 2 * expit(2 * sign * x)
    return Phi(-x) if f is Phi else -expm1(x)


def _absorb_exponential(expr: sp.Mul) -> sp.Expr:
    """Merge an exponential with a factor that is vast where it is tiny, or tiny where it is vast."""
    growth = next((f for f in expr.args if isinstance(f, sp.exp)), None)
    if growth is None:
        return expr
    for partner in expr.args:
        if (merged := _merged(growth.exp, partner)) is not None:
            return sp.Mul(merged, *(f for f in expr.args if f is not growth and f is not partner))
    return expr


def _merged(a: sp.Expr, partner: sp.Expr) -> sp.Expr | None:
    """exp(a) times the partner."""
    base, n = partner.as_base_exp()
    if isinstance(base, expit) and base.args[0] == -a and n.is_Integer and n > 0:
        return expit(a) * base ** (n - 1)
    if isinstance(partner, (sp.cosh, sp.sinh)):
        x = partner.args[0]
        size = sp.Abs(x, evaluate=False)
        half = (
            1 + sp.exp(-2 * size)
            if isinstance(partner, sp.cosh)
            else -sp.sign(x, evaluate=False) * expm1(-2 * size)
        )
        return sp.exp(a + size) * half / 2
    if isinstance(partner, (Phi, sp.erfc)):  # erfc(x) = exp(-x^2) erfcx(x), where that shortens the exponent
        x, scale = (
            (-partner.args[0] / sp.sqrt(2), sp.S.Half) if isinstance(partner, Phi) else (partner.args[0], 1)
        )
        read = Reader()
        if x.is_nonnegative and len(rest := (read(a) - read(x) ** 2).normal()) <= len(read(a)):
            return scale * sp.exp(express(rest)) * erfcx(x)
    return None
