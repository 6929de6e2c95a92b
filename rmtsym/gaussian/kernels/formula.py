"""The kernel of two functions, and the derivative of an activation."""

from dataclasses import fields, replace
from itertools import islice

import sympy as sp

from rmtsym.core import parameters, printing
from rmtsym.core.errors import RmtsymError
from rmtsym.core.formula import Formula
from rmtsym.core.mean import Mean, renamed
from rmtsym.core.numeric import Equations
from rmtsym.core.steps import Condition
from rmtsym.core.subterms import fresh
from rmtsym.gaussian.derive import derive
from rmtsym.gaussian.kernels.degenerate import KernelFormula

Q1, Q2 = sp.symbols("q1 q2", nonnegative=True)
Q12 = sp.Symbol("q12", real=True)
VALID_COVARIANCE = Condition(
    sp.Le(Q12**2, Q1 * Q2),
    "no Gaussian pair has that covariance",
    sp.Le(Q12**2, Q1 * Q2 * (1 + sp.Rational(1, 2**42))),
)


class Jump(RmtsymError):
    """A function that jumps was asked for its derivative."""


def pair_mean(f: sp.Expr, t: sp.Symbol, g: sp.Expr, s: sp.Symbol) -> Mean:
    """E[f(u) g(v)], for f in t and g in s."""
    symbols = (f.free_symbols - {t}) | (g.free_symbols - {s})
    if clash := {x.name for x in symbols} & {"q1", "q2", "q12"}:
        raise RmtsymError(f"{min(clash)} is an argument of the kernel; give the parameter another name")
    u, v = (fresh(sp.Symbol(name, real=True), symbols) for name in "uv")
    by_name = {x.name: x for x in symbols}
    f, g = (h.xreplace({x: by_name[x.name] for x in symbols if x != by_name[x.name]}) for h in (f, g))
    factors = (*sp.Mul.make_args(renamed(f, t, u)), *sp.Mul.make_args(renamed(g, s, v)))
    return Mean(sp.Mul(*factors), (u, v), (0, 0), ((Q1, Q12), (Q12, Q2)))


def kernel_formula(node: Mean, given: Equations) -> Formula:
    f = derive(node, fresh(sp.Symbol("K", real=True), node.free_symbols), given)
    rho, correlation = fresh(sp.Symbol("rho", real=True), f.symbols), Q12 / sp.sqrt(Q1) / sp.sqrt(Q2)
    body = f.body.xreplace({correlation: rho, -correlation: -rho})
    if body.count(rho) > 1:
        f = replace(f, body=body, definitions=((rho, correlation), *f.definitions))
    return replace(
        KernelFormula(*(getattr(f, field.name) for field in fields(f))),
        symbols=(Q1, Q2, Q12, *(x for x in f.symbols if x not in (Q1, Q2, Q12))),
        conditions=(VALID_COVARIANCE, *f.conditions),
        equal_to=node if f.form == "closed" else None,
    )


def derivative(f: sp.Expr, t: sp.Symbol) -> sp.Expr:
    """f', which is a function only if f has no jump."""
    from rmtsym.core.quadrature.integrable import first_jump
    from rmtsym.core.verification.points import candidates

    symbols = parameters.ordered(f.free_symbols - {t})
    for point in islice(candidates(symbols, seed=0), 4 if symbols else 1):
        if (x := first_jump(f, t, point)) is not None:
            where = "" if symbols else f" at {printing.text(t)} = {float(x):.6g}"
            raise Jump(
                f"{printing.text(f)} jumps{where}, so its derivative is not a function and its tangent "
                "kernel is infinite; use a continuous activation"
            )
    return _slope(f, t)


def _slope(f: sp.Expr, t: sp.Symbol) -> sp.Expr:
    """The chain rule, away from breakpoints."""
    if not f.has(t) or isinstance(f, (sp.sign, sp.Heaviside, sp.floor, sp.ceiling)):
        return sp.S.Zero
    if isinstance(f, sp.Piecewise):
        return sp.Piecewise(*((_slope(value, t), condition) for value, condition in f.args), evaluate=False)
    if isinstance(f, sp.Abs):
        return sp.sign(f.args[0], evaluate=False) * _slope(f.args[0], t)
    if isinstance(f, (sp.Max, sp.Min)):
        *others, first = sorted(f.args, key=lambda x: x.has(t))
        rest = f.func(*others, evaluate=False)
        wins = (sp.Gt if isinstance(f, sp.Max) else sp.Lt)(first, rest, evaluate=False)
        return sp.Piecewise((_slope(first, t), wins), (_slope(rest, t), True), evaluate=False)
    if f == t:
        return sp.S.One
    inner = {x: sp.Dummy(real=True) for x in f.args if x.has(t)}
    outer = f.func(*(inner.get(x, x) for x in f.args))
    back = {dummy: x for x, dummy in inner.items()}
    return sp.Add(*(outer.diff(dummy).xreplace(back) * _slope(x, t) for x, dummy in inner.items()))
