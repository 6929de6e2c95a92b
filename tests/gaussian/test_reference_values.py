"""45 activations against 30-digit values from mpmath and Arb."""

import json
from pathlib import Path

import numpy as np
import pytest
import sympy as sp
from mpmath import mp

import rmtsym as rs

ROWS = json.loads((Path(__file__).parents[1] / "data" / "activations.json").read_text())["activations"]
CASES = [pytest.param(row, "expr", {}, id=row["name"]) for row in ROWS] + [
    pytest.param(row, "expr_symbolic", row["params"], id=row["name"] + "-symbolic")
    for row in ROWS
    if row["params"]
]


def quantity(act, name):
    (f,) = act.table(["nu" if name == "variance" else name]).values()
    return f


@pytest.mark.parametrize(("row", "key", "values"), CASES)
def test_evalf_gives_the_reference_digits(row, key, values):
    act = rs.activation(row[key])
    for name in row["tau"]["1"]:
        f = quantity(act, name)
        for tau, expected in row["tau"].items():
            found = f.evalf(30, tau=tau, **values)
            with mp.workdps(40):
                right = mp.mpf(expected[name])
                assert abs(found - right) <= 1e-28 * abs(right) + 1e-37, (name, tau)


@pytest.mark.parametrize(("row", "key", "values"), CASES)
def test_float64_gives_the_reference_values(row, key, values):
    act = rs.activation(row[key])
    taus = np.array([float(sp.S(tau)) for tau in row["tau"]])
    # SELU's constants cancel its mean to 2e-17, so rounding them to float64 would change the answer.
    exact = {name: x for name, x in values.items() if row["name"] == "selu"}
    floats = {name: float(sp.S(x)) for name, x in values.items() if name not in exact}
    for name in row["tau"]["1"]:
        f = quantity(act, name).subs(**exact) if exact else quantity(act, name)
        right = [float(expected[name]) for expected in row["tau"].values()]
        tolerance = 1e-12 if f.form == "closed" else 1e-10
        np.testing.assert_allclose(f(tau=taus, **floats), right, rtol=tolerance, atol=1e-37, err_msg=name)


def closed(row):
    table = rs.activation(row["expr_symbolic"]).table(["a0", "a1", "a2", "second_moment"])
    return sum(f.form == "closed" for f in table.values())


def test_all_140_core_integrals_are_closed():
    core = {row["name"]: closed(row) for row in ROWS if row["cls"] != "N"}
    assert len(core) == 35
    assert core == dict.fromkeys(core, 4)


def test_at_least_153_of_the_180_integrals_are_closed():
    assert len(ROWS) == 45
    assert sum(map(closed, ROWS)) >= 153
