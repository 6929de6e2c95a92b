"""Random expressions in matrices that do not commute, written as text and in NumPy, against simulation.

A deterministic matrix is a small one, repeated down the diagonal. That leaves the equivalent as it is, so
rmtsym gets the small ones and the simulation the large.
"""

from collections.abc import Callable
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

import rmtsym as rs

from .harness import Case, agree

DECLARED = {
    "D": "D = symmetric(n)",
    "X": "X = gaussian(p, n, covariance=C)",
    "Y": "Y = gaussian(p, n, covariance=B, column_covariance=D)",
    "Z": "Z = gaussian(p, n)",
    "V": "V = gaussian(p, n, mean=U)",
    "G": "G = gaussian(p, p)",
    "W": "W = wigner(p)",
    "M": "M = matrix(p, p)",
}
COPIES, DRAWS = (8, 24), (72, 16)


class Node(NamedTuple):
    text: str
    value: Callable  # of a dict of arrays

    def __matmul__(self, other):
        return Node(f"{self.text} {other.text}", lambda at: self.value(at) @ other.value(at))

    def __add__(self, other):
        return Node(f"({self.text} + {other.text})", lambda at: self.value(at) + other.value(at))

    @property
    def T(self):
        return Node(f"({self.text})'", lambda at: self.value(at).swapaxes(-1, -2))

    def resolvent(self, ridge):
        def value(at):
            return np.linalg.inv((x := self.value(at)) + at[ridge] * np.eye(x.shape[-1]))

        return Node(f"inv({self.text} + {ridge} I)", value)


def leaf(name, over=""):
    text = f"({name}/sqrt({over}))" if over else name
    return Node(text, lambda at: at[name] / at.get(over, 1) ** 0.5)


A, D, M, W, G = leaf("A"), leaf("D"), leaf("M"), leaf("W", "p"), leaf("G", "p")


class Grammar:
    def __init__(self, rng):
        self.pick, self.rng, self.data = rng.choice, rng, [leaf(x, "n") for x in rng.sample("XYZV", 2)]

    def wide(self):
        X, Y = self.rng.choices(self.data, k=2)
        return self.pick([X, X, X, M @ X, X + Y, G @ X])

    def gram(self, depth):
        X = self.wide()
        nested = [self.inverse(0), X @ (X.T @ X).resolvent("mu") @ X.T] if depth else []
        return self.pick([X @ X.T, X @ X.T, X @ D @ X.T, W @ W, *nested])

    def inverse(self, depth=1):
        base = self.gram(depth)
        return self.pick([base, base, base + A, base + self.gram(0)]).resolvent(self.pick(["lam", "mu"]))

    def square(self):
        Q = self.inverse()
        others = [Q, A, M, M.T, W, G + A, self.wide() @ self.wide().T]
        factors = [Q, *self.rng.choices(others, k=self.rng.randrange(3))]
        return reduce(Node.__matmul__, self.rng.sample(factors, len(factors)))


def _small(rng, p, n):
    def positive(size):
        F = rng.normal(size=(size, size))
        return F @ F.T / (2 * size) + np.eye(size) / 2

    general = {"M": np.eye(p) + rng.normal(size=(p, p)) / 3, "U": rng.normal(size=(p, n))}
    return {name: positive(n if name == "D" else p) for name in "ABCD"} | general


def _simulated(node, small, ridges, copies, draws, rng):
    """The mean of the diagonal blocks, for each draw."""
    at = {name: np.kron(np.eye(copies), x) for name, x in small.items()}
    p, n = at["U"].shape
    B, C, D = (np.linalg.cholesky(at[name]) for name in "BCD")
    X, Y, Z, V = rng.standard_normal((4, draws, p, n))
    G, W = rng.standard_normal((2, draws, p, p))
    at |= {"X": C @ X, "Y": B @ Y @ D.T, "Z": Z, "V": V + at["U"] * copies**0.5, "G": G, "p": p, "n": n}
    value = node.value(at | ridges | {"W": (W + W.swapaxes(1, 2)) / 2**0.5})
    return np.einsum("dkikj->dij", value.reshape(draws, *(copies, p // copies) * 2)) / copies


def check(node, text, n, ridges, seed):
    rng = np.random.default_rng(seed)
    small, f = _small(rng, 3, n), rs.equivalent(text)
    ours = f(
        **{k: x for k, x in (small | ridges | {"p": 3, "n": n}).items() if k in {s.name for s in f.symbols}}
    )
    runs = [_simulated(node, small, ridges, *size, rng) for size in zip(COPIES, DRAWS, strict=True)]
    size = np.abs(runs[1]).mean(axis=0).max()
    if not np.ndim(ours):
        runs = [np.einsum("dii->d", x) / 3 for x in runs]
    # The bias falls like 1/size, so this combination leaves it out.
    limit = 1.5 * runs[1].mean(axis=0) - 0.5 * runs[0].mean(axis=0)
    noise = np.hypot(*(k * x.std(axis=0) / len(x) ** 0.5 for k, x in zip((0.5, 1.5), runs, strict=True)))
    for found, right, error in zip(*map(np.ravel, (ours, limit, noise)), strict=True):
        agree("the equivalent", found, right, 0, 6 * error + 0.004 * size)


def cases(rng):
    node = Grammar(rng).square()
    declared = [line for name, line in DECLARED.items() if name in node.text]
    text = "; ".join([*declared, "mu = positive", rng.choice(["tr({})/p", "{}"]).format(node.text)])
    for _ in range(2):
        point = (
            rng.choice([2, 3, 5]),
            {x: rng.choice([0.3, 1, 4, 1e4]) for x in ("lam", "mu")},
            rng.randrange(99),
        )
        yield Case(text, f"n, ridges, seed = {point}", partial(check, node, text, *point))
