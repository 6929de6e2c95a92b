"""The limiting spectrum of a sample covariance matrix, for any population, in float64.

With u = -1/m~, the equation of Silverstein and Bai (1995) is z = x(u) for a rational function x.

- `spectrum` checks the population, and `sums` adds over it;
- `inverse` is the map x(u);
- `edges` finds its critical points, and `branch` inverts it, with `bracket` as the safeguard;
- `law` reads the density, the CDF and m(z) off u.
"""

from rmtsym.laws.population.law import SampleCovariance

__all__ = ["SampleCovariance"]
