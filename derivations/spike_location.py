"""Where a spike puts its eigenvalue (Liao 2019, Theorem 2.6), and the strength behind an observed one."""

import numpy as np
from _publish import figure, publish, stated

import rmtsym as rs

spike = rs.spike(rs.marchenko_pastur(), "multiplicative")
X = np.random.default_rng(0).normal(size=(400, 800))
X[:2] *= np.sqrt([[1 + 2], [1 + 4]])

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
    stated(spike.threshold),
    "# From an observed eigenvalue to its strength",
    "Of the two strengths that solve the equation for ρ, only the larger is above the threshold.",
    stated(spike.strength),
    figure(
        "One sample covariance with p = 400 and n = 800, and spikes of strength 2 and 4.",
        spike.subs(c="1/2"),
        ell=[2, 4],
        eigenvalues=np.linalg.eigvalsh(X @ X.T / 800),
    ),
)
