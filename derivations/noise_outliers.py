"""Outliers of a kernel matrix of pure noise (Liao 2019, Remark 3.7)."""

import numpy as np
from _publish import figure, publish, require

import rmtsym as rs

law = rs.inner_product_kernel("(t^2 - 1)/sqrt(2)", c="1/4")
gaussian = rs.spike(law, "non-informative")

p, n = 400, 1600
X = np.random.default_rng(0).normal(size=(p, n))
K = ((X.T @ X) ** 2 / p - 1) / np.sqrt(2 * p)
np.fill_diagonal(K, 0)
eigenvalues, outliers = np.linalg.eigvalsh(K), [float(x) for x in gaussian.values()]
require(np.isclose(np.ptp(eigenvalues), np.ptp(outliers), rtol=0.03), f"The ends are {eigenvalues[[0, -1]]}.")

publish(
    "Outliers that carry no information",
    "Let the data have independent symmetric entries, of variance 1 and fourth moment κ, and no classes. The "
    "kernel matrix with the entries s(xᵀy/√p)/√p may still have two outliers if a₂ ≠ 0 (Fan and Montanari "
    "2019; Liao 2019, Remark 3.7). They come from the fluctuation of the squared norms, which couples to the "
    "vector of ones. Entries of ±1 have κ = 1, and give none.",
    "# Gaussian data",
    "Take the Hermite polynomial of degree 2, with c = 1/4 and κ = 3.",
    gaussian,
    f"In one matrix with n = {n}, the extreme eigenvalues are {np.ptp(eigenvalues):.2f} apart. At this size "
    "the whole spectrum is still shifted to the right.",
    figure(
        "The semicircle and its two outliers, over that matrix.",
        law,
        eigenvalues=eigenvalues,
        outliers=outliers,
    ),
)
