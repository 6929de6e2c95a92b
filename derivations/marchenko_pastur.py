"""The Marchenko-Pastur law: from its equation to its density, edges and means."""

from _publish import check, figure, publish, stated

import rmtsym as rs

law = rs.marchenko_pastur()

publish(
    "The Marchenko-Pastur law",
    "Let X have p rows and n columns of independent entries with mean 0 and variance 1, and let p/n tend "
    "to c. The eigenvalues of XXᵀ/n have a limiting law μ (Marchenko and Pastur 1967). Its Stieltjes "
    "transform m(z) is the mean of 1/(x − z) over μ, and behaves as −1/z at infinity.",
    "# The density",
    "The equation for m is cited. The density f and its edges are derived from it.",
    law.pdf,
    "# The transform and the atom",
    stated(law.stieltjes),
    "Each root is the principal one. For c > 1 the numerator does not vanish at z = 0, so m has a pole "
    "there, and μ has an atom of mass 1 − 1/c. For c ≤ 1 there is no atom.",
    figure("The law for c = 1/2, over simulated eigenvalues.", check(law.subs(c="1/2"))),
    "# Moments",
    "They are the coefficients of −m(z) in powers of 1/z.",
    stated(rs.Table({f"moment{k}": law.moment(k) for k in range(1, 6)})),
    "# The regularised inverse",
    "A change of variable gives the law of (XXᵀ/n + γI)⁻¹. Here c = 1/2 and γ = 1.",
    stated(law.subs(c="1/2").inverse(1).pdf),
)
