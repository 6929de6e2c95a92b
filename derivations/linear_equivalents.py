"""Linear vectors that stand in for nonlinear ones (Liao and Mahoney 2025, Propositions 3.18 and 3.19)."""

import numpy as np
from _publish import figure, publish

import rmtsym as rs

smooth = rs.linear_equivalent("exp", "lln")

publish(
    "Linear equivalents",
    "Let X have independent N(0, 1/n) entries, and let y and a be fixed unit vectors. A function is applied "
    "to each entry of a vector made from Xy. We ask for a linear vector that gives the same scalar "
    "observations in the limit (Liao and Mahoney 2025, Propositions 3.18 and 3.19).",
    "# Small entries",
    "The entries of Xy tend to 0, so a smooth function may be replaced by its tangent there.",
    smooth,
    figure(
        "The mean error of the tangent to the exponential, for p = 100 and a = 1/√p in every entry.",
        smooth.error,
        n=np.arange(20, 400),
        p=100,
        a_sum=10,
    ),
    "# Entries of order 1",
    "The entries of √n Xy are standard normal. Each observation now picks out one Hermite coefficient, and "
    "fresh noise makes up the norm.",
    rs.linear_equivalent("relu"),
)
