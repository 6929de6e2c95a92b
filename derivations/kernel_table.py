"""The kernels of the eleven classical activations (Liao 2019, Table 3.3), with ReLU worked in full."""

import numpy as np
from _classical import ACTIVATIONS
from _publish import figure, publish, stated

import rmtsym as rs

kernels = rs.Table({name: rs.Table({"K": rs.activation(s).kernel}) for name, s in ACTIVATIONS.items()})

publish(
    "The kernels of eleven classical activations",
    "Let u and v be the inner products of two fixed vectors with one standard Gaussian vector. They are "
    "centred Gaussians, with variances q₁ and q₂ and covariance q₁₂. The kernel K of an activation s is "
    "the mean of s(u)s(v).",
    stated(kernels),
    figure(
        "Four of the kernels, for q₁ = q₂ = 1.",
        rs.Table({x: kernels[x] for x in ("ReLU", "abs", "sign", "erf")}),
        q1=1,
        q2=1,
        q12=np.linspace(-1, 1, 201),
    ),
    "# The kernel of ReLU in full",
    "The result is due to Cho and Saul (2009).",
    rs.activation("relu").kernel,
)
