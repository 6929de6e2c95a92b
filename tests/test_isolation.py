"""Results pickle, calls leave the process as they found it, and neither settings nor threads change a value.

Caches would hide most faults, so each survey of the public results is made by a fresh process, which runs
this file.
"""

import copy
import os
import pickle
import subprocess
import sys
import threading
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
import pytest
import sympy as sp
from matplotlib.figure import Figure
from mpmath import mp
from sympy.core.parameters import global_parameters
from threadpoolctl import threadpool_info, threadpool_limits

import rmtsym as rs
from rmtsym.core.result import Result

p, n, lam = sp.symbols("p n lam", positive=True)
DATA = np.random.default_rng(0).normal(size=(520, 3))  # enough rows for the tiles to use threads
POINT = {"c": 0.5, "ell": 3, "q1": 1, "q12": 0.5, "n": 20, "p": 10, "t": 30, "s": 0.1, "z": -1, "w": 0.1}
# Two threads that print SymPy expressions can leave mpmath's precision changed, with no call of ours.
# So one prints at a time, beside the calls of the others.
PRINTING = threading.Lock()


def ridge(covariance: Any = None) -> tuple[Any, Any]:
    X = rs.gaussian_matrix("X", p, n, covariance=covariance)
    return X * X.T / n, (X * X.T / n + lam * sp.Identity(p)).inverse()


def proof() -> Any:
    Q = ridge()[1]
    start = rs.proof(rs.expectation(sp.Trace(Q)) / p, Q=Q)
    return start.resolvent_identity(Q, sp.Identity(p) / lam).leave_one_out().trace_lemma()


def population() -> Any:
    return rs.sample_covariance([1, 3, 7], c=0.1)


RESULTS: dict[str, Callable[[], Any]] = {
    "formula": lambda: rs.formula("exp(tau/2) erfc(sqrt(tau/2))").subs(tau="2000 a"),
    "closed activation": lambda: rs.activation("gelu"),
    "integral activation": lambda: rs.activation("tanh"),
    "traced activation": lambda: rs.activation(lambda t: np.maximum(t, 0.1 * t)),
    "mean": lambda: rs.expect("Phi(x)", mean=1, variance="tau"),
    "kernel": lambda: rs.activation("erf").kernel,
    "table": lambda: rs.table(["relu", "elu"], ["d0", "gain"]),
    "network": lambda: rs.network("relu", depth=2, weight_variance=2, bias_variance=0),
    "fixed points": lambda: rs.critical_initialisation("gelu"),
    "design": lambda: rs.kernel_design(0.7008353436, 0.2525397295, 0.7139349887),
    "law": lambda: rs.marchenko_pastur(c=0.5),
    "population": population,
    "free sum": lambda: rs.free_add(rs.semicircle(), rs.discrete([-1, 1])),
    "symbolic density": lambda: rs.marchenko_pastur().pdf,
    "cdf": lambda: population().cdf,
    "stieltjes": lambda: population().stieltjes,
    "edges": lambda: population().edges,
    "law mean": lambda: rs.marchenko_pastur().expect("log(1 + x)"),
    "r-transform": lambda: rs.marchenko_pastur().r_transform,
    "tracy-widom": lambda: rs.marchenko_pastur(c=0.5).tracy_widom(500),
    "spike": lambda: rs.spike(rs.marchenko_pastur(), "multiplicative"),
    "contour": lambda: rs.contour_integral("exp(i z)/(z^2 + 1)^2", center=1j),
    "equivalent": lambda: rs.equivalent(sp.Trace(ridge()[1]) / p),
    "implicit equivalent": lambda: rs.equivalent(sp.Trace(ridge(rs.symmetric_matrix("S", p))[1] ** 2) / p),
    "spectrum": lambda: rs.spectrum(ridge()[0], p=100, n=200),
    "proof": proof,
    "regime": lambda: rs.regime("sqrt(n) (x.x - 1)", "cos"),
    "taylor": lambda: rs.taylor("exp", "x.x"),
    "hermite": lambda: rs.hermite_expansion("relu", 2, tau=1),
    "gegenbauer": lambda: rs.gegenbauer_expansion("relu", 2),
    "linear equivalent": lambda: rs.linear_equivalent("relu"),
    "quadratic form": lambda: rs.quadratic_form(np.diag([3, 1, -2])),
    "cited bound": lambda: rs.cited_bound("hoeffding", sigma=1),
    "ridge": lambda: rs.ridge(signal=1, noise=1, covariance=[1, 2, 5]),
    "classifier": lambda: rs.erm("hinge", np.full(9, 0.4), 1).test_error,
    "report": lambda: rs.activation("relu").d1.verify(),
    "law report": lambda: rs.semicircle().verify(),
    "document": lambda: rs.document("ReLU", rs.activation("relu").d2),
}


def values_of(f: Any, digits: int) -> list[Any]:
    point = {name: np.arange(1.0, 11) if name == "S" else POINT.get(name, 2) for name in f.parameters}
    digits = digits if getattr(f, "exact", f) is not None else 8
    return [f.latex(), repr(f.steps), f.expr, np.array(f(**point)), str(f.evalf(digits, **point))]


def observed(x: Any, digits: int) -> list[Any]:
    """What a user can see of a result. Looking fills its caches."""
    assert isinstance(x, Result) or type(x).__name__ == "Document", type(x)
    seen: list[Any] = [repr(x)]
    if isinstance(x, rs.Formula):
        seen += values_of(x, digits)
    elif isinstance(x, rs.Table):
        seen += [values_of(f, digits) for f in x.formulas]
    elif isinstance(x, rs.Activation):
        seen += [x([-800, 0.5]), values_of(x.d1, digits), x.kernel_matrix(DATA[:3])]
    elif isinstance(x, rs.Report):
        rows = x.comparisons
        numbers = np.array([[row.value, row.reference, row.error, row.tolerance] for row in rows])
        seen += [x.status, [(row.name, row.place, row.method, row.status) for row in rows], numbers.round(12)]
    elif hasattr(x, "pdf"):
        seen += [x.pdf([0.5, 2.9]), x.cdf([-40, 0.5, 2.9]), x.ppf(0.3), x.mean()]
    elif hasattr(x, "ntk"):
        seen += [values_of(x.ntk, digits), x.ntk_matrix(DATA).sum(axis=0)]
    else:
        seen += [x.latex()]
    return seen


def described(name: str, result: Any) -> str:
    """Floats are rounded, since the order of a sum may follow hashes, or the number of BLAS threads."""
    seen = observed(result, 16 + 3 * (len(name) % 7))
    with PRINTING, np.printoptions(precision=9):
        return repr(seen)


def state() -> dict[str, Any]:
    return {
        "mpmath": (mp.prec, mp.dps, mp.pretty, mp.trap_complex),
        "numpy": (np.geterr(), np.get_printoptions(), pickle.dumps(np.random.get_state())),
        "warnings": list(warnings.filters),
        "blas": [x["num_threads"] for x in threadpool_info()],
        "matplotlib": (repr(dict.items(mpl.rcParams)), "matplotlib.pyplot" in sys.modules),
        "sympy": dict(vars(global_parameters)),
        "python": (sys.getrecursionlimit(), sys.get_int_max_str_digits(), sys.stdout, sys.stderr),
    }


def surveyed(mode: str, folder: Path) -> dict[str, Any]:
    if mode == "unpickled":
        stored = pickle.loads((folder / "results").read_bytes())
        return {name: described(name, pickle.loads(x)) for name, x in stored.items()}
    if mode == "threads":
        sys.setswitchinterval(1e-5)
        with ThreadPoolExecutor(4) as pool:
            runs = [
                (name, pool.submit(lambda x: described(x, RESULTS[x]()), name)) for name in [*RESULTS] * 2
            ]
        assert all(x.result() == dict(runs)[name].result() for name, x in runs)
        return {name: x.result() for name, x in runs}
    results = {name: build() for name, build in RESULTS.items()}
    seen = {name: described(name, x) for name, x in results.items()}
    rs.plot(results["law"], Figure().subplots())
    if mode == "plain":
        (folder / "results").write_bytes(pickle.dumps({name: pickle.dumps(x) for name, x in results.items()}))
        copies = {name: described(name, copy.deepcopy(x)) for name, x in results.items()}
        (folder / "copied").write_bytes(pickle.dumps(copies))
    return seen


def main(mode: str, folder: Path) -> None:
    # These add warning filters of their own when imported.
    import scipy.integrate
    import scipy.stats  # noqa: F401

    warnings.simplefilter("error")
    threadpool_limits(2)
    if mode in ("coarse", "fine"):
        mp.dps = 4 if mode == "coarse" else 70
        np.seterr(all="raise")
    before = state()
    seen = surveyed(mode, folder)
    (folder / mode).write_bytes(pickle.dumps(seen))
    assert (after := state()) == before, [(before[x], y) for x, y in after.items() if y != before[x]]


def survey(mode: str, folder: Path) -> Any:
    """Also asserts that global state is unchanged. Each mode hashes strings in its own way."""
    environment = os.environ | {"PYTHONHASHSEED": str(sum(mode.encode()))}
    command = [sys.executable, __file__, mode, str(folder)]
    run = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)
    assert run.returncode == 0, run.stderr
    return pickle.loads((folder / mode).read_bytes())


@pytest.fixture(scope="module")
def plain(tmp_path_factory: pytest.TempPathFactory) -> tuple[Path, Any]:
    folder = tmp_path_factory.mktemp("survey")
    return folder, survey("plain", folder)


def test_public_functions_ignore_the_users_settings_and_pickle() -> None:
    with mp.workdps(3), np.errstate(all="raise"):
        f = rs.formula("exp(-x) + sqrt(2)")
        assert f(x=800) == np.sqrt(2)
        assert (mp.dps, np.geterr()["under"]) == (3, "raise")
    assert pickle.loads(pickle.dumps(rs.formula)) is rs.formula
    assert isinstance(f, Result)


@pytest.mark.slow
def test_a_deep_copy_is_the_same_result(plain: tuple[Path, Any]) -> None:
    assert pickle.loads((plain[0] / "copied").read_bytes()) == plain[1]


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["unpickled", "threads", "coarse", "fine"])
def test_results_are_the_same_and_global_state_is_kept(mode: str, plain: tuple[Path, Any]) -> None:
    assert survey(mode, plain[0]) == plain[1]


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
