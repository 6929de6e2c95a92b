"""Taylor or Hermite: two ways to linearise (Liao and Mahoney 2025, Propositions 3.6 and 3.12)."""

from _publish import figure, publish, stated

import rmtsym as rs

mean = rs.regime("sqrt(n) (x.x - 1)", "cos(a*t)").mean

publish(
    "Linearising a function of one random number",
    "Let x ~ N(0, I/n) have length n, and let y be a fixed unit vector. Both ‖x‖² − 1 and xᵀy are of the "
    "order of 1/√n. What becomes of a function of them depends on whether they are scaled up first (Liao and "
    "Mahoney 2025, Propositions 3.6 and 3.12).",
    "# An argument that concentrates",
    "A smooth function may be replaced by its Taylor polynomial.",
    rs.taylor("exp", "x.x").expansion,
    "The linear term carries the fluctuation, which is Gaussian in the limit. Its variance is 2φ′(1)² for "
    "√n φ(‖x‖²), and φ′(0)² for √n φ(xᵀy). For example:",
    rs.delta_method("t^3", "x.x").variance,
    stated(rs.delta_method("exp(2*t)", "x.y").variance),
    "# An argument that stays random",
    "Once it is multiplied by √n, the argument has a Gaussian limit, and every value of the function "
    "matters. That limit has variance 1 for xᵀy, but variance 2 for ‖x‖² − 1.",
    mean,
    figure("The limit of the mean of cos(a√n(‖x‖² − 1)).", mean, n=1000),
)
