"""The resolvent of a sample covariance whose columns come from two classes (Liao 2019, Theorem 2.5)."""

from _publish import check, derived, figure, publish

import rmtsym as rs

transform = rs.equivalent("""
    X_1 = gaussian(p, n_1, covariance=C_1); X_2 = gaussian(p, n_2, covariance=C_2)
    tr(inv((X_1 X_1' + X_2 X_2')/p + gamma I))/p
""")
law = rs.covariance_mixture([1, 8], c="1/2", shares=[3, 1])

publish(
    "A mixture of covariances",
    "Let X₁ have n₁ centred Gaussian columns of covariance C₁, and X₂ have n₂ of covariance C₂. The two "
    "covariances have bounded norms and need not commute, and n₁, n₂ and p grow in proportion. Each class "
    "then adds one unknown to the fixed point (Benaych-Georges and Couillet 2016; Liao 2019, Theorem 2.5). "
    "As in the latter, the matrix is divided by p. Its transform at z = −γ < 0 is as follows.",
    derived(transform, p=200, n_1=100, n_2=300, gamma=1),
    "# The spectrum",
    "The same equations, continued to the real axis, give the density.",
    figure(
        "The spectrum of XXᵀ/n for c = 1/2, when a quarter of the columns have covariance 8I and the rest I.",
        check(law),
    ),
)
