"""Residues and integrals round circles.

`singularities` finds where a function may be singular, `series` expands it there, and `derive` adds up the
residues. What has no closed form stays in the result as a node of `computed`.
"""

from rmtsym.laws.contours.derive import contour_integral, residue
from rmtsym.laws.contours.rational import rational_residue_sum
from rmtsym.laws.contours.series import residue_at

__all__ = ["contour_integral", "rational_residue_sum", "residue", "residue_at"]
