"""The risk of ridge regression, and its double descent."""

import numpy as np
from _publish import check, derived, figure, publish

import rmtsym as rs

example = rs.ridge(lam="1/50", signal=2, noise=1)
bias = rs.equivalent("""
    X = gaussian(p, n, covariance=C); beta = vector(p); Q = inv(X X'/n + lam I)
    lam^2 beta' Q T Q beta
""")

publish(
    "Ridge regression",
    "The excess risk of ridge regression is a bias plus a variance. Each is quadratic in the resolvent Q of "
    "the sample covariance, so it has a deterministic limit (Dobriban and Wager 2018; Hastie, Montanari, "
    "Rosset and Tibshirani 2022).",
    "# Isotropic data",
    rs.fragment(rs.ridge(), steps=True),
    figure(
        "Double descent, for λ = 1/50, ‖β‖² = 2 and σ² = 1. Points are trained models, with two "
        "standard errors.",
        example,
        c=np.linspace(0.15, 4, 200),
        report=check(example.risk, c=[0.5, 1.5, 3]),
    ),
    "# Any covariance",
    "Let the training data have covariance C, and the test data covariance T, both of bounded norm. For a "
    "given β the bias is λ²βᵀQTQβ. Its limit is not found by putting the equivalent of Q in twice: there is "
    "a second term.",
    derived(bias, lam=1, p=100, n=200),
)
