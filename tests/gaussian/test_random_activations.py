"""Seeded random activations, each built twice: as text, and as a NumPy function to integrate."""

import random

import numpy as np
import pytest
from scipy import special

import rmtsym as rs

SHAPES = {
    "max({}, 0)": lambda u: np.maximum(u, 0),
    "abs({})": np.abs,
    "sign({})": np.sign,
    "({} > 0)": lambda u: 1.0 * (u > 0),
    "({})^2": np.square,
    "erf({})": special.erf,
    "Phi({})": special.ndtr,
    "sin({})": np.sin,
    "cos({})": np.cos,
    "exp(({})/4)": lambda u: np.exp(u / 4),
    "exp(-({})^2/2)": lambda u: np.exp(-u * u / 2),
}


def random_activation(rng):
    """A sum of products of shapes of a t + b, whose kinks are all at multiples of 1/4."""
    terms = [
        [
            (rng.choice(list(SHAPES)), rng.choice([-2, -1, 0.5, 1, 2]), rng.choice([0, 0, -1, 0.5]))
            for _ in range(size)
        ]
        for size in rng.choice([[1], [2], [2], [1, 1], [2, 1]])
    ]
    text = " + ".join("*".join(shape.format(f"{a}*t + ({b})") for shape, a, b in term) for term in terms)
    return text, lambda t: sum(np.prod([SHAPES[s](a * t + b) for s, a, b in term], axis=0) for term in terms)


@pytest.mark.parametrize("seed", range(30))
def test_a_random_activation_agrees_with_quadrature(seed):
    text, s = random_activation(random.Random(seed))
    act = rs.activation(text)
    nodes, weights = np.polynomial.legendre.leggauss(20)
    t = np.arange(-30, 30, 0.25)[:, None] + (nodes + 1) / 8
    for tau in (0.3, 2.5):
        xi, y = t / tau**0.5, s(t)
        w = weights / 8 * np.exp(-xi * xi / 2) / np.sqrt(2 * np.pi * tau)
        integrands = {"mean": y, "a1": y * xi, "a2": y * (xi * xi - 1) / 2**0.5, "second_moment": y * y}
        for name, g in integrands.items():
            right = pytest.approx(np.sum(w * g), rel=1e-10, abs=1e-13 * np.sum(w * abs(g)))
            assert getattr(act, name)(tau=tau) == right, (text, name, tau)
