"""Kernels of random activations as formulas, matrices and networks, against nested Gauss-Legendre panels."""

import math
from fractions import Fraction
from functools import cache, partial

import numpy as np

import rmtsym as rs

from .functions import function
from .harness import Case, agree

_U, _W = np.polynomial.legendre.leggauss(14)
_FEATURES = np.array([side * t for t in (0.7, 1.5, 2.5, *4 * 2.2 ** np.arange(14)) for side in (-1, 1)] + [0])
_REACH = 13


def _panels(cuts):
    """Standard normal points and weights along the last axis."""
    plain = np.linspace(-_REACH, _REACH, 15) + np.zeros((*cuts.shape[:-1], 1))
    cuts = cuts[..., (np.abs(cuts) < _REACH).reshape(-1, cuts.shape[-1]).any(axis=0)]
    cuts = np.sort(np.concatenate([plain, cuts.clip(-_REACH, _REACH)], axis=-1))
    half = np.diff(cuts)[..., None] / 2
    x, w = (y.reshape(*cuts.shape[:-1], -1) for y in (cuts[..., :-1, None] + half * (_U + 1), half * _W))
    return x, w * np.exp(-x * x / 2) / math.sqrt(2 * math.pi)


def pair_mean(f, g, kinks, q1, q2, q12):
    """E[f(u) g(v)] and E|f(u) g(v)|, with v = a x + b y and u = sd x. Fractions give b without cancelling."""
    sd = math.sqrt(q1)
    a = float(q12) / sd if q1 else 0.0
    b = math.sqrt(max(Fraction(q2) - (Fraction(q12) ** 2 / Fraction(q1) if q1 else 0), 0))
    marks = np.append(_FEATURES, kinks)
    smoothed = np.add.outer([0, *kinks], b * np.array([-9, -5, -2, 0, 2, 5, 9])).ravel()
    x, w = _panels(np.concatenate([marks / (sd or 1e-9), np.append(marks, smoothed) / (a or 1e-9)]))
    x, w = x[w > 0], w[w > 0]
    y, v = _panels((marks - a * x[:, None]) / b) if b else (np.zeros((1, 1)), 1)
    outer, inner = w * f(sd * x), v * g(a * x[:, None] + b * y)
    return outer @ inner.sum(axis=1), np.abs(outer) @ np.abs(inner).sum(axis=1)


@cache
def _kernel(first, second):
    return rs.activation(first).kernel_with(second)


def _noise(s, q):
    """A bound on the rounding of s in float64, whose terms may cancel."""
    return 1e-15 * max(np.abs(s.parts(np.linspace(-3, 3, 13) * math.sqrt(q))).max(), 1e-9)


def check_formula(s, g, q1, q2, q12):
    ours = _kernel(s.text, g.text)(q1=q1, q2=q2, q12=q12)
    right, size = pair_mean(s, g, s.kinks + g.kinks, q1, q2, q12)
    agree(
        "K", ours, right, 2e-10, 1e-11 * size + 1e13 * _noise(s, q1) * _noise(g, q2) * (ours != 0 or size > 0)
    )


def formulas(rng):
    s = function(rng, ([1], [1], [1], [2], [1, 1]), without=["root"])
    g = rng.choice([s, s, function(rng, ([1],), without=["root"])])
    powers = [-13, -7, -2, -1, 0, 0, 1] + [3, 7, 13] * (not s.has("wild") and not g.has("wild"))
    for _ in range(5):
        r1, r2 = (rng.choice([0, *[1, 1.25] * 5]) * 2.0 ** rng.choice(powers) for _ in range(2))
        r2 = rng.choice([r1, r2, r2])
        rho = rng.choice([-1, 1]) * rng.choice([0, 2**-30, 0.25, 0.625, 0.9375, 1 - 2**-12, 1 - 2**-40, 1])
        q = r1 * r1, r2 * r2, rho * r1 * r2
        yield Case(f"{s.text} with {g.text}", f"q1, q2, q12 = {q}", partial(check_formula, s, g, *q))


def _rows(seed, count, scale):
    """The first seven are special: zero, repeated, opposite, nearly parallel, parallel and tiny."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(count, 4)) * scale * rng.uniform(0.1, 0.3, (count, 1))
    X[0], X[2], X[3], X[4], X[5], X[6] = 0, X[1], -X[1], X[1] + 1e-7 * X[4], X[1] / 2, 1e-4 * X[6]
    return X


def _covariance(x, y):
    x, y = (np.array([Fraction(k) for k in row]) for row in (x, y))
    return x @ x, y @ y, x @ y


def check_matrix(s, seed, count, scale, entries):
    X = _rows(seed, count, scale)
    K = rs.activation(s.text).kernel_matrix(X, X[:9] if seed % 3 == 0 else None)
    for i, j in entries:
        q1, q2, q12 = _covariance(X[i], X[j])
        right, *diagonal = (pair_mean(s, s, s.kinks, *q)[0] for q in ((q1, q2, q12), (q1,) * 3, (q2,) * 3))
        floor = 1e14 * _noise(s, q1) * _noise(s, q2)
        agree(f"K[{i}, {j}]", K[i, j], right, 0, 2e-10 * math.sqrt(math.prod(diagonal)) + floor)


def matrices(rng):
    s = function(rng, ([1], [1], [1], [2], [1, 1]), without=["root"])
    for scale in rng.sample([1e-3, 0.3, 2, 4] + [20, 100] * (not s.has("wild")), 2):
        seed, count = rng.randrange(10**6), rng.choice([9, 9, 40, 150])
        entries = [(rng.randrange(7), 1), (rng.randrange(9),) * 2, (rng.randrange(count), rng.randrange(9))]
        yield Case(
            s.text, f"{seed=}, {count=}, {scale=}", partial(check_matrix, s, seed, count, scale, entries)
        )


def check_network(s, depth, w, b, seed, i):
    X = _rows(seed, 9, 4)[[1, i]]
    net = rs.network(s.text, depth=depth, weight_variance=w, bias_variance=b)
    ours = net.nngp_matrix(X), net.ntk_matrix(X)
    K = [Fraction(w) * q / 4 + Fraction(b) for q in _covariance(*X)]
    tangent = [float(q) for q in K]
    for _ in range(depth):
        points = (K[0],) * 3, (K[1],) * 3, K
        K, slopes = ([w * pair_mean(f, f, s.kinks, *q)[0] for q in points] for f in (s, s.slope))
        K = [q + b for q in K]
        tangent = [q + slope * last for q, slope, last in zip(K, slopes, tangent, strict=True)]
    for name, found, right in zip(("NNGP", "NTK"), ours, (K, tangent), strict=True):
        for entry, value in zip([(0, 0), (1, 1), (0, 1)], right, strict=True):
            scale = math.sqrt(right[entry[0]] * right[entry[1]])
            agree(f"{name}{entry}", found[entry], value, 0, 1e-8 * scale + 1e-25)


def networks(rng):
    s = function(rng, ([1], [1], [1, 1]), without=["root", "jumps", "wild"])
    for depth in (1, 2):
        point = (
            depth,
            rng.choice([0.5, 1, 2]),
            rng.choice([0, 0.125, 1]),
            rng.randrange(99),
            rng.choice([3, 5, 7, 8]),
        )
        yield Case(s.text, f"depth, w, b, seed, row = {point}", partial(check_network, s, *point))
