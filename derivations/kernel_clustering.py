"""The error of spectral clustering by a kernel matrix."""

import numpy as np
from _publish import check, figure, publish

import rmtsym as rs

model = rs.kernel_clustering("sign")
example = model.subs(c="1/2")

publish(
    "Spectral clustering",
    "For two classes with opposite means, the spiked model of the last section has one informative "
    "direction. Its outlier and alignment follow from the cubic, as for any additive spike. If the entries "
    "of the eigenvector are Gaussian within each class, the alignment also gives the error of clustering by "
    "their signs (Liao, Couillet and Mahoney 2021). Here the function is the sign.",
    rs.fragment(model, steps=True),
    figure(
        "The error of clustering for c = 1/2. Points are simulated, with two standard errors.",
        example.error,
        snr=np.linspace(0.25, 7, 200),
        report=check(example, snr=[3, 6]),
    ),
)
