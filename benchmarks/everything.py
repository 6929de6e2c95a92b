"""Time every public operation through each door: python benchmarks/everything.py [PART OF A NAME].

Each job runs at a usual size (k = 1) and at ten times that (k = 10), with cold caches. Where a job has no
size, the larger case is a harder input. Memory is the peak of NumPy's and Python's allocations in the larger
case.
"""

import shlex
import subprocess
import sys
import tempfile
import tracemalloc
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import sympy as sp
from matplotlib.figure import Figure
from timing import ms, seconds, table

import rmtsym as rs

Job = Callable[[int], object]
p, n, lam = sp.symbols("p n lam", positive=True)


@cache
def rows(count: int, width: int) -> Any:
    return np.random.default_rng(count).normal(size=(count, width)) / width**0.5


@cache
def toeplitz(size: int) -> Any:
    return 0.45 ** np.abs(np.subtract.outer(range(size), range(size)))


def classes(size: int) -> Any:
    return rs.mixture([rows(2, size)[0], rows(2, size)[1]], [1, toeplitz(size)], [size, 2 * size])


def harder(k: int, usual: Any, hard: Any) -> Any:
    return usual if k == 1 else hard


def stairs(k: int) -> str:
    """An activation with 2k kinks."""
    return " + ".join(f"{j + 1}*max(t - {j}/3, 0)" for j in range(2 * k))


def resolvents(k: int) -> Any:
    X = rs.gaussian_matrix("X", p, n, covariance=rs.symmetric_matrix("C", p))
    Q = (X * X.T / n + lam * sp.Identity(p)).inverse()
    return (
        sp.Trace(
            sp.MatMul(*(x for j in range(harder(k, 2, 5)) for x in (Q, rs.symmetric_matrix(f"A{j}", p))))
        )
        / p
    )


def leave_one_out(k: int) -> Any:
    X, I = rs.gaussian_matrix("X", p, n), sp.Identity(p)
    Q = (X * X.T / n + lam * I).inverse()
    proof = rs.proof(rs.expectation(sp.Trace(Q)) / p).resolvent_identity(Q, I / lam).leave_one_out()
    return proof if k == 1 else proof.trace_lemma().rank_one_perturbation().burkholder()


def density(law: Any, k: int) -> Any:
    return law.pdf(np.linspace(law.support()[0][0], law.support()[-1][1], 500 * k))


def features(k: int) -> Any:
    X = rows(400 * k, 60)
    return X[::2], np.sign(X[::2, 0]), X[1::2], np.sign(X[1::2, 0])


SWEEP = np.geomspace(1e-3, 10, 100)
CALLS: dict[str, Job] = {
    "activation: nine statistics": lambda k: rs.activation(stairs(k)).table(),
    "activation: Hermite coefficient": lambda k: rs.activation("t*erf(t/3)").hermite(4 * k),
    "activation: kernel": lambda k: rs.activation(harder(k, "t*erf(t/3)", "hardswish")).kernel,
    "activation: kernel_matrix": lambda k: rs.activation("softplus").kernel_matrix(rows(500 * k, 30)),
    "activation: verify": lambda k: rs.activation(stairs(k)).d2.verify(),
    "table": lambda k: rs.table([f"sin({j + 1}t) + elu(t)" for j in range(3 * k)]).latex(),
    "expect": lambda k: rs.expect(f"x^{3 * k}*step(x - 1)", "m", "v"),
    "formula: evalf": lambda k: rs.formula("exp(tau) erfc(sqrt(tau))").evalf(50 * k, tau=900),
    "formula: code": lambda k: rs.activation(stairs(k)).d0.code(),
    "network: ntk": lambda k: rs.network("gelu", 3 * k, 2, 0).ntk.latex(),
    "network: ntk_matrix": lambda k: rs.network("gelu", 3, 2, 0.1).ntk_matrix(rows(500 * k, 30)),
    "edge_of_chaos": lambda k: rs.edge_of_chaos("erf", 0.1).weight_variance.evalf(10 * k),
    "critical_initialisation": lambda k: rs.critical_initialisation("gelu").variance.evalf(10 * k),
    "self_normalising": lambda k: rs.self_normalising("elu(t, alpha)").scale.evalf(10 * k),
    "taylor": lambda k: rs.taylor("log(1 + t)", "x.x", harder(k, 2, 6)),
    "delta_method": lambda k: rs.delta_method(f"t^{2 * k}", "x.x"),
    "regime": lambda k: rs.regime("sqrt(n) (x.x - 1)", harder(k, "cos", "gelu")),
    "hermite_expansion": lambda k: rs.hermite_expansion("elu", 2 * k),
    "gegenbauer_expansion": lambda k: rs.gegenbauer_expansion("relu", harder(k, 2, 10)),
    "linear_equivalent": lambda k: rs.linear_equivalent(stairs(k)),
    "linear_form": lambda k: rs.linear_form(np.ones(100 * k), 0, toeplitz(100 * k)).chebyshev(t=50),
    "quadratic_form": lambda k: rs.quadratic_form(toeplitz(100 * k)).chernoff(t=50),
    "cited_bound": lambda k: rs.cited_bound("hanson-wright", sigma=1, frobenius=k, spectral=1),
    "kernel_design": lambda k: rs.kernel_design(harder(k, "sign(t) + step(t - 1)", "mish")),
    "marchenko_pastur": lambda k: rs.marchenko_pastur().moment(3 * k),
    "semicircle": lambda k: rs.semicircle().ppf(np.linspace(0, 1, 10**4 * k)),
    "kesten_mckay": lambda k: density(rs.kesten_mckay(3), k),
    "wachter": lambda k: density(rs.wachter(2, 3), k),
    "law": lambda k: density(rs.law("m^2 + z*m + 1"), k),
    "sample_covariance": lambda k: density(rs.sample_covariance(np.linspace(1, 9, 300 * k), 0.3), k),
    "covariance_mixture": lambda k: density(rs.covariance_mixture([np.linspace(1, 2, 20 * k), 4], 0.3), 1),
    "free_add, discrete": lambda k: density(rs.free_add(rs.semicircle(), rs.discrete(range(0, 9 * k, 3))), k),
    "free_multiply": lambda k: density(
        rs.free_multiply(rs.marchenko_pastur(0.3), rs.marchenko_pastur(0.6)), k
    ),
    "inner_product_kernel": lambda k: density(rs.inner_product_kernel("tanh", 0.4), k),
    "random_feature_spectrum": lambda k: density(rs.random_feature_spectrum("silu", 0.4, 2), k),
    "law: expect": lambda k: rs.marchenko_pastur(0.3).expect("sqrt(x)").evalf(10 * k),
    "law: verify": lambda k: rs.sample_covariance(np.linspace(1, 9, 30 * k), 0.3).verify(),
    "spike": lambda k: rs.spike(rs.sample_covariance(range(1, 2 + k), 0.3), "multiplicative").alignment(
        ell=9
    ),
    "contour_integral": lambda k: rs.contour_integral(f"exp(z)/(z - 1/3)^{2 * k}"),
    "residue": lambda k: rs.residue(f"1/sin(z)^{2 * k + 1}", 0),
    "equivalent, gaussian_matrix, symmetric_matrix": lambda k: rs.equivalent(resolvents(k)).latex(),
    "equivalent, matrix, vector: a sweep": lambda k: rs.equivalent(
        "X = gaussian(p, n, covariance=C); u = vector(p); u' inv(X X'/n + lam I)^2 u"
    )(C=toeplitz(200 * k), u=rows(1, 200 * k)[0], n=300 * k, lam=SWEEP),
    "spectrum, wigner_matrix": lambda k: density(
        rs.spectrum(
            rs.wigner_matrix("W", p) / sp.sqrt(p) + rs.symmetric_matrix("A", p), A=np.linspace(0, 3, 30 * k)
        ),
        1,
    ),
    "proof, expectation": leave_one_out,
    "mixture, neyman_pearson": lambda k: rs.neyman_pearson(classes(150 * k)),
    "growth_rates": lambda k: rs.growth_rates().error(snr=np.linspace(0, 9, 100 * k), epsilon=1),
    "fit_mixture, estimate_tau": lambda k: (
        rs.fit_mixture(X := rows(300 * k, 100 * k), X[:, 0] > 0),
        rs.estimate_tau(X),
    ),
    "lssvm": lambda k: repr(rs.lssvm("1/(1 + t)", classes(150 * k), lam=1)),
    "linearised_kernel": lambda k: rs.linearised_kernel("exp(t/2)", covariance=np.ones(100 * k)).matrix(
        rows(200 * k, 100 * k) * (100 * k) ** 0.5
    ),
    "kernel_clustering": lambda k: rs.kernel_clustering("erf", 0.5).error(snr=np.linspace(0.1, 9, 100 * k)),
    "ridge": lambda k: rs.ridge(0.8, signal=1, noise=1, covariance=toeplitz(200 * k)).risk(lam=SWEEP),
    "random_feature_ridge": lambda k: rs.random_feature_ridge("silu", *features(k), 300).test_mse(lam=SWEEP),
    "erm": lambda k: rs.erm("hinge", rows(1, 200 * k)[0], toeplitz(200 * k), 300 * k).test_error(lam=SWEEP),
    "proximal_map": lambda k: rs.proximal_map("logistic")(r=np.linspace(-9, 9, 1000 * k), kappa=2),
    "gradient_flow": lambda k: rs.gradient_flow(3, 2, 0.2, 1).train_error(t=np.geomspace(0.01, 100, 100 * k)),
    "deep_linear": lambda k: rs.deep_linear(
        [np.eye(4) * j for j in range(1, harder(k, 3, 9))] + [np.eye(2, 4) * 9], [2, 1]
    ).latex(),
    "tune": lambda k: rs.tune(rs.lssvm("exp(-a t)", classes(100 * k)), a=(0.01, 10)),
    "rank_activations": lambda k: rs.rank_activations(["relu", "erf", "cos"], *features(k)),
    "check": lambda k: rs.check(str(2 * (f := rs.activation(stairs(k)).d2).expr), f),
    "check_steps": lambda k: rs.check_steps([f"(a + {j})^2 - {2 * j}a - {j * j}" for j in range(5 * k)]),
    "document, fragment": lambda k: rs.document(
        "", rs.fragment(rs.activation(stairs(k)), steps=True)
    ).latex(),
    "plot": lambda k: rs.plot(rs.sample_covariance(np.linspace(1, 9, 30 * k), 0.3), Figure().subplots()),
}

# A formula, and its arguments at a number of points.
LOWERED: dict[str, tuple[Callable[[], Any], Callable[[Any], dict[str, Any]]]] = {
    "closed form": (lambda: rs.activation("gelu").d0, lambda x: {"tau": 10 ** (16 * x - 8)}),
    "closed form that cancels": (lambda: rs.activation("elu").d0, lambda x: {"tau": 10 ** (16 * x - 8)}),
    "Gaussian integral": (lambda: rs.activation("mish").d1, lambda x: {"tau": 10 ** (4 * x - 2)}),
    "kernel": (lambda: rs.activation("relu").kernel, lambda x: {"q1": 1, "q2": 1 + x, "q12": 2 * x - 1}),
    "kernel by quadrature": (
        lambda: rs.activation("tanh").kernel,
        lambda x: {"q1": 1, "q2": 2, "q12": 2 * x - 1},
    ),
    "density": (lambda: rs.sample_covariance([1, 2, 9], 0.2).pdf, lambda x: {"x": 15 * x}),
    "spike": (
        lambda: rs.spike(rs.marchenko_pastur(), "multiplicative").alignment,
        lambda x: {"c": 0.5, "ell": 3 * x},
    ),
    "equivalent": (
        lambda: rs.equivalent("tr(inv(X X'/n + lam I)^2)/p"),
        lambda x: {"p": 1, "n": 2, "lam": x},
    ),
    "ridge": (lambda: rs.ridge(signal=1, noise=1).risk, lambda x: {"c": 3 * x, "lam": 1e-3}),
    "gradient flow": (lambda: rs.gradient_flow(4, 0.5, 0.1, 1).test_error, lambda x: {"t": 50 * x}),
}

COMMANDS: dict[str, Callable[[int], str]] = {
    "derive": lambda k: f"derive '{stairs(k)}'",
    "table": lambda k: "table " + " ".join(f"'sin({j + 1}t)'" for j in range(3 * k)),
    "kernel": lambda k: harder(k, "kernel gelu", "kernel relu --depth 10"),
    "law": lambda k: f"law sample-covariance --c 0.3 --population spectrum{k}.csv",
    "spike": lambda k: f"spike sample-covariance --c 0.3 --population spectrum{k}.csv --ell 20",
    "equivalent": lambda k: (
        f'equivalent "Q = inv(X X\'/n + lam I); tr({" ".join(["Q A"] * harder(k, 2, 5))})/p"'
    ),
    "predict": lambda k: (
        f"predict random-features relu --data data{k}.csv --labels -1 --features 100 --lam 0.01"
    ),
    "check": lambda k: f"check notes{k}.tex",
}


def peak(work: Callable[[], object]) -> str:
    tracemalloc.start()
    work()
    size = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"{size / 1e6:,.0f} MB"


def timed(job: Job) -> list[str]:
    job(1)  # Imports are the command line's to count.
    return [ms(seconds(partial(job, 1), 2)), ms(seconds(partial(job, 10), 1)), peak(partial(job, 10))]


def on_points(name: str) -> Job:
    make, arguments = LOWERED[name]
    f = make()
    return lambda k: f(**arguments(np.linspace(0.001, 0.999, 10**4 * k)))


def command_rows(names: list[str]) -> Iterator[list[str]]:
    with tempfile.TemporaryDirectory() as folder:
        for k in (1, 10):
            np.savetxt(Path(folder, f"spectrum{k}.csv"), np.linspace(1, 9, 300 * k))
            np.savetxt(Path(folder, f"data{k}.csv"), np.column_stack(features(k)[:2]), delimiter=",")
            displays = (rf"\[ \mathbb{{E}}[(\xi + {j})^2 \tau] = {j * j + 1} \tau \]" for j in range(10 * k))
            Path(folder, f"notes{k}.tex").write_text("\n".join(displays))
        for name in names:
            lines = [
                COMMANDS[name](k) + flag for flag in (" --no-check" * (name != "check"), "") for k in (1, 10)
            ]
            runs = (
                partial(
                    subprocess.run,
                    [sys.executable, "-m", "rmtsym", *shlex.split(x)],
                    cwd=folder,
                    check=True,
                    capture_output=True,
                )
                for x in lines
            )
            yield [name, *(ms(seconds(run, 1, cold=False)) for run in runs)]


if __name__ == "__main__":
    part, header = "".join(sys.argv[1:]), ["Job", "Usual", "Ten times", "Memory"]
    table("Python calls", header, ([name, *timed(job)] for name, job in CALLS.items() if part in name))
    table("Formulas on 10⁴ and 10⁵ points", header, ([x, *timed(on_points(x))] for x in LOWERED if part in x))
    header = ["Command", "Usual", "Ten times", "Usual, checked", "Ten times, checked"]
    table("Whole processes", header, command_rows([name for name in COMMANDS if part in name]))
