"""The deterministic equivalent of the resolvent of a sample covariance (Silverstein and Bai 1995)."""

import numpy as np
import sympy as sp
from _publish import check, figure, publish, stated, text

import rmtsym as rs

p, n = sp.symbols("p n", positive=True)
z, I = sp.Symbol("z", negative=True), sp.Identity(p)
A, C = rs.matrix("A", p, p), rs.symmetric_matrix("C", p)
X = rs.gaussian_matrix("X", p, n, covariance=C)
Q = (X * X.T / n - z * I).inverse()
Qtilde = (X.T * X / n - z * sp.Identity(n)).inverse()
delta = rs.expectation(sp.Trace(C * Q)) / n
Qbar = (C / (1 + delta) - z * I).inverse()
m, g = rs.expectation(sp.Trace(Q)) / p, rs.expectation(sp.Trace(Qtilde)) / n


def compared(proof, reference):
    left_out = proof.resolvent_identity(Q, reference).leave_one_out()
    return left_out.trace_lemma().rank_one_perturbation().burkholder()


equivalent = compared(rs.proof(rs.expectation(sp.Trace(A * Q)) / p, Q=Q, delta=delta, Qbar=Qbar), Qbar)
closing = compared(rs.proof(delta, Q=Q, delta=delta, Qbar=Qbar), Qbar)
swapped = rs.proof(g, Q=Q, Qtilde=Qtilde, m=m, g=g, delta=delta).co_resolvent()
companion = compared(swapped, -I / z)

# The check: eigenvalues 1, 3 and 7 in equal shares, and p/n = 1/2.
d, population = sp.Symbol("delta"), sp.diag(1, 3, 7)
matrices = {C: population, sp.MatrixSymbol("Qbar", p, p): (population / (1 + d) - z * sp.eye(3)).inv()}
update = closing.sides[1].xreplace(matrices).doit().subs({p: 3, n: 6, z: -1})
delta_value = sp.nsolve(update - d, d, 1)
g_value = companion.sides[1].subs({d: delta_value, z: -1})
m_value = sp.nsolve(swapped.sides[1].subs({p: 3, n: 6, z: -1}) - g_value, sp.Symbol("m"), 1)
assert np.allclose([float(g_value), float(m_value)], [0.6825837510, 0.3651675019], rtol=1e-9, atol=0)

publish(
    "The resolvent of a sample covariance",
    "The columns of X are independent centred Gaussians, with a covariance C of bounded norm, and z < 0. "
    "We show that in normalised traces the resolvent of XXᵀ/n may be replaced by a deterministic "
    "matrix, which depends on one number δ (Silverstein and Bai 1995).",
    "# The deterministic equivalent",
    "Let A be any deterministic matrix of bounded norm.",
    equivalent,
    "# The equation for δ",
    "The same steps with C in place of A close the system.",
    stated(closing),
    "# The co-resolvent",
    "The matrices XXᵀ/n and XᵀX/n share their non-zero eigenvalues, so δ also gives the mean Stieltjes "
    "transform g of the second.",
    companion,
    f"So g ≃ {text(sp.factor(companion.sides[1]))}. Putting this into the equation for δ shows that 1/g + z "
    "has the same limit as the trace of C(I + gC)⁻¹ divided by n. The first step gives m from g.",
    f"If C has the eigenvalues 1, 3 and 7 in equal shares, p/n = 1/2 and z = −1, then "
    f"δ = {delta_value:.10f}, g = {g_value:.10f} and m = {m_value:.10f}.",
    figure(
        "The spectrum for the same population and c = 1/10.", check(rs.sample_covariance([1, 3, 7], c="1/10"))
    ),
)
