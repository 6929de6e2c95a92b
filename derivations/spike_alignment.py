"""How close a spike's eigenvector is to its direction (Liao 2019, Theorem 2.7), by a residue."""

from _publish import WithoutSteps, publish

import rmtsym as rs

noise = rs.marchenko_pastur()
signal = rs.spike(noise, "information-plus-noise")

publish(
    "The alignment of a spike's eigenvector",
    "Take n samples in dimension p with covariance I + ℓuuᵀ, where u is a unit vector, and let p/n tend "
    "to c. Without the spike their sample covariance is M, whose limiting law has the Stieltjes transform "
    "m(z). The alignment, written A, is the limit of the squared inner product of u with the top unit "
    "eigenvector. The result is due to Paul (2007).",
    "# A spiked covariance",
    "Below, G(z) is the limit of uᵀQu, where Q is the resolvent of the spiked matrix.",
    rs.spike(noise, "multiplicative").alignment,
    "# Information plus noise",
    "When a matrix of rank one is added to the data, the left singular vector has the same alignment as "
    "above. The right one, in dimension n, has its own with the unit vector v (Benaych-Georges and "
    "Nadakuditi 2012).",
    WithoutSteps(rs.Table({"left": signal.alignment, "right": signal.right_alignment})),
)
