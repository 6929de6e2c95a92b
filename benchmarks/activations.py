"""Activations against SymPy, mpmath and plain lambdify: python benchmarks/activations.py [PART...]"""

import json
import multiprocessing
import statistics
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import sympy as sp
from mpmath import MPContext
from timing import ms, seconds, table

import rmtsym as rs

ACTIVATIONS = json.loads((Path(__file__).parents[1] / "tests/data/activations.json").read_text())[
    "activations"
]
QUANTITIES = ("mean", "a1", "a2", "second_moment")
SYMPY_LIMIT = 10  # seconds for one integral


def sympy_time(entry: dict[str, Any], quantity: str) -> float | None:
    """`integrate` on each piece, which is how it does best. None if it leaves an integral."""
    act, tau = rs.activation(entry["expr"]), sp.Symbol("tau", positive=True)
    t = act.variable
    cuts = [-sp.oo, *map(sp.Rational, entry["breakpoints"]), sp.oo]
    parts = [value for value, _ in act.expr.args] if entry["breakpoints"] else [act.expr]
    weights = {"mean": 1, "a1": t / sp.sqrt(tau), "a2": (t**2 / tau - 1) / sp.sqrt(2)}
    density = sp.exp(-(t**2) / (2 * tau)) / sp.sqrt(2 * sp.pi * tau)
    integrands = [s * weights.get(quantity, s) * density for s in parts]
    results = []

    def work() -> None:
        results.extend(
            sp.integrate(f, (t, a, b)) for f, (a, b) in zip(integrands, pairwise(cuts), strict=True)
        )

    time = seconds(work, repeats=1)
    return None if any(result.has(sp.Integral) for result in results) else time


def closed_form(text: str, quantity: str) -> sp.Expr:
    return getattr(rs.activation(text), quantity).expr


def closed_forms() -> None:
    """Each integral alone, from text to a tidy SymPy expression."""
    sp.integrate(sp.exp(-(sp.Symbol("x") ** 2)), (sp.Symbol("x"), 0, sp.oo))  # so that no import is timed
    pairs, solved = [], 0
    pool = multiprocessing.Pool(1)
    for entry in ACTIVATIONS:
        for quantity in QUANTITIES:
            if getattr(rs.activation(entry["expr"]), quantity).form != "closed":
                continue
            solved += 1
            ours = seconds(partial(closed_form, entry["expr"], quantity), repeats=1)
            try:
                theirs = pool.apply_async(sympy_time, (entry, quantity)).get(SYMPY_LIMIT)
            except multiprocessing.TimeoutError:
                pool.terminate()
                pool, theirs = multiprocessing.Pool(1), None
            if theirs is not None:
                pairs.append((theirs, ours))
    pool.terminate()
    theirs, ours = zip(*pairs, strict=True)
    summaries = {"total": sum, "median": statistics.median, "geometric mean": statistics.geometric_mean}
    table(
        f"Closed forms: rmtsym finds {solved} of {4 * len(ACTIVATIONS)}; both find {len(pairs)}",
        ["", "sympy.integrate", "rmtsym", "ratio"],
        ([name, ms(f(theirs)), ms(f(ours)), f"{f(theirs) / f(ours):.0f}"] for name, f in summaries.items()),
    )


def hermite_rows() -> Iterator[list[str]]:
    mp = MPContext()  # The shared context pays for rmtsym's lookup by thread, which would slow the peer.
    functions = {
        "tanh": mp.tanh,
        "sigmoid": lambda t: 1 / (1 + mp.exp(-t)),
        "softplus": lambda t: mp.log(1 + mp.exp(t)),
        "silu": lambda t: t / (1 + mp.exp(-t)),
        "mish": lambda t: t * mp.tanh(mp.log(1 + mp.exp(t))),
    }
    for name, f in functions.items():

        def by_mpmath(f: Any = f) -> list[Any]:
            def coefficient(k: int) -> Any:
                he = [int(c) for c in sp.hermite_prob_poly(k, polys=True).all_coeffs()]
                integral = mp.quad(
                    lambda x: f(x) * mp.polyval(he, x) * mp.exp(-x * x / 2), [-mp.inf, 0, mp.inf]
                )
                return integral / mp.sqrt(2 * mp.pi * mp.factorial(k))

            with mp.workdps(50):
                return [coefficient(k) for k in range(20)]

        def by_rmtsym(name: str = name) -> list[Any]:
            act = rs.activation(name)
            return [act.hermite(k).evalf(50, tau=1) for k in range(20)]

        gap = max(abs(a - b) for a, b in zip(by_mpmath(), by_rmtsym(), strict=True))
        theirs, ours = seconds(by_mpmath, repeats=1), seconds(by_rmtsym, repeats=5)
        yield [name, ms(theirs), ms(ours), f"{theirs / ours:.0f}", f"{float(gap):.0e}"]


def hermite() -> None:
    table(
        "20 Hermite coefficients at 50 digits", ["", "mpmath.quad", "rmtsym", "ratio", "gap"], hermite_rows()
    )


def process() -> None:
    def run(*arguments: str) -> float:
        command = [sys.executable, *arguments]
        return seconds(
            lambda: subprocess.run(command, check=True, capture_output=True), repeats=7, cold=False
        )

    base = run("-c", "import sympy")
    commands = [["--help"], *(["derive", name] for name in ("gelu", "hardswish", "mish"))]
    times = ((" ".join(command), run("-m", "rmtsym", *command)) for command in commands)
    rows = ([f"`rmtsym {name}`", ms(time), f"{time / base:.1f}"] for name, time in times)
    table(f"Whole process; `import sympy` takes {ms(base)}", ["", "time", "times `import sympy`"], rows)


def array_rows() -> Iterator[list[str]]:
    tau = np.random.default_rng(0).uniform(0.25, 4, 10**6)
    for name in ("relu", "sin", "erf", "gelu", "elu", "relu6", "hardswish"):
        for quantity in ("d0", "d2"):
            f = getattr(rs.activation(name), quantity)
            if f.parameters:
                plain = sp.lambdify(f.symbols, f.expr, ["scipy", "numpy"])
                theirs, ours = (seconds(lambda g=g: g(tau=tau), repeats=9, cold=False) for g in (plain, f))
                yield [f"{name} {quantity}", ms(theirs), ms(ours), f"{ours / theirs:.2f}"]


def arrays() -> None:
    table("A million values, τ from 1/4 to 4", ["", "lambdify", "rmtsym", "time ratio"], array_rows())


if __name__ == "__main__":
    for part in sys.argv[1:] or ("closed_forms", "hermite", "process", "arrays"):
        globals()[part]()
