"""The best test between two known Gaussians, and the rates at which it is not trivial (Liao 2019, §1.1)."""

import numpy as np
from _publish import check, figure, publish

import rmtsym as rs

rates = rs.growth_rates()

publish(
    "The Neyman-Pearson test",
    "No classifier beats the likelihood ratio test that knows the two laws (Neyman and Pearson 1933). Let "
    "these be N(μ₁, C₁) and N(μ₂, C₂), where the covariances and their inverses have bounded norms. The "
    "statistic is a quadratic form in a Gaussian vector, so its moments are exact (Liao 2019, equations 1.4 "
    "to 1.6).",
    "# The error",
    rs.neyman_pearson(),
    "# Growth rates",
    "A problem is of interest in high dimension only if this error tends neither to 0 nor to 1/2.",
    rs.fragment(rates, steps=True),
    figure(
        "The limiting error for ‖μ₁ − μ₂‖ = 1 and a = ε/√p. Points are simulated, with two standard errors.",
        rates,
        epsilon=np.linspace(0, 6, 100),
        report=check(rates, snr=1, epsilon=[0.5, 1.5, 3, 5]),
    ),
)
