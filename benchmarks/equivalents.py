"""Time deterministic equivalents, from the expression to the tidied formula, and a sweep of penalties.

Each derivation runs on fresh symbols, so that no cache helps it.
"""

import itertools
import statistics
import time

import numpy as np
import sympy as sp

import rmtsym as rs

_COUNTER = itertools.count()


def expressions() -> dict[str, sp.Expr]:
    tag = next(_COUNTER)
    p, n, m, N, lam = (sp.Symbol(f"{x}{tag}", positive=True) for x in ("p", "n", "m", "N", "lam"))
    A, B, C, D, T = (rs.symmetric_matrix(name, p) for name in "ABCDT")
    X, Y = rs.gaussian_matrix("X", p, n, covariance=C), rs.gaussian_matrix("Y", p, m, covariance=D)
    Z, F = rs.gaussian_matrix("Z", p, n), rs.gaussian_matrix("F", N, p) / sp.sqrt(p)
    beta, I, S = rs.vector("beta", p), sp.Identity(p), X * X.T / n
    Q, R = (S + lam * I).inverse(), ((X * X.T + Y * Y.T) / (n + m) + lam * I).inverse()
    H = F.T * (F * S * F.T + lam * sp.Identity(N)).inverse() * F
    return {
        "Marchenko-Pastur": sp.Trace((Z * Z.T / n + lam * I).inverse()) / p,
        "ridge bias": lam**2 * beta.T * Q * C * Q * beta,
        "random-feature variance": sp.Trace(H * C * H * S) / n,
        "random-feature bias": beta.T * (I - H * S).T * C * (I - H * S) * beta,
        "two-population bias": lam**2 * beta.T * R * T * R * beta,
        "six resolvents": sp.Trace(Q * A * Q * B * Q * T * Q * A * Q * D * Q) / p,
    }


def seconds(function, *args, **values) -> float:
    start = time.perf_counter()
    function(*args, **values)
    return time.perf_counter() - start


def main() -> None:
    rs.equivalent(expressions()["Marchenko-Pastur"])  # imports
    for name in expressions():
        times = [seconds(rs.equivalent, expressions()[name]) for _ in range(5)]
        print(f"{name:26}{1000 * statistics.median(times):8.0f} ms")
    rng = np.random.default_rng(0)
    G, bias = rng.standard_normal((1000, 2000)), rs.equivalent(expressions()["ridge bias"])
    values = {"C": G @ G.T / 2000, "beta": rng.standard_normal(1000)}
    values |= {x.name: 500 for x in bias.symbols if x.name.startswith("n")}
    values |= {x.name: np.geomspace(1e-3, 10, 1000) for x in bias.symbols if x.name.startswith("lam")}
    sweep = statistics.median(seconds(bias, **values) for _ in range(5))
    one = statistics.median(seconds(np.linalg.eigh, values["C"]) for _ in range(5))
    print(f"1000 penalties at p = 1000: {1000 * sweep:.0f} ms, or {sweep / one:.2f} eigendecompositions")


if __name__ == "__main__":
    main()
