"""A linear classifier trained with any convex loss (Liao 2019, Theorem 3.8)."""

import numpy as np
from _publish import check, figure, publish, stated

import rmtsym as rs

example = rs.erm("logistic", 2 * np.eye(100)[0], 1, n=200)

publish(
    "Classification with a convex loss",
    "The minimiser of a convex loss has no formula. But with one sample left out, its margin r on that "
    "sample is Gaussian, and putting the sample back moves the margin to prox(r). This closes a system of "
    "scalar equations (El Karoui et al. 2013; Mai, Liao and Couillet 2019; Liao 2019, Theorem 3.8).",
    "# The logistic loss",
    "The weights are Gaussian in the limit, with the mean and the covariance Σ that follow the two errors.",
    rs.fragment(rs.erm("logistic"), steps=True),
    figure(
        "The logistic loss, for p = 100, n = 200, ‖μ‖ = 2 and C = I. Points are trained models, with two "
        "standard errors.",
        example,
        report=check(example, lam=[0.03, 0.1, 0.3, 1, 3, 10]),
    ),
    "# Proximal maps in closed form",
    "The loss enters the system only through prox(r), the x that minimises (x − r)²/2 + κL(x). The hinge has "
    "such a map, though its kink puts it outside the theorem.",
    rs.proximal_map("square"),
    stated(rs.proximal_map("hinge")),
)
