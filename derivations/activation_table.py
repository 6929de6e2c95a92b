"""d0, d1 and d2 of the eleven classical activations (Liao 2019, Table 3.4), with erf worked in full."""

import numpy as np
from _classical import ACTIVATIONS
from _publish import figure, publish, stated

import rmtsym as rs

publish(
    "The coefficients of eleven classical activations",
    "On a Gaussian mixture in high dimension, the random-feature kernel of an activation s depends on s "
    "through three numbers: d₀ weighs the identity, d₁ the class means and d₂ the class covariances "
    "(Liao 2019, Theorem 3.7). Here τ is the mean variance of the entries of the data.",
    stated(rs.table(ACTIVATIONS, ["d0", "d1", "d2"])),
    figure(
        "The three coefficients of ReLU.",
        rs.activation("relu").table(["d0", "d1", "d2"]),
        tau=np.linspace(0.1, 4, 100),
    ),
    "# The error function in full",
    "Means are over a centred Gaussian t of variance τ. Below, a₀, a₁ and a₂ are the first coefficients "
    "of s in the orthonormal Hermite polynomials, and m₂ is its second moment.",
    rs.activation("erf").table(["d0", "d1", "d2"]),
)
