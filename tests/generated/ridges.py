"""Traces of resolvents at extreme ridges and spectra, against derivatives of one fixed point in mpmath.

With Q = (sum of XX'/n + D + lam)^-1, moving the bracket by s B changes tr(A Q) by -s tr(A Q B Q), and so on.
All the matrices are diagonal in one basis, which may be a random one.
"""

from contextlib import suppress
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from mpmath import mp

import rmtsym as rs

from .harness import Case, NoReference, Wrong, agree

SPECTRA = [
    [1],
    [1, 3, 7],
    [0.5, 1, 2],
    [0.5, 1, 2],
    [0, 1, 2],
    [1e-8, 1e-7],
    [1e-8, 1, 1],
    [1e-4, 1, 1e4],
    [1e8, 3e8],
]
RIDGES = [0, 0, 1e-12, 1e-8, 1e-4, 0.1, 1, 30, 1e4, 1e8]
DIRECTIONS = {"B": "B", "I": "", "C": "C", "X": "X X'/n"}


class Model(NamedTuple):
    has_rows: bool  # a covariance T between the samples
    extra: str  # what else is in the bracket
    direction: str
    order: int
    power: int  # of the ridge in front

    @property
    def text(self):
        body = "A Q" + f" {DIRECTIONS[self.direction]} Q" * self.order
        declared = f"X = gaussian(p, n, covariance=C{', column_covariance=T' * self.has_rows})"
        declared += "; Y = gaussian(p, n, covariance=S)" * ("Y" in self.extra)
        front = f"lam^{self.power} " * bool(self.power)
        return f"{declared}; Q = inv(X X'/n{self.extra} + lam I); {front}tr({body})/p"


def _trace(model, at, n, lam, s, delta):
    """tr(A Q)/p, and the unknowns. The map is concave, so Newton's method comes down to its fixed point."""
    p, scale = len(at["C"]), 1 + s * (model.direction == "X")
    fixed = lam + s * at.get(model.direction, 0) + at.get("D", 0) + 0 * at["C"]
    covariances, rows = [scale * at["C"], *[at.get("S")] * ("S" in at)], [at.get("T", [1]), [1]]

    def step(delta):
        weights = [sum(t / (1 + t * d) for t in T) / len(T) for d, T in zip(delta, rows, strict=False)]
        Q = 1 / (fixed + sum(C * w for C, w in zip(covariances, weights, strict=True)))
        return mp.matrix([(C * Q).sum() / n for C in covariances]), Q

    delta = delta or mp.matrix([C.sum() / (n * lam) * 2 for C in covariances])
    for _ in range(400):
        (image, Q), J = step(delta), mp.eye(len(delta))
        for k in range(len(delta)):
            J[:, k] -= (step(delta + mp.eye(len(delta))[:, k] * delta[k] * 1e-120)[0] - image) / (
                delta[k] * 1e-120
            )
        change = J**-1 * (image - delta)
        if all(abs(x) <= 1e-230 * y for x, y in zip(change, delta, strict=True)):
            return (at["A"] * Q).sum() / p, delta
        delta += change
    raise NoReference


def reference(model, arrays, n, lam):
    at = {name: np.array([mp.mpf(x) for x in array]) for name, array in arrays.items()} | {"I": 1}
    middle, delta = _trace(model, at, n, lam, 0, None)
    if model.order:
        h = mp.mpf(1e-25) * min(lam, 1)
        above, below = (_trace(model, at, n, lam, s, delta)[0] for s in (h, -h))
        middle = (below - above) / (2 * h) if model.order == 1 else (above - 2 * middle + below) / (2 * h * h)
    return lam**model.power * middle


@cache
def _equivalent(text):
    return rs.equivalent(text)


def check(model, spectra, n, lam, is_rotated):
    arrays = {name: np.resize(np.array(x, float), n if name == "T" else 6) for name, x in spectra.items()}
    U = np.linalg.qr(np.random.default_rng(n).normal(size=(6, 6)))[0]
    given = {name: (U * x) @ U.T if is_rotated and name != "T" else x for name, x in arrays.items()}
    ours = partial(_equivalent(model.text), **given, n=n, lam=lam)
    with mp.workdps(340):
        right = reference(model, arrays, n, mp.mpf(lam or 1e-50))
        closer = right if lam else reference(model, arrays, n, mp.mpf(1e-56))
    if closer > 10 * right:  # There is no limit, so a refusal is the right answer.
        with suppress(rs.RmtsymError):
            raise Wrong(f"the limit is {ours()}, and should be infinite")
    else:
        agree("the equivalent", ours(), 0 if closer < right / 10 else closer, 1e-8)


def cases(rng):
    order = rng.choice([0, 1, 1, 1, 2])
    extra = rng.choice(["", "", "", " + D", " + Y Y'/n"])
    direction = rng.choice(list(DIRECTIONS)) if order else "I"
    model = Model(rng.random() < 0.25, extra, direction, order, rng.choice([0, 0, order + 1, 1]))
    names = (
        "AC" + "B" * (direction == "B") + "T" * model.has_rows + "D" * ("D" in extra) + "S" * ("Y" in extra)
    )
    for _ in range(5):
        is_rotated = rng.random() < 0.3  # Rounding then blurs small eigenvalues, so these are kept moderate.
        spectra = {name: rng.choice(SPECTRA[: 4 if is_rotated or name == "T" else None]) for name in names}
        n = rng.choice([2, 3, 4, 6, 6, 12, 30] if model.has_rows else [1, 3, 4, 5, 6, 6, 7, 12, 6000])
        point = spectra, n, rng.choice(RIDGES), is_rotated
        yield Case(model.text, f"spectra, n, lam, rotated = {point}", partial(check, model, *point))
