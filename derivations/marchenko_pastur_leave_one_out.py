"""The Marchenko-Pastur equation, by leaving one column out."""

import numpy as np
import sympy as sp
from _publish import check, figure, publish, stated, text

import rmtsym as rs

p, n, c = sp.symbols("p n c", positive=True)
z, I = sp.Symbol("z", negative=True), sp.Identity(p)
X = rs.gaussian_matrix("X", p, n)
Q = (X * X.T / n - z * I).inverse()
m = rs.expectation(sp.Trace(Q)) / p

proof = rs.proof(m, Q=Q, m=m).resolvent_identity(Q, -I / z).leave_one_out()
proof = proof.trace_lemma().rank_one_perturbation().burkholder()

left, right = proof.sides
polynomial = sp.collect(sp.numer(sp.cancel((left - right).subs(p, c * n))), left)
law = rs.law(polynomial.subs(z, sp.Symbol("z")))
value = law.stieltjes(-1, c=0.5).real
assert np.isclose(value, 0.5615528128, rtol=1e-9)

publish(
    "The Marchenko-Pastur equation by leaving one out",
    "We look for the limit of the mean Stieltjes transform m of XXᵀ/n, at a point z < 0, where the resolvent "
    "has norm at most 1/|z|. A column of X is not independent of the resolvent, but it is independent of the "
    "resolvent of the other columns, and the two differ by a matrix of rank one.",
    "# A fixed point",
    proof,
    "# Its solution",
    f"Let p/n tend to c, and clear the denominators. Every limit point of m solves {text(polynomial)} = 0. "
    "For z < 0 the two roots have opposite signs, and m is positive. That root extends to all z outside the "
    "spectrum as follows, where each square root is the principal one (Marchenko and Pastur 1967).",
    stated(law.stieltjes),
    f"For c = 1/2, m(−1) = {value:.10f}.",
    figure(
        "The gap between the simulated mean of m and its limit, for z = −1 and c = 1/2.",
        check(rs.equivalent("tr(inv(X X'/n + I))/p"), p=100, n=200),
    ),
)
