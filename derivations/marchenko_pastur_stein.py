"""The Marchenko-Pastur equation, by Gaussian integration by parts."""

import numpy as np
import sympy as sp
from _publish import check, figure, publish, stated, text

import rmtsym as rs

p, n, c = sp.symbols("p n c", positive=True)
z, I = sp.Symbol("z", negative=True), sp.Identity(p)
X = rs.gaussian_matrix("X", p, n)
Q = (X * X.T / n - z * I).inverse()
m = rs.expectation(sp.Trace(Q)) / p

start = rs.proof(m, Q=Q, m=m)
proof = start.resolvent_identity(Q, -I / z).stein().cancel().nash_poincare().leading_order()

left, right = proof.sides
polynomial = sp.collect(sp.numer(sp.cancel((left - right).subs(p, c * n))), left)
law = rs.law(polynomial.subs(z, sp.Symbol("z")))
value = law.stieltjes(-1, c=0.5).real
assert np.isclose(value, 0.5615528128, rtol=1e-9)

publish(
    "The Marchenko-Pastur equation by Stein's lemma",
    "We look for the limit of the mean Stieltjes transform m of XXᵀ/n, at a point z < 0. For a standard "
    "Gaussian x, the mean of x f(x) is that of f′(x). Applied to each entry of X, this gives an equation "
    "that is exact at every size, and that closes once the trace of the resolvent is replaced by its mean.",
    "# A fixed point",
    proof,
    "# Its solution",
    f"Let p/n tend to c, and clear the denominators. Every limit point of m solves {text(polynomial)} = 0. "
    "For z < 0 the two roots have opposite signs, and m is positive. That root extends to all z outside the "
    "spectrum as follows, where each square root is the principal one (Marchenko and Pastur 1967).",
    stated(law.stieltjes),
    f"For c = 1/2, m(−1) = {value:.10f}.",
    "# Other entries",
    "The limit depends on the law of the entries only through their mean and variance.",
    start.interpolation(),
    figure(
        "The law for c = 1/4, over the eigenvalues for entries of ±1.",
        check(rs.marchenko_pastur("1/4"), entries="rademacher"),
    ),
)
