"""The kernel f(xᵀy/√p)/√p on Gaussian classes is a spiked matrix (Liao 2019, Theorem 3.4)."""

from _publish import check, figure, publish, stated

import rmtsym as rs

even = rs.linearised_kernel("abs", kind="scaled")

publish(
    "The spiked model of a kernel matrix",
    "Over √p, the inner product of two samples does not concentrate, so all of f matters. The classes add a "
    "matrix of low rank to the kernel of pure noise. The means enter through the Hermite coefficient a₁ of "
    "f, and the covariances through a₂ (Liao 2019, Theorem 3.4). "
    "Sample i is in class a, and sample j in class b.",
    "# Any function",
    rs.linearised_kernel(kind="scaled"),
    "# The error function and the absolute value",
    "An odd function sees only the means, and an even one only the covariances.",
    stated(rs.linearised_kernel("erf", kind="scaled")),
    rs.fragment(even),
    figure("The error of the spiked model for the absolute value.", check(even)),
)
