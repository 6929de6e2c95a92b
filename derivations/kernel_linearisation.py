"""Kernel matrices in high dimension are linear (El Karoui 2010; Couillet and Benaych-Georges 2016)."""

from _publish import check, figure, publish

import rmtsym as rs

relu = rs.linearised_kernel("relu", kind="features")

publish(
    "Linearising a kernel matrix",
    "Take n Gaussian vectors in a dimension p of the same order. Their inner products and distances, over p, "
    "concentrate. So the kernel can be expanded about one point, and few terms matter in operator norm "
    "(El Karoui 2010; Couillet and Benaych-Georges 2016). "
    "Orders are up to logarithms. The checks simulate one example of each general formula.",
    "# Inner products, with one covariance",
    rs.linearised_kernel(kind="inner-product"),
    "# Distances, on two classes",
    "Sample i is in class a, and sample j in class b. The same counting now keeps the squared norms.",
    rs.linearised_kernel(kind="distance"),
    "# Random features",
    "Their kernel depends on the two norms and the inner product, and is expanded in all three. Once it is "
    "centred, three coefficients remain (Liao 2019, Theorem 3.7). Here they are for ReLU.",
    rs.fragment(relu),
    figure("The error of the equivalent for ReLU features, once both matrices are centred.", check(relu)),
)
