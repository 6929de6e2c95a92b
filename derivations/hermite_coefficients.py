"""The Hermite expansion of a function of a Gaussian (Liao and Mahoney 2025, Theorem 3.10)."""

from _publish import figure, publish, stated

import rmtsym as rs

publish(
    "Hermite coefficients",
    "Let ξ be standard normal and t = ξ√τ, and let s(t) have a finite second moment m₂. The Hermite "
    "polynomials, scaled to be orthonormal, begin with 1, ξ and (ξ² − 1)/√2. The coefficient aₖ is the mean "
    "of s(t) times the one of degree k, and the squares of all the coefficients add up to m₂ (Liao and "
    "Mahoney 2025, Theorem 3.10). The remainder after degree k is Rₖ.",
    "# ReLU",
    rs.hermite_expansion("relu", 2, tau=1),
    figure("ReLU and partial sums of its expansion.", rs.activation("relu")),
    "# The sign function",
    "An odd function has no coefficient of even degree.",
    stated(rs.hermite_expansion("sign", 3, tau=1)),
)
