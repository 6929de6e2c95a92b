"""Check values are for the setting of Liao (2019), Figure 4.1. The others come from quadrature typed here."""

import pickle
from dataclasses import replace
from typing import Any

import numpy as np
import pytest
import sympy as sp
from mpmath import mp

import rmtsym as rs
from rmtsym.models.gradient_flow import RATE, GradientFlow
from rmtsym.models.results import Predictions

KEYS = ("E", "V", "E_star", "V_star")


def by_contour(s: float, c: float, variance: float, u: float) -> list[float]:
    """The trapezoid rule on a circle round 0 and the outlier."""
    half = (1 + c + s + c / s) / 2
    offset = (half + 0.5) * np.exp(2j * np.pi * (np.arange(4000) + 0.5) / 4000)
    z = half + offset
    m = (1 - c - z + np.sqrt(z - (1 - c**0.5) ** 2) * np.sqrt(z - (1 + c**0.5) ** 2)) / (2 * c * z)
    f, delta = np.exp(-u * z), (s + c) * m + 1
    h = (1 - f) / z
    square = h * h / delta - variance * f * f * m
    return [np.mean(g * offset).real for g in (-h * s * m / delta, square, h / delta, z * square)]


def by_angle(s: Any, c: Any, variance: Any, u: Any) -> tuple[Any, Any]:
    """The test and training errors from the real forms, with x = 1 + c - 2 sqrt(c) cos(theta)."""
    s, c, variance, u = map(mp.mpf, (s, c, variance, u))
    r, place = mp.sqrt(c), 1 + c + s + c / s
    cuts = [0, *(mp.pi / 10**k for k in range(7, 0, -1)), mp.pi / 2, 3, mp.pi]

    def bulk(g: Any, pole: Any) -> Any:
        def integrand(a: Any) -> Any:
            x = (1 - r) ** 2 + 4 * r * mp.sin(a / 2) ** 2
            return g(x) * 2 * c * mp.sin(a) ** 2 / (mp.pi * pole(x, a))

        return mp.quad(integrand, cuts)

    def M(g: Any) -> Any:
        gap = (s - r) ** 2 / s
        return bulk(g, lambda x, a: gap + 4 * r * mp.cos(a / 2) ** 2) + max(s * s - c, 0) / s * g(place)

    def nu(g: Any) -> Any:
        return bulk(g, lambda x, a: c * x) + max(1 - 1 / c, 0) * g(0)

    def h(x: Any) -> Any:
        return -mp.expm1(-u * x) / x

    k, E = (s + c) / s, M(h)
    V = k * M(lambda x: h(x) ** 2) + variance * nu(lambda x: mp.exp(-2 * u * x))
    square = k * M(lambda x: x * h(x) ** 2) + variance * nu(lambda x: x * mp.exp(-2 * u * x))
    return mp.ncdf(-E / mp.sqrt(V)), mp.ncdf(-k * E / mp.sqrt(square - (k * E) ** 2))


def test_the_check_values() -> None:
    model = rs.gradient_flow(snr=4, c=0.5, init_variance=0.1, rate=0.01, t=100)
    found = [float(model[key]) for key in (*KEYS, "test_error", "train_error")]
    assert found == pytest.approx([0.751674, 0.204898, 0.845634, 0.832420, 0.048399, 0.006778], abs=6e-7)
    assert float(model.best_time) == pytest.approx(96.9, abs=0.05)
    assert float(model.final_test_error) == pytest.approx(0.091211, abs=6e-7)
    assert float(model.final_train_error) == pytest.approx(0.001350, abs=6e-7)


@pytest.mark.parametrize(("s", "c"), [(4, 0.5), (0.4, 0.5), (4, 2), (0.8, 2), (2, 1), (0.5, 0.25), (1, 1)])
def test_the_real_forms_equal_the_contour_integrals(s: float, c: float) -> None:
    model = rs.gradient_flow(s, c, 0.3, 0.5)
    assert [model[key](t=3) for key in KEYS] == pytest.approx(by_contour(s, c, 0.3, 1.5), rel=1e-11)


@pytest.mark.parametrize(
    "point",
    [
        (4, 0.5, 0, 1e-9),
        (4, 1, 0.1, 1e5),
        (4, 1 - 2**-30, 0.1, 1e4),
        (0.5 + 2**-30, 0.25, 0.1, 2),
        (4, 2, 0.5, 7),
        (1e-8, 3, 1, 1),
        (300, 0.5, 0.1, 0.5),
    ],
)
def test_the_errors_keep_their_digits_at_the_extremes(point: tuple[float, ...]) -> None:
    with mp.workdps(25):
        expected = list(map(float, by_angle(*point)))
    model = rs.gradient_flow(*point[:3], 1, point[3])
    assert [float(model.test_error), float(model.train_error)] == pytest.approx(expected, rel=1e-10, abs=0)


def test_thirty_digits() -> None:
    model = rs.gradient_flow(4, 2, 0.5, 1)
    with mp.workdps(40):
        for f, expected in zip((model.test_error, model.train_error), by_angle(4, 2, 0.5, 3), strict=True):
            assert abs(f.evalf(30, t=3) / expected - 1) < 1e-29


@pytest.mark.parametrize("c", [0.5, 2])
def test_a_curve_runs_from_chance_to_the_limit_in_floats(c: float, monkeypatch: pytest.MonkeyPatch) -> None:
    model = rs.gradient_flow(4, c, 0.5, 1)
    monkeypatch.delattr("rmtsym.core.evaluate.arrays._recompute")
    t = np.r_[0, np.logspace(-9, 0, 10), np.logspace(3, 12, 10)]
    for key in ("test_error", "train_error"):
        curve = model[key](t=t)
        assert curve[0] == 0.5
        assert curve[-10:] == pytest.approx(float(model[f"final_{key}"]), rel=1e-10, abs=0)


def test_the_start_survives_above_interpolation() -> None:
    final = rs.gradient_flow(snr=4).final_test_error
    assert final(c=2, init_variance=[0.5, 0]) == pytest.approx([0.191367, 0.1241], abs=1e-5)
    assert final(c=1, init_variance=0.5) == 0.5


def test_from_zero_weights_the_first_instant_is_best() -> None:
    model, bound = rs.gradient_flow(4, 0.5, 0, 1), float(mp.ncdf(-4 / 4.5**0.5))
    assert float(model.best_time) == 0
    assert [model.test_error(t=0), model.best_error(), model.error_bound()] == pytest.approx([bound] * 3)
    assert model.train_error(t=0) == pytest.approx(model.train_error(t=1e-9))
    assert rs.gradient_flow(1e-9, 0.5, 0, 1).V(t=1) == pytest.approx(0.16136, abs=1e-5)


def test_the_best_time_depends_on_the_start() -> None:
    model = rs.gradient_flow(4, 0.5, rate=1)
    times = model.best_time(init_variance=[0.01, 0.1, 1])
    assert times == pytest.approx([0.404, 0.969, 5.147], abs=6e-4)
    errors = model.test_error(init_variance=1, t=times[2] * np.array([0.999, 1, 1.001]))
    assert errors.argmin() == 1
    assert model.best_error(init_variance=1) == pytest.approx(errors[1], rel=1e-10)


def test_an_error_that_falls_for_ever_has_no_best_time() -> None:
    model = rs.gradient_flow(4, 4, 2, 1)
    assert np.all(np.diff(model.test_error(t=np.linspace(0, 12, 200))) < 0)
    with pytest.raises(rs.RmtsymError, match="falling for ever"):
        float(model.best_time)
    assert float(model.best_error) == pytest.approx(float(model.final_test_error))


def test_one_step_matches_the_flow_to_first_order_and_taylor_to_second() -> None:
    general = rs.gradient_flow(rate=1)
    c, variance, s, t = general.V.symbols
    assert sp.expand(general.one_step_E.expr - s * t) == 0
    assert sp.expand(general.one_step_V.expr - (s + c + c * variance) * t**2 - variance * (1 - t) ** 2) == 0
    model, u = rs.gradient_flow(4, 0.5, 0.1, 1), np.array([2e-5, 4e-5])
    for key in "EV":
        for kind, ratio in (("one_step", 4), ("small_time", 8)):
            gaps = model[key](t=u) - model[f"{kind}_{key}"](t=u)
            assert gaps[1] / gaps[0] == pytest.approx(ratio, rel=0.02)
    assert model.E(t=1e-7) / model.V(t=1e-7) ** 0.5 / 1e-7 == pytest.approx(12.649, abs=1e-3)


def test_only_the_contour_forms_and_the_law_are_cited() -> None:
    model = rs.gradient_flow()
    assert [step.source is not None for step in model.E.steps] == [True, *[False] * 4, True, False]
    assert r"\oint" in rs.document("Flow", model).latex()
    assert pickle.loads(pickle.dumps(model.subs(snr=4, c=0.5))).final_train_error() < 0.00135


def test_a_mixture_gives_the_signal_and_the_ratio() -> None:
    mean = np.eye(10)[0] * 2
    mixture = rs.mixture([-mean, mean], [np.eye(10)] * 2, [10, 10])
    assert rs.gradient_flow(mixture, None, 0.1, 0.01).test_error(t=100) == pytest.approx(0.048399, abs=1e-6)


@pytest.mark.parametrize("values", [{"snr": -1}, {"c": -1}, {"init_variance": -1}, {"rate": 0}, {"t": -1}])
def test_values_outside_the_model_are_refused(values: dict[str, float]) -> None:
    with pytest.raises(rs.RmtsymError, match=next(iter(values))):
        rs.gradient_flow(**values)


def test_a_parameter_is_not_captured_by_the_means() -> None:
    assert rs.gradient_flow("u", 0.5, 0.1, 1).test_error(u=4, t=1) == pytest.approx(0.048399, abs=1e-6)
    flow = rs.gradient_flow(4, 0.5, 0.1, 1, sp.Symbol("x", real=True))
    assert flow.test_error(x=1) == pytest.approx(0.048399, abs=1e-6)
    with pytest.raises(rs.RmtsymError, match="another name"):
        flow.E(x=1)


def test_the_training_error_underflows_once_the_data_are_interpolated() -> None:
    at_start, late = rs.gradient_flow().train_error(snr=2, c=2, init_variance=0, rate=1, t=[0, 100])
    assert at_start == pytest.approx(float(mp.ncdf(-2))) and late == 0  # The margins are N(s + c, s + c).


def test_a_vast_time_gives_the_limit_and_an_infinite_one_names_it() -> None:
    flow = rs.gradient_flow(1, init_variance=0, rate=1)
    # Below c = 1, least squares has the error Φ(−s √(1 − c)/√(s + c)).
    assert flow.test_error(c=[0.5, 1], t=1e300) == pytest.approx([float(mp.ncdf(-(3**-0.5))), 0.5], 1e-10)
    for call in (flow.test_error, flow.train_error.evalf, flow.subs, flow.verify, rs.gradient_flow):
        with pytest.raises(rs.RmtsymError, match="see final_test_error"):
            call(c=1, t=np.inf)


def test_training_agrees_and_catches_a_wrong_clock() -> None:
    class Hurried(GradientFlow):
        def derive(self) -> dict[str, rs.Formula]:
            return {
                key: replace(
                    f, definitions=tuple((x, y.xreplace({RATE: 2 * RATE})) for x, y in f.definitions)
                )
                for key, f in super().derive().items()
            }

    model = rs.gradient_flow(2, 0.5, 0.5, 1)
    assert model.verify(t=0.3).status == "passed"
    assert Predictions.of(replace(model.setting, model=Hurried())).verify(t=0.3).status == "failed"


@pytest.mark.parametrize(("factor", "status"), [(1, "passed"), (sp.Rational(51, 50), "failed")])
def test_the_check_decides_the_best_time(factor, status) -> None:
    class Late(GradientFlow):
        def derive(self):
            found = super().derive()
            return found | {"best_time": replace(found["best_time"], body=factor * found["best_time"].body)}

    setting = replace(rs.gradient_flow(4, 0.5, 0.1, 1).setting, model=Late())
    assert Predictions.of(setting).best_time.verify().status == status
