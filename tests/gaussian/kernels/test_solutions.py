"""Solved equations at poles, at 0, and outside the domain of their means."""

import math

import pytest
from scipy.integrate import quad

import rmtsym as rs
from rmtsym.cli import main


@pytest.mark.parametrize("text", ["celu(t, a)", "snake(t, a)"])
def test_a_change_of_sign_where_the_parameter_has_no_meaning_is_no_solution(text):
    with pytest.raises(rs.RmtsymError, match="no solution was found"):
        float(rs.self_normalising(text).a)


def test_a_solution_may_be_zero():
    found = rs.self_normalising("tanh(t + a)")
    square = quad(lambda x: math.tanh(x) ** 2 * math.exp(-x * x / 2), -12, 12)[0] / math.sqrt(2 * math.pi)
    assert float(found.a) == 0
    assert float(found.scale) == pytest.approx(square**-0.5)


@pytest.mark.parametrize(
    ("formula", "p"),
    [
        (lambda: rs.network("abs(t)^p", 1, 1, 0.1).fixed_points.susceptibility, 0.3),
        (lambda: rs.edge_of_chaos("relu(t)^p", 0.1).weight_variance, 0.3),
        (lambda: rs.inner_product_kernel("abs(t)^p", 0.5).moment(2), -0.7),
        (lambda: rs.random_feature_spectrum("abs(t)^p", 0.5, 2).moment(2), -0.7),
    ],
)
def test_a_closed_form_is_refused_where_its_mean_diverges(formula, p):
    with pytest.raises(rs.RmtsymError, match="needs p > "):
        formula()(p=p)


def test_a_symbolic_power_has_a_tangent_kernel():
    # Cho and Saul (2009): the arc-cosine kernels of orders 2 and 1, at an angle of 60 degrees.
    cos, sin, rest = 0.5, 0.75**0.5, 2 * math.pi / 3
    second, first = 3 * sin * cos + rest * (1 + 2 * cos**2), sin + rest * cos
    found = rs.network("relu(t)^p", 1, 1, 0).ntk(q1=1, q2=1, q12=0.5, p=2)
    assert found == pytest.approx((second + 4 * cos * first) / (2 * math.pi))


@pytest.mark.parametrize("slope", [0.01, 0.1, 0.2])
def test_hes_initialisation_in_floats_keeps_every_variance(slope):
    points = rs.network(f"leaky_relu(t, {slope})", 1, 2 / (1 + slope**2), 0).fixed_points
    assert "Every variance" in str(points)
    assert points.susceptibility.expr == 1


def test_the_command_gives_the_one_kernel_of_a_network_that_jumps(capsys):
    assert main(["kernel", "sign", "--depth", "2", "--no-check"]) == 0
    assert "the tangent kernel is infinite" in " ".join(capsys.readouterr().out.split())


def test_a_correlation_map_has_its_value_at_opposite_inputs():
    assert rs.network("relu", 1, 2, 0).maps.correlation_map(rho=[-1, 0]) == pytest.approx([0, 1 / math.pi])


def test_a_name_in_the_activation_and_in_a_variance_is_one_parameter():
    # With slope 1 the network is linear, and each of its two layers adds the bias variance.
    assert rs.network("leaky_relu(t, a)", 1, 1, "a").nngp(a=1, q1=1, q2=1, q12=0.5) == pytest.approx(2.5)
    with pytest.raises(rs.RmtsymError, match="belongs to the network's inputs"):
        rs.network("erf", 1, "1/q1", 0)
