"""The samplers have the moments and symmetries of their definitions."""

import numpy as np
import pytest

from rmtsym.reference.ensembles import KINDS, entries, haar, regular_graph, wigner


@pytest.mark.parametrize(("kind", "fourth"), [("gaussian", 3), ("rademacher", 1), ("student", 4)])
def test_entries_are_standardised(kind, fourth):
    Z = entries(np.random.default_rng(0), (400, 1000), kind)
    for power, moment in [(1, 0), (2, 1), (4, fourth)]:
        assert abs((Z**power).mean() - moment) <= 4 * (Z**power).std() / Z.size**0.5


@pytest.mark.parametrize("kind", KINDS)
def test_wigner_matrices_fill_the_semicircle(kind):
    W = wigner(np.random.default_rng(1), 400, kind)
    assert (W == W.T).all()
    x = np.linalg.eigvalsh(W)
    assert [(x**2).mean(), (x**4).mean(), x[0], x[-1]] == pytest.approx([1, 2, -2, 2], rel=0.04)


def test_haar_matrices_are_orthogonal_with_no_preferred_sign():
    rng = np.random.default_rng(2)
    U = np.array([haar(rng, 4) for _ in range(1000)])
    assert np.allclose(U @ U.transpose(0, 2, 1), np.eye(4))
    assert abs(U.mean(axis=0)).max() < 4 * 0.5 / 1000**0.5


def test_regular_graphs_have_the_moments_of_the_tree():
    A = regular_graph(np.random.default_rng(3), 600, 3)
    assert (A == A.T).all() and (A.sum(axis=0) == 3).all() and not A.diagonal().any()
    x = np.linalg.eigvalsh(A)
    assert [(x**k).mean() for k in (2, 4, 6)] == pytest.approx([3, 15, 87], rel=0.05)


def test_refusals():
    with pytest.raises(ValueError, match="cauchy"):
        entries(np.random.default_rng(), 3, "cauchy")
    with pytest.raises(ValueError, match="even"):
        regular_graph(np.random.default_rng(), 5, 3)
