"""Gaussian means that have no closed form, to any precision."""

from rmtsym.core.quadrature.grids import integrate
from rmtsym.core.quadrature.integrable import critical_variance

__all__ = ["critical_variance", "integrate"]
