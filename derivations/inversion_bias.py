"""The bias of the inverse of a sample covariance, of its ridge form and of its pseudo-inverse."""

from dataclasses import replace

import numpy as np
import sympy as sp
from _publish import figure, publish, text

import rmtsym as rs
from rmtsym.core.steps import Condition

p, n, c, gamma = sp.symbols("p n c gamma", positive=True)
C, I = rs.symmetric_matrix("C", p), sp.Identity(p)
X, Z = rs.gaussian_matrix("X", p, n, covariance=C), rs.gaussian_matrix("Z", p, n)


def named(name, value, *conditions):
    needs = tuple(Condition(relation, "the mean is infinite") for relation in conditions)
    return replace(rs.formula(value), name=sp.Symbol(name), conditions=needs)


# Each start is the identity, left uncancelled so that Stein's lemma has a factor to work on.
Q = (X * X.T / n).inverse()
inverse = rs.proof(rs.expectation(sp.MatMul(Q, X, X.T)) / n, Q=Q).stein().cancel()
bias = 1 / inverse.expr.as_coeff_matrices()[0]

G = (Z.T * Z).inverse()
gram = rs.proof(rs.expectation(sp.MatMul(G, Z.T, Z)), G=G).stein().cancel()
pseudo = rs.proof(rs.expectation(sp.Trace(sp.MatMul(n, Z, G, G, Z.T))) / p, G=G).cancel()
trace = rs.expectation(sp.Trace(G))
pseudo_bias = pseudo.expr.xreplace({trace: n / gram.expr.as_coeff_matrices()[0]})

R = (Z * Z.T / n + gamma * I).inverse()
m = rs.expectation(sp.Trace(R)) / p
ridge = (
    rs.proof(m, R=R, m=m).resolvent_identity(R, I / gamma).stein().cancel().nash_poincare().leading_order()
)
left, right = ridge.sides
polynomial = sp.Poly(sp.numer(sp.cancel((left - right).subs(p, c * n))), left)
a, b, constant = polynomial.all_coeffs()
assert a.is_positive and constant.is_negative  # So the positive root is the one with the plus sign.
root = (sp.sqrt(b**2 - 4 * a * constant) - b) / (2 * a)

limit = 1 / sp.limit(1 / bias.subs(p, c * n), n, sp.oo)
pseudo_limit = sp.factor(sp.limit(pseudo_bias.subs(p, c * n), n, sp.oo))
values = bias.subs({p: 10, n: 30}), pseudo_bias.subs({p: 30, n: 10})
assert values == (sp.Rational(30, 19), sp.Rational(10, 57))
assert abs(root.subs({c: sp.S.Half, gamma: 1}) - 0.5615528128) < 1e-10
remainder = (root - (1 - 1 / c) / gamma - pseudo_limit).subs({c: 3, gamma: sp.Rational(1, 10**9)})
assert abs(remainder.evalf(30)) < 1e-8

publish(
    "The inversion bias of a sample covariance",
    "The sample covariance XXᵀ/n has mean C, but its inverse does not have mean C⁻¹. For Gaussian data, "
    "Stein's lemma gives the bias exactly. It is the mean of an inverse Wishart matrix (Liao and Mahoney "
    "2025, Remark 6.11).",
    "# The inverse",
    "Let C be invertible and n ≥ p + 2, so that the inverse has a mean. The first expression below is I.",
    inverse,
    "So the mean of Q is b times C⁻¹, with",
    rs.fragment(named("b", bias, n >= p + 2)),
    f"As p/n tends to c < 1, b tends to {text(limit)}. For p = 10 and n = 30 it is {values[0]}.",
    "# The pseudo-inverse",
    "Let C = I and p ≥ n + 2, and call the data Z. The pseudo-inverse of ZZᵀ/n is nZ(ZᵀZ)⁻²Zᵀ. The law of Z "
    "is unchanged by rotations, so its mean is a multiple b′ of I, which its normalised trace gives.",
    pseudo,
    "The mean of G follows as before. The first expression below is the identity of size n.",
    gram,
    "Taking the trace and combining the two,",
    rs.fragment(named("b'", pseudo_bias, p >= n + 2)),
    f"As p/n tends to c > 1, b′ tends to {text(pseudo_limit)}. For p = 30 and n = 10 it is {values[1]}.",
    "# The ridge",
    "Let C = I and γ > 0, with no condition on p/n. By rotation again, the mean of the regularised inverse "
    "is a multiple m of I.",
    ridge,
    f"As p/n tends to c, m tends to the positive root of {text(polynomial.as_expr())} = 0, which is",
    rs.fragment(named("m", root)),
    f"As γ → 0, this tends to {text(limit)} if c < 1. If c > 1 it is (1 − 1/c)/γ + {text(pseudo_limit)} + "
    "O(γ): the null space gives the first term, and the pseudo-inverse the second.",
    figure(
        "The mean m for γ = 1/100. It nearly follows 1/(1 − c), until c is close to 1.",
        named("m", root),
        c=np.linspace(0.01, 1.1, 200),
        gamma=0.01,
    ),
)
