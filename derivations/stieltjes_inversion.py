"""From a Stieltjes transform back to its law (Liao 2019, Theorem 2.1)."""

import numpy as np
from _publish import check, figure, publish, require

import rmtsym as rs

law = rs.law("2 z m^2 + (1 + z) m + 1")
z = 1e-9j
mass = (-z * law.stieltjes(z)).real
require(np.allclose(law.atoms(), [(0, mass)]), f"The atoms {law.atoms()} do not have the mass {mass}.")

for claim in (
    "Im(1/(t - x - i y))/pi = y/(pi ((t - x)^2 + y^2))",
    r"\int_{-\infty}^{\infty} \frac{y}{\pi (x^2 + y^2)} dx = 1",
):
    require(rs.check(claim, assume="y > 0"), f"The checker does not accept {claim}.")

publish(
    "Stieltjes inversion",
    "A probability law on the real line is determined by its transform (Stieltjes 1894; Liao 2019, Theorem "
    "2.1). As y falls to 0, Im m(x + iy)/π tends to the density at x, where that is continuous, and "
    "−iy·m(x + iy) tends to the mass of the atom at x.",
    "# Why",
    "A unit mass at t adds y/(π((t − x)² + y²)) to the first expression. This Cauchy density has mass 1, "
    "and it concentrates at t as y falls. The same mass adds −iy/(t − x − iy) to the second. "
    "This is 1 at t = x, and tends to 0 elsewhere.",
    "# An example",
    "Let m solve 2zm² + (1 + z)m + 1 = 0, which is the Marchenko-Pastur equation for c = 2.",
    law.pdf,
    f"At x = 0 and y = 10⁻⁹, the second expression is {mass:.6f}. So half of the mass is an atom at 0.",
    figure(
        "The recovered density and atom, and the eigenvalues of sample covariances with p = 2n.",
        law,
        eigenvalues=check(rs.marchenko_pastur(2)).eigenvalues,
    ),
)
