"""Figures of laws and spikes show the textbook curves."""

import numpy as np
import pytest
from matplotlib.figure import Figure

import rmtsym as rs


@pytest.fixture
def ax():
    return Figure().subplots()


def line(ax, label):
    """The data under a label, on either scale."""
    lines = (x for axes in ax.figure.axes for x in axes.lines if x.get_label().startswith(label))
    return next(np.array(x.get_data(), dtype=float) for x in lines if len(x.get_xdata()))


def area(ax):
    heights, cuts, _ = ax.patches[0].get_data()
    return heights @ np.diff(cuts)


def test_a_density_runs_from_edge_to_edge(ax):
    assert rs.plot(rs.semicircle(), ax) is ax
    x, y = line(ax, "density")
    assert (x[0], x[-1]) == (-2, 2)
    np.testing.assert_allclose(y, np.sqrt(4 - x * x) / (2 * np.pi), atol=1e-9)


def test_a_hard_edge_leaves_the_frame_without_flattening_the_rest(ax):
    rs.plot(rs.marchenko_pastur(), ax, c=1)
    _, y = line(ax, "density")
    assert y[0] > ax.get_ylim()[1]
    assert 0.5 < ax.get_ylim()[1] < 4


def test_each_interval_has_a_curve_with_its_own_mass(ax):
    rs.plot(rs.sample_covariance([1, 3, 7], c=0.1), ax)
    masses = [np.trapezoid(curve.get_ydata(), curve.get_xdata()) for curve in ax.lines]
    np.testing.assert_allclose(masses, [1 / 3] * 3, rtol=1e-4)


def test_eigenvalues_on_an_atom_are_counted_beside_it(ax):
    X = np.random.default_rng(0).normal(size=(200, 50))
    rs.plot(rs.marchenko_pastur(4), ax, eigenvalues=np.linalg.eigvalsh(X @ X.T / 50))
    np.testing.assert_allclose(line(ax, "atom"), [[0], [0.75]])
    np.testing.assert_allclose(line(ax, "share"), [[0], [0.75]])
    assert area(ax) == pytest.approx(0.25)
    assert [text.get_text() for text in ax.figure.axes[1].texts] == ["0.75"]


def test_eigenvalues_far_from_the_law_are_all_kept(ax):
    rs.plot(rs.semicircle(), ax, eigenvalues=[-9, 0, 1, 50])
    assert area(ax) == pytest.approx(1)
    assert line(ax, "isolated")[0].tolist() == [-9, 50]


def test_a_report_is_drawn_without_sampling(ax, monkeypatch):
    report = rs.semicircle().verify()
    monkeypatch.delattr(np.random, "default_rng")
    rs.plot(report, ax)
    assert "passed" in ax.get_title()
    assert area(ax) == pytest.approx(1)


def test_a_spike_is_drawn_on_both_sides_of_its_threshold(ax):
    rs.plot(rs.spike(rs.marchenko_pastur(), "multiplicative"), ax, c=0.25)
    (ell, rho), (_, alignment) = line(ax, "location"), line(ax, "alignment")
    assert ell.min() < 0.5 < ell.max()
    ell = np.maximum(ell, 0.5)  # Liao (2019), Theorems 2.6 and 2.7
    np.testing.assert_allclose(rho, (1 + ell) * (ell + 0.25) / ell)
    np.testing.assert_allclose(alignment, (ell**2 - 0.25) / (ell * (ell + 0.25)), atol=1e-9)
    np.testing.assert_allclose(line(ax, "threshold")[0], 0.5)


@pytest.mark.parametrize("alone", [True, False])
def test_a_spikes_report_gives_points_with_bars_that_reach_the_theory(alone, ax):
    spike = rs.spike(rs.semicircle())
    rs.plot(spike.verify(), ax) if alone else rs.plot(spike, ax, report=spike.verify())
    _, _, (bars,) = ax.containers[0]
    assert bars.get_segments()
    for (ell, low), (_, high) in bars.get_segments():
        assert low < ell + 1 / ell < high


def test_strengths_give_the_spectrum_with_its_outliers(ax):
    rs.plot(rs.spike(rs.marchenko_pastur(), "multiplicative").subs(c=0.5), ax, ell=[0.1, 2])
    np.testing.assert_allclose(line(ax, "predicted")[0], 3.75)


@pytest.mark.parametrize(
    ("c", "options", "part"),
    [
        (None, {}, "pass c"),
        (1, {"eigenvalues": np.eye(3)}, "eigvalsh"),
        (1, {"eigenvalues": []}, "shape"),
        (1, {"eigenvalues": [1, np.nan]}, "nan"),
    ],
)
def test_what_cannot_be_drawn_is_refused(c, options, part, ax):
    with pytest.raises(rs.RmtsymError, match=part):
        rs.plot(rs.marchenko_pastur(c), ax, **options)
