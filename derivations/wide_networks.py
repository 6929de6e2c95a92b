"""The kernels of an infinitely wide network, and its edge of chaos."""

import numpy as np
from _publish import figure, publish, stated

import rmtsym as rs

net = rs.network("relu", depth=2, weight_variance=2, bias_variance=0)
edge = rs.edge_of_chaos("erf")

publish(
    "Infinitely wide networks",
    "Take a fully connected network with independent Gaussian weights and biases, and let its hidden layers "
    "grow wide. Its output is then a Gaussian process with a kernel K (Lee et al. 2018), and gradient "
    "descent follows the tangent kernel Θ (Jacot, Gabriel and Hongler 2018). For inputs x and y of "
    "dimension d, let q₁ = xᵀx/d, q₂ = yᵀy/d and q₁₂ = xᵀy/d. Each layer takes one Gaussian mean.",
    "# Two layers of ReLU",
    "The weights have variance 2 over the width, and there are no biases.",
    net.ntk,
    figure("The two kernels for q₁ = q₂ = 1.", rs.Table({"nngp": net.nngp, "ntk": net.ntk})),
    "# The edge of chaos",
    "With depth, the variance of a unit settles at a fixed point q. Nearby inputs neither merge nor part if "
    "the variance w of the weights is the reciprocal of the mean square slope there (Poole et al. 2016).",
    stated(edge.weight_variance),
    figure("The edge of chaos of erf.", edge.weight_variance, bias_variance=np.linspace(1e-4, 1, 80)),
)
