"""A table may lose rank, but no more accuracy than it is allowed."""

from itertools import pairwise

import numpy as np
import pytest
from numpy.polynomial.chebyshev import chebgrid3d

from rmtsym.core.quadrature.tables import Table


@pytest.mark.parametrize("tolerance", [1e-4, 1e-9])
@pytest.mark.parametrize("shape", [(20, 14, 9), (1, 14, 9)])
def test_dropping_singular_triples_keeps_to_the_tolerance(shape, tolerance):
    c = np.random.default_rng(0).standard_normal(shape) * 0.2 ** np.indices(shape).sum(axis=0)
    U, V, ends = Table((), c).of_low_rank(tolerance)
    kept = np.stack([U[:, i:j] @ V[:, i:j].T for i, j in pairwise(ends)], axis=-1)
    x = np.cos(np.linspace(0, np.pi, 61))
    assert np.abs(chebgrid3d(x, x, x, c - kept)).max() <= tolerance
    assert shape[0] == 1 or ends[-1] < 14 * 9
