"""Seeded random expressions from the grammar, with matrices that do not commute, against simulation."""

import random

import pytest
import sympy as sp

import rmtsym as rs
from rmtsym.resolvent.equivalents import simulation

p, n, lam, mu = sp.symbols("p n lam mu", positive=True)
A, B, C = (rs.symmetric_matrix(name, p) for name in "ABC")
D = rs.symmetric_matrix("D", n)
M = rs.matrix("M", p, p)
a, b = rs.vector("a", p), rs.vector("b", p)
DATA = [
    rs.gaussian_matrix("X", p, n, covariance=C),
    rs.gaussian_matrix("Y", p, n, covariance=B, column_covariance=D),
    rs.gaussian_matrix("Z", p, n),
    rs.gaussian_matrix("V", p, n, mean=rs.matrix("U", p, n)),
]
W = rs.wigner_matrix("W", p) / sp.sqrt(p)
G = rs.gaussian_matrix("G", p, p) / sp.sqrt(p)


class Grammar:
    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.data = [x / sp.sqrt(n) for x in self.rng.sample(DATA, 2)]

    def pick(self, *makers):
        return self.rng.choice(makers)()

    def wide(self):
        X, Y = self.rng.choices(self.data, k=2)
        return self.pick(lambda: X, lambda: X, lambda: M * X, lambda: X + Y / 2, lambda: G * X)

    def gram(self, depth):
        X = self.wide()
        nested = [
            lambda: self.inverse(depth - 1),
            lambda: X * (X.T * X + mu * sp.Identity(n)).inverse() * X.T,
        ]
        return self.pick(lambda: X * X.T, lambda: X * D * X.T, lambda: W * W, *(nested if depth else []))

    def inverse(self, depth=1):
        base = self.gram(depth) + self.rng.choice([lam, mu]) * sp.Identity(p)
        return (base + self.pick(lambda: 0 * A, lambda: 0 * A, lambda: A, lambda: self.gram(0))).inverse()

    def square(self):
        Q = self.inverse()
        plain = [lambda: Q, lambda: A, lambda: M, lambda: M.T, lambda: W, lambda: G + A]
        factors = [
            Q,
            *(self.pick(*plain, lambda: self.wide() * self.wide().T) for _ in range(self.rng.randrange(3))),
        ]
        self.rng.shuffle(factors)
        return sp.MatMul(*factors)

    def target(self):
        return self.pick(
            lambda: sp.Trace(self.square()) / p, lambda: a.T * self.square() * b, lambda: self.square()
        )


@pytest.mark.parametrize("seed", [0, 1, 2, 3, 7, 9, 10, 14, 16, 18, 19, 21, 22, 28, 37, 40])
def test_the_equivalent_is_near_the_simulation(seed, monkeypatch):
    monkeypatch.setattr(simulation, "SIZES", (24, 48))
    monkeypatch.setattr(simulation, "_DRAWS", (30, 30))
    rows = rs.equivalent(Grammar(seed).target()).verify().comparisons
    last = [row for row in rows if "simulation" in row.method][-1]
    assert last.error < min(last.tolerance, 0.04)
