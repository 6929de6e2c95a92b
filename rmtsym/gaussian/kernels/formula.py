"""The kernel of two functions."""

from dataclasses import fields, replace

import sympy as sp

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
