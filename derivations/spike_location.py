"""Where a spike puts its eigenvalue (Liao 2019, Theorem 2.6), and the strength behind an observed one."""

from _publish import WithoutSteps, publish

import rmtsym as rs

spike = rs.spike(rs.marchenko_pastur(), "multiplicative")
wigner = rs.spike(rs.semicircle(), "additive")

publish(
    "The location of a spike",
    "Take n samples in dimension p with covariance I + ℓuuᵀ, where u is a unit vector, and let p/n tend "
    "to c. Without the spike their sample covariance is M, whose limiting law has the Stieltjes transform "
    "m(z). The largest eigenvalue tends to ρ. It leaves the rest of the spectrum once ℓ passes a threshold "
    "(Baik, Ben Arous and Péché 2005; Baik and Silverstein 2006).",
    "# The location",
    "Below, G(z) is the limit of uᵀQu, where Q is the resolvent of the spiked matrix.",
    spike.location,
    "# The threshold",
    "The outlier is lost where the first case of ρ stops falling as ℓ falls. There ρ is the top edge.",
    WithoutSteps(spike.threshold),
    "# From an observed eigenvalue to its strength",
    "Of the two strengths that solve the equation for ρ, only the larger is above the threshold.",
    WithoutSteps(spike.strength),
    "# A Wigner matrix",
    "The same steps apply to an additive spike (Benaych-Georges and Nadakuditi 2011).",
    WithoutSteps(rs.Table({"threshold": wigner.threshold, "location": wigner.location})),
)
