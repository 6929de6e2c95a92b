"""What the gradient flow of a deep linear network conserves (Liao 2019, Lemma 4.1 and Corollary 4.1)."""

import numpy as np
from _publish import WithoutSteps, publish

import rmtsym as rs

publish(
    "Deep linear networks",
    "# Two hidden layers",
    "Each identity between matrices is proved by comparing words, so it holds for all widths.",
    rs.deep_linear(3, [3, 2, 1]),
    "# An example",
    "Take one hidden layer of width 3, the singular values 3 and 1, and start from W₁ = I/2 and W₂ = [I, 0].",
    WithoutSteps(rs.deep_linear([np.eye(3) / 2, np.eye(2, 3)], [3, 1])),
)
