"""Cubic and three-level kernels that behave like a given one (Liao 2019, equation 3.23)."""

import numpy as np
from _publish import figure, publish, require, stated

import rmtsym as rs

design = rs.kernel_design("7/10", "1/4", "7/10")
relu = rs.kernel_design("relu")
require(not relu.three_level, "ReLU was expected to have no three-level kernel.")
kernels = rs.Table({"f": design.cubic} | {str(k): x.kernel for k, x in enumerate(design.three_level)})

publish(
    "Equivalent kernels",
    "With the scaling by √p, a centred function acts only through a₁, a₂ and its variance ν. So it may be "
    "replaced by a simpler one with the same three numbers (Liao 2019, equation 3.23). A cubic exists "
    "whenever ν ≥ a₁² + a₂². A function with three levels is cheaper to store, but does not always exist.",
    "# An example",
    design,
    figure("Three functions with the same a₁, a₂ and ν.", kernels, x=np.linspace(-2.2, 2.2, 600)),
    "# ReLU",
    "It has a cubic, but no equivalent with three levels.",
    stated(relu.cubic),
)
