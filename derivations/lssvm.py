"""The errors of a least-squares support vector machine (Liao 2019, Theorems 3.1 and 3.2)."""

import numpy as np
from _publish import check, figure, publish

import rmtsym as rs

p = 128
example = rs.lssvm("exp(-t/2)", 2 * np.eye(2, p), [1, "1 + a"], [64, 64], lam=1)

publish(
    "The least-squares support vector machine",
    "The machine of Suykens and Vandewalle (1999) fits the labels y by solving (K + (n/λ)I)α = y − b, where "
    "the entries of α add up to 0. Its decision function g(x) is b plus the sum of αᵢf(‖x − xᵢ‖²/p). Let "
    "the classes be N(μ₁, C₁) and N(μ₂, C₂), with n₁ and n₂ samples, and let the threshold be c₂ − c₁. The "
    "kernel matrix can be linearised, so only f′(τ) and f″(τ) matter (Liao and Couillet 2019; Liao 2019, "
    "Theorems 3.1 and 3.2).",
    "On class a, g has the mean Gₐ and the variance Vₐ, and the error is Eₐ. The overall error is E. It is "
    "least at the threshold θ_opt, where it is E_opt.",
    rs.fragment(rs.lssvm(), steps=True),
    figure(
        "The Gaussian kernel exp(−t/2), for n = p = 128, ‖d‖² = 8, C₁ = I and C₂ = (1 + a)I. Points are "
        "trained machines, with two standard errors.",
        example,
        report=check(example, a=[0, 0.1, 0.2]),
    ),
)
