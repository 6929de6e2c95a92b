"""How close a spike's eigenvector is to its direction (Liao 2019, Theorem 2.7), by a residue."""

from _publish import check, figure, publish

import rmtsym as rs

noise = rs.marchenko_pastur()
example = rs.spike(noise.subs(c="1/2"), "multiplicative")

publish(
    "The alignment of a spike's eigenvector",
    "Take n samples in dimension p with covariance I + ℓuuᵀ, where u is a unit vector, and let p/n tend "
    "to c. Without the spike their sample covariance is M, whose limiting law has the Stieltjes transform "
    "m(z). The alignment, written A, is the limit of the squared inner product of u with the top unit "
    "eigenvector. The result is due to Paul (2007).",
    "Below, G(z) is the limit of uᵀQu, where Q is the resolvent of the spiked matrix.",
    rs.spike(noise, "multiplicative").alignment,
    figure("Location and alignment for c = 1/2.", example, report=check(example)),
)
