"""What the gradient flow of a deep linear network conserves (Liao 2019, Lemma 4.1 and Corollary 4.1)."""

import numpy as np
from _publish import check, figure, publish

import rmtsym as rs

example = rs.deep_linear([np.eye(3) / 2, np.eye(2, 3)], [3, 1])

publish(
    "Deep linear networks",
    "A product of matrices is fitted to a target by gradient flow on the square loss. The input is whitened "
    "and the output rotated, so that the target is diagonal. The flow conserves one matrix for each hidden "
    "layer, and these bound its rate of convergence (Liao 2019, Lemma 4.1 and Corollary 4.1).",
    "# Two hidden layers",
    "Each identity between matrices is proved by comparing words, so it holds for all widths.",
    rs.deep_linear(3, [3, 2, 1]),
    "# An example",
    "Take one hidden layer of width 3, the singular values 3 and 1, and start from W₁ = I/2 and W₂ = [I, 0].",
    rs.fragment(example),
    figure("The loss along the integrated flow, and its bound.", check(example)),
)
