"""Time deterministic equivalents, from the expression to the tidied formula, and a sweep of penalties.

Each derivation runs with cold caches.
"""

from functools import partial

import numpy as np
import sympy as sp
from timing import seconds

import rmtsym as rs


def expressions() -> dict[str, sp.Expr]:
    p, n, m, N, lam = sp.symbols("p n m N lam", positive=True)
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


def main() -> None:
    for name, expr in expressions().items():
        print(f"{name:26}{1000 * seconds(partial(rs.equivalent, expr), repeats=5):8.0f} ms")
    rng = np.random.default_rng(0)
    G, bias = rng.standard_normal((1000, 2000)), rs.equivalent(expressions()["ridge bias"])
    C, ridges = G @ G.T / 2000, np.geomspace(1e-3, 10, 1000)
    sweep = seconds(partial(bias, C=C, beta=rng.standard_normal(1000), n=500, lam=ridges), 5, cold=False)
    one = seconds(partial(np.linalg.eigh, C), 5, cold=False)
    print(f"1000 penalties at p = 1000: {1000 * sweep:.0f} ms, or {sweep / one:.2f} eigendecompositions")


if __name__ == "__main__":
    main()
