"""Spectral laws against other packages: python benchmarks/laws.py [--rmtool PYTHON] [--freealg PYTHON] ...

Each PYTHON is an interpreter that has that peer (see peers/laws.py); one that is left out is skipped.
Every time runs from the construction of the law, with cold caches. An error is the largest gap from a
value computed in this file, as a share of the largest such value.
"""

import argparse
import json
import subprocess
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from math import comb
from pathlib import Path
from typing import Any

import numpy as np
import sympy as sp
from mpmath import mp
from peers.laws import LEVELS, POINTS, C
from timing import clear_caches, ms, seconds, table

import rmtsym as rs

HEADER = ["", "rmtsym", "its error", "peer", "peer's time", "peer's error", "ratio"]
Peer = Callable[[str], dict[str, Any] | None]


def ask(interpreters: argparse.Namespace, task: str) -> dict[str, Any] | None:
    if (python := getattr(interpreters, task.partition("-")[0])) is None:
        return None
    command = [python, Path(__file__).parent / "peers/laws.py", task]
    output = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout
    return json.loads(output.splitlines()[-1])


def error(found: Any, expected: Any) -> str:
    expected = np.array(expected, dtype=float)
    return f"{np.abs(np.array(found, dtype=float) - expected).max() / np.abs(expected).max():.0e}"


def row(name: str, time: float, own: str, peer: dict[str, Any] | None, judge: Callable) -> list[str]:
    if peer is None:
        return [name, ms(time), own, "–", "–", "–", "–"]
    ratio = peer["seconds"] / time
    title = f"{peer['peer']} {peer.get('version', '')}".strip()
    return [name, ms(time), own, title, ms(peer["seconds"]), judge(peer), f"{ratio:,.{2 * (ratio < 10)}f}"]


# Independent values. With u = -1/m~ for the companion's transform m~, Silverstein and Bai's (1995)
# equation is z = u (1 + c mean(t/(u - t))), and the density is Im m~/(pi c).


def three_atoms(x: float) -> float:
    """The density for {1, 3, 7} and c = 1/10, from the roots of a quartic at 40 digits."""
    u = sp.Symbol("u")
    quartic = sp.numer(sp.together(u * (1 + sum(t / (u - t) for t in (1, 3, 7)) / 30) - sp.Rational(x)))
    with mp.workdps(40):
        roots = mp.polyroots([int(a) for a in sp.Poly(quartic, u).all_coeffs()], maxsteps=200, extraprec=100)
        return float(max(mp.im(-1 / r) for r in roots) * 10 / mp.pi)


def three_atoms_edges() -> list[float]:
    """The values of z where it turns."""
    u = sp.Symbol("u")
    z = u * (1 + sum(t / (u - t) for t in (1, 3, 7)) / 30)
    return sorted(float(z.subs(u, r)) for r in sp.Poly(sp.numer(sp.together(z.diff(u)))).nroots(40))


def by_newton(t: np.ndarray, x: np.ndarray) -> np.ndarray:
    """The density by Newton's method in long doubles, following the branch down to the real axis."""
    t, u = t.astype(np.longdouble), x.astype(np.clongdouble) + 10j
    for height, steps in [*((h, 2) for h in np.geomspace(10, 1e-9, 25)), (0, 5)]:
        for _ in range(steps):
            r = t / (u[:, None] - t)
            u -= (u * (1 + C * r.mean(axis=1)) - x - 1j * height) / (1 - C * (r * r).mean(axis=1))
    return np.abs((-1 / u).imag / (np.pi * C)).astype(float)


def damped_iteration(t: np.ndarray, x: np.ndarray) -> np.ndarray:
    """The usual recipe: average m~ with its image at x + 1e-6 i, each point until it moves under 1e-10."""
    z = x + 1e-6j
    m, active = -1 / (x + 1j), np.arange(len(x))
    for _ in range(5000):
        image = 1 / (C * (1 / (1 / t + m[active, None])).mean(axis=1) - z[active])
        step = (image - m[active]) / 2
        m[active] += step
        if not (active := active[np.abs(step) > 1e-10]).size:
            break
    return ((m + (1 - C) / z) / C).imag / np.pi


def textbook_density(x: Any) -> Any:
    with mp.workdps(30):
        square = (x - (1 - mp.sqrt(C)) ** 2) * ((1 + mp.sqrt(C)) ** 2 - x)
        return mp.sqrt(max(square, 0)) / (2 * mp.pi * C * x)


def textbook_cdf(x: float) -> float:
    with mp.workdps(20):
        lo, hi = (1 - mp.sqrt(C)) ** 2, (1 + mp.sqrt(C)) ** 2
        return float(mp.quad(textbook_density, [lo, min(max(x, lo), hi)]))


def exact_moments(product: bool, c: sp.Symbol) -> list[sp.Expr]:
    """Moments 1 to 10 by Lagrange inversion: of S(w) = 1/(1 + c w)^2, or of R(w) = w + 1/(1 - c w)."""
    if product:
        return [sum(comb(k, j + 1) * comb(2 * k, j) * c**j for j in range(k)) / k for k in range(1, 11)]
    w = sp.Symbol("w")
    series = sp.Poly(1 + w * w + sum(c**j * w ** (j + 1) for j in range(10)), w, domain="ZZ[c]")
    return [(series ** (k + 1)).nth(k) / (k + 1) for k in range(1, 11)]


# The rows


def toeplitz_eigenvalues(p: int) -> np.ndarray:
    """Those of 0.5^|i - j|, or past p = 1000 their limit (Grenander and Szegő 1958)."""
    if p == 1000:
        return np.linalg.eigvalsh(0.5 ** np.abs(np.subtract.outer(np.arange(p), np.arange(p))))
    return 0.75 / (1.25 - np.cos(np.pi * (np.arange(p) + 0.5) / p))


def population_density(t: np.ndarray, x: np.ndarray) -> np.ndarray:
    return rs.sample_covariance(t, C).pdf(x)


def populations(peer: Peer) -> Iterator[list[str]]:
    def work() -> tuple[Any, Any]:
        law = rs.sample_covariance([1, 3, 7], 0.1)
        return law.pdf(x), np.ravel(law.support())

    def judge(found: dict[str, Any]) -> str:
        return f"{error(found['values'][::4], expected)}; edges {error(found['edges'][-6:], ends)}"

    x = np.linspace(0.01, 11, 2000)
    (density, edges), expected, ends = work(), [*map(three_atoms, x[::40])], three_atoms_edges()
    own = f"{error(density[::40], expected)}; edges {error(edges, ends)}"
    name = "{1, 3, 7}, c = 0.1: 2000 points and edges"
    yield row(name, seconds(work, 15), own, peer("rmtool-density"), judge)

    t, x, found = toeplitz_eigenvalues(1000), np.linspace(0.01, 6, 1000), []
    time = seconds(lambda: found.append(damped_iteration(t, x)), 2)
    ours, truth = partial(population_density, t, x), by_newton(t, x[::5])
    name, iteration = "1000 eigenvalues, c = 0.5: 1000 points", {"peer": "damped iteration", "seconds": time}
    yield row(
        name, seconds(ours, 7), error(ours()[::5], truth), iteration, lambda _: error(found[0][::5], truth)
    )


def growth() -> Iterator[list[str]]:
    for p, n in [(1000, 1000), (10_000, 1000), (100_000, 1000), (1000, 10_000), (1000, 100_000)]:
        t, x = toeplitz_eigenvalues(p), np.linspace(0.01, 6, n)
        time = seconds(partial(population_density, t, x), 3 if p * n < 1e8 else 1)
        clear_caches()
        tracemalloc.start()
        density = population_density(t, x)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        some = slice(n // 20, None, n // 5)
        gap = error(density[some], by_newton(t, x[some]))
        yield [f"{p:,}", f"{n:,}", ms(time), f"{1e9 * time / (p * n):.1f} ns", f"{peak / 1e6:.0f} MB", gap]


def marchenko_pastur(peer: Peer) -> Iterator[list[str]]:
    """A quantile's error is that of the level which it has."""

    def gap(method: str, points: Any, values: Any) -> str:
        if method == "ppf":
            return error([*map(textbook_cdf, values)], points)
        return error(values, [*map(textbook_cdf if method == "cdf" else textbook_density, points)])

    for name, method, grid, tasks in [
        ("density, 10⁶ points", "pdf", POINTS, ["freealg-density", "skrmt-density"]),
        ("CDF, 10⁶ points", "cdf", POINTS, ["skrmt-cdf"]),
        ("quantiles, 10⁴ levels", "ppf", LEVELS, ["skrmt-quantiles"]),
    ]:
        x = np.linspace(*grid)

        def work(method: str = method, x: Any = x) -> Any:
            return getattr(rs.marchenko_pastur(C), method)(x)

        def judge(found: dict[str, Any], method: str = method) -> str:
            return gap(method, found["points"][::8], found["values"][::8])

        some = slice(None, None, x.size // 25)
        time, own = seconds(work, 10), gap(method, x[some].tolist(), work()[some].tolist())
        yield from (row(name, time, own, peer(task), judge) for task in tasks)


def moments(peer: Peer) -> Iterator[list[str]]:
    for product, name in enumerate(["semicircle plus Marchenko-Pastur", "Marchenko-Pastur times itself"]):

        def work(product: int = product) -> list[sp.Expr]:
            a = rs.marchenko_pastur()
            law = rs.free_multiply(a, a) if product else rs.free_add(rs.semicircle(), a)
            return [law.moment(k).expr for k in range(1, 11)]

        def wrong(found: list[Any], product: int = product) -> str:
            pairs = zip(found, exact_moments(bool(product), sp.Symbol("c")), strict=True)
            count = sum(sp.expand(sp.sympify(str(x)) - y) != 0 for x, y in pairs)
            return f"{count} wrong" if count else "exact"

        theirs = peer(f"rmtool-{'product' if product else 'sum'}-moments")
        yield row(name, seconds(work, 5), wrong(work()), theirs, lambda x: wrong(x["values"][1:]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for package in ("rmtool", "freealg", "skrmt"):
        parser.add_argument(f"--{package}", metavar="PYTHON")
    peer = partial(ask, parser.parse_args())
    table("Sample covariance densities", HEADER, populations(peer))
    table("Growth", ["eigenvalues", "points", "rmtsym", "for each pair", "peak memory", "error"], growth())
    table("Marchenko-Pastur, c = 0.5", HEADER, marchenko_pastur(peer))
    table("Ten moments, in a symbolic c", HEADER, moments(peer))
