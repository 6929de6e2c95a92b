"""The cubic equation of an inner-product kernel (Cheng and Singer 2013), and what follows from it."""

from _publish import check, figure, publish, stated

import rmtsym as rs

# a P1 + b P2, in orthonormal Hermite polynomials, takes every value that the pair (a1, nu) can.
general = rs.inner_product_kernel("a*t + b*(t^2 - 1)/sqrt(2)")
sign = rs.inner_product_kernel("sign", c="1/2")

publish(
    "The cubic of an inner-product kernel",
    "Take n standard Gaussian vectors in dimension p, and let p/n tend to c. For two of them, let t be "
    "their inner product over √p. The kernel matrix has the entry s(t)/√p for each such pair, and zeros on "
    "its diagonal. For a standard normal t, let s(t) have mean 0 and variance ν, and let a₁ be the mean "
    "of t s(t). The limiting law of the eigenvalues depends on s through a₁ and ν alone (Cheng and Singer "
    "2013). Its Stieltjes transform is m(z), and its density f(x).",
    "# The cubic",
    "A polynomial of degree 2 is general enough. Take s(t) = a·t + b(t² − 1)/√2, so a₁ = a and ν = a² + b².",
    general.pdf,
    "With a = 0 the law is a semicircle, and with b = 0 it is a shifted and scaled Marchenko-Pastur law.",
    "# Moments",
    "They are the coefficients of −m(z) in powers of 1/z.",
    stated(rs.Table({f"moment{k}": general.moment(k) for k in range(1, 5)})),
    "# The sign function",
    "Here ν = 1 and a₁ = √(2/π). For c = 1/2 the support is one interval, from "
    + " to ".join(f"{x:.8f}".replace("-", "−") for x in sign.support()[0])
    + ". The law is skewed, since a₁ is not 0.",
    stated(sign.moment(3)),
    figure("The law of the sign kernel for c = 1/2, over simulated eigenvalues.", check(sign)),
)
