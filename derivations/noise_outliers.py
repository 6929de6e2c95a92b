"""Outliers of a kernel matrix of pure noise (Liao 2019, Remark 3.7)."""

from _publish import figure, publish, stated

import rmtsym as rs

law = rs.inner_product_kernel("(t^2 - 1)/sqrt(2)", c="1/4")
gaussian = rs.spike(law, "non-informative")

publish(
    "Outliers that carry no information",
    "Let the data have independent symmetric entries, of variance 1 and fourth moment κ, and no classes. The "
    "kernel matrix with the entries s(xᵀy/√p)/√p may still have two outliers if a₂ ≠ 0 (Fan and Montanari "
    "2019; Liao 2019, Remark 3.7). They come from the fluctuation of the squared norms, which couples to the "
    "vector of ones. Entries of ±1 have κ = 1, and give none.",
    "# Gaussian data",
    "Take the Hermite polynomial of degree 2, with c = 1/4 and κ = 3.",
    gaussian.upper,
    stated(gaussian.lower),
    figure("The semicircle, and its two outliers.", law, outliers=[float(x) for x in gaussian.values()]),
)
