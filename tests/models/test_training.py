"""The check by training can fail, and its figures and documents hold together."""

from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
import pytest
import sympy as sp

import rmtsym as rs
from rmtsym.models.results import Predictions
from rmtsym.models.ridge import Ridge

MEAN = np.full(60, 0.2)


@pytest.mark.parametrize(("factor", "status"), [(1, "passed"), (1.03, "failed"), (0.5, "failed")])
def test_a_wrong_variance_fails(factor, status) -> None:
    class Wrong(Ridge):
        def derive(self):
            found = super().derive()
            return found | {
                "variance": replace(found["variance"], body=sp.Rational(str(factor)) * found["variance"].body)
            }

    setting = rs.ridge(c=0.5, lam=0.5, signal=1, noise=1).setting
    table = Predictions.of(replace(setting, model=Wrong(setting.model.mixture, False)))
    assert table.variance.verify().status == status


def test_an_entry_that_nothing_measures_is_not_passed() -> None:
    model = rs.random_feature_ridge("relu", np.eye(30), np.ones(30), features=20, lam=1)
    assert model.delta.verify().status == "inconclusive"


def test_a_sweep_is_drawn_as_lines_with_error_bars() -> None:
    report = rs.erm("square", MEAN, 1, n=150).verify(lam=[0.1, 10])
    ax = rs.plot(report)
    assert [line.get_label() for line in ax.get_legend_handles_labels()[0]] == ["test error", "train error"]
    assert len(ax.containers) == 2
    assert ax.get_xscale() == "log"
    plt.close(ax.figure)


def test_every_model_compiles_with_its_steps(pdflatex) -> None:
    X = np.random.default_rng(0).normal(size=(20, 5))
    models = [
        rs.neyman_pearson(),
        rs.growth_rates(),
        rs.lssvm("exp(-t/2)"),
        rs.ridge(covariance=[1, 2], test_covariance=[2, 1], coefficients=[1, 1]),
        rs.random_feature_ridge("relu", X, X[:, 0], X, X[:, 1]),
        rs.erm("hinge"),
        rs.kernel_clustering("erf"),
    ]
    pdflatex(rs.document("Models", *models).latex())


def test_tuning_finds_the_bayes_penalty_and_says_when_it_hits_a_bound() -> None:
    model = rs.ridge(c=2, signal=5, noise=1, covariance=[1, 2, 9])
    assert rs.tune(model).values == pytest.approx({"lam": 0.4}, 1e-5)
    assert rs.tune(model, lam=(1, 2)).at_bound == ("lam",)
    both = rs.tune(rs.formula("(a - 1/3)^2 + (log(b) - a)^2"), a=(-2, 2), b=(0.01, 100))
    assert both.values == pytest.approx({"a": 1 / 3, "b": np.exp(1 / 3)}, abs=5e-3)
    with pytest.raises(rs.RmtsymError, match="c is free; give it a range"):
        rs.tune(rs.ridge(signal=1, noise=1))


def test_ranking_follows_what_tells_the_classes_apart() -> None:
    by_mean, by_scale = (
        rs.mixture([-MEAN, MEAN], [1, 1], [60, 60]),
        rs.mixture([0, 0], [np.ones(60), 1.5], [60, 60]),
    )
    assert list(rs.rank_activations(["abs", "relu", "erf"], by_mean)) == ["erf", "relu", "abs"]
    assert rs.rank_activations(["abs", "erf"], by_scale).best == "abs"
    X, y = by_mean.sample()
    ranking = rs.rank_activations(["cos", "max(t, 0) + a*max(-t, 0)"], X / 60**0.5, y.astype(str), a=(-1, 1))
    assert ranking[ranking.best].values["a"] < 0
