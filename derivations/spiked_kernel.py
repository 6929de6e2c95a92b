"""The kernel f(xᵀy/√p)/√p on Gaussian classes is a spiked matrix (Liao 2019, Theorem 3.4)."""

from _publish import WithoutSteps, publish

import rmtsym as rs

publish(
    "The spiked model of a kernel matrix",
    "Over √p, the inner product of two samples does not concentrate, so all of f matters. The classes add a "
    "matrix of low rank to the kernel of pure noise. The means enter through the Hermite coefficient a₁ of "
    "f, and the covariances through a₂. Sample i is in class a, and sample j in class b.",
    "# Any function",
    rs.linearised_kernel(kind="scaled"),
    "# The error function and the absolute value",
    "An odd function sees only the means, and an even one only the covariances.",
    WithoutSteps(rs.linearised_kernel("erf", kind="scaled")),
    WithoutSteps(rs.linearised_kernel("abs", kind="scaled")),
)
