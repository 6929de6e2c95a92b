"""Concentration inequalities that are cited, not derived. Their universal constants stay symbols.

The statements follow Liao and Mahoney (2025), with the factor in front that they leave out: without it
Hoeffding's inequality fails for a single random sign. sigma is an Orlicz norm: the least number with
E exp(y^2/sigma^2) <= 2, or for sub-exponential y with E exp(|y|/sigma) <= 2.

Each is checked on one example that meets its hypotheses. Constants left as symbols get trial values there.
"""

import math
from collections.abc import Callable
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np
import sympy as sp

from rmtsym.core import printing
from rmtsym.core.errors import RmtsymError
from rmtsym.core.formula import Formula, stated
from rmtsym.core.notation import Applied, Written, mean_of, probability
from rmtsym.core.steps import Condition, Step
from rmtsym.gaussian.linearisation.checks import THRESHOLD, N, P, Tail
from rmtsym.reference import vectors
from rmtsym.reference.simulation import Array

_t = THRESHOLD
_C, _C1, _C2, _K, _SIGMA = sp.symbols("C C1 C2 K sigma", positive=True)
_F = Written("frobenius", r"\lVert \mathbf{A} \rVert_{F}", "‖A‖_F", positive=True)
_L = Written("spectral", r"\lVert \mathbf{A} \rVert_{2}", "‖A‖₂", positive=True)
_PHI0 = Written("phi0", r"\phi(0)", "φ(0)")
_Y, _Q = sp.symbols("y Q", real=True)
_GAUSSIAN = 3 / 8  # the variance of a normal variable of sub-gaussian norm 1


def _gaussian(scale: sp.Expr, *, seed: int) -> Array:
    return np.abs(vectors.scalars("normal", 0, float(scale), seed=seed))


def _exponential(sigma: sp.Expr, *, seed: int) -> Array:
    return vectors.scalars("exponential", float(sigma) / 2, seed=seed)


def _mean_of_signs(sigma: sp.Expr, n: int, *, seed: int) -> Array:
    heads = vectors.scalars("binomial", int(n), 0.5, seed=seed)
    return np.abs(2 * heads / int(n) - 1) * float(sigma) * math.sqrt(math.log(2))


def _diagonal_form(sigma: sp.Expr, F: sp.Expr, L: sp.Expr, *, seed: int) -> Array:
    """A has the eigenvalue L as often as F allows, and one smaller one."""
    count, rest = divmod(float(F / L) ** 2, 1)
    large, small = (
        vectors.scalars("chisquare", k, seed=[seed, i]) - k for i, k in enumerate((max(count, 1), 1))
    )
    return np.abs(large + math.sqrt(rest) * small) * float(L * sigma**2) * _GAUSSIAN


def _rectified_norm(K: sp.Expr, phi0: sp.Expr, n: int, p: int, *, seed: int) -> Array:
    """phi = phi0 + K max(., 0), A = I, and Y has ones on its diagonal."""
    m = int(min(n, p))
    x = vectors.normal(m, vectors.draws_for(m), seed)
    Q = np.sum((float(phi0) + float(K) * np.maximum(x, 0)) ** 2, axis=1) / int(n)
    return np.asarray(np.abs(Q - Q.mean()))


def _covariance_error(n: int, p: int, *, seed: int) -> Array:
    return vectors.covariance_errors(int(n), int(p), seed)


class _Theorem(NamedTuple):
    source: str
    hypotheses: str
    deviation: sp.Expr
    bound: sp.Expr
    example: Callable[..., Array]
    inputs: tuple[sp.Expr, ...]
    trials: tuple[tuple[sp.Symbol, sp.Expr], ...] = ()
    conditions: tuple[Condition, ...] = ()


def _distance(x: sp.Expr) -> sp.Expr:
    return sp.Abs(x - mean_of(x), evaluate=False)


def _least(*terms: sp.Expr) -> sp.Expr:
    return sp.Min(*terms, evaluate=False)


# The error of a sample covariance is at most t = C1 max(d, d^2), with d = C2 (sqrt(p) + u)/sqrt(n), except
# with probability 2 exp(-u^2). This is u in terms of t.
_u = sp.sqrt(N) * _least(_t / _C1, sp.sqrt(_t / _C1)) / _C2 - sp.sqrt(P)

_THEOREMS = MappingProxyType(
    {
        "sub-gaussian": _Theorem(
            "Definition 1.3",
            "Here y has sub-gaussian norm at most σ.",
            abs(_Y),
            2 * sp.exp(-(_t**2) / _SIGMA**2),
            _gaussian,
            (_SIGMA * sp.sqrt(sp.Rational(_GAUSSIAN)),),
        ),
        "sub-exponential": _Theorem(
            "Definition 1.4",
            "Here y has sub-exponential norm at most σ.",
            abs(_Y),
            2 * sp.exp(-_t / _SIGMA),
            _exponential,
            (_SIGMA,),
        ),
        "hoeffding": _Theorem(
            "Theorem 1.13, after Vershynin 2018, Theorem 2.6.2",
            "Here y is the mean of n independent variables of sub-gaussian norm at most σ.",
            _distance(_Y),
            2 * sp.exp(-_C * N * _t**2 / _SIGMA**2),
            _mean_of_signs,
            (_SIGMA, N),
            ((_C, sp.S.Half),),
        ),
        "lipschitz": _Theorem(
            "Theorem 1.19, after Vershynin 2018, Theorem 5.2.2",
            "Here x ~ N(0, I), and f is Lipschitz with constant K.",
            _distance(Applied(Written("f", "f", "f"), Written("x", r"\mathbf{x}", "x"))),
            2 * sp.exp(-_C * _t**2 / _K**2),
            _gaussian,
            (_K,),
            ((_C, sp.S.Half),),
        ),
        "hanson-wright": _Theorem(
            "Theorem 1.22, after Vershynin 2018, Theorem 6.2.1",
            "Here Q = xᵀAx, and x has independent centred entries of sub-gaussian norm at most σ.",
            _distance(_Q),
            2 * sp.exp(-_C * _least(_t**2 / (_SIGMA**4 * _F**2), _t / (_SIGMA**2 * _L))),
            _diagonal_form,
            (_SIGMA, _F, _L),
            ((_C, sp.Rational(1, 3)),),
            (Condition(_F >= _L, "no matrix has these norms"),),
        ),
        "nonlinear-hanson-wright": _Theorem(
            "Theorem 1.24, after Louart, Liao and Couillet 2018, Lemma 1",
            "Here Q = φ(Yᵀx)ᵀAφ(Yᵀx)/n, where x ~ N(0, I) has length p, Y is p × n, A and Y have spectral "
            "norm at most 1, and φ is Lipschitz with constant K.",
            _distance(_Q),
            _C1 * sp.exp(-_C * N / _K**2 * _least(_t**2 / (abs(_PHI0) + _K * sp.sqrt(P / N)) ** 2, _t)),
            _rectified_norm,
            (_K, _PHI0, N, P),
            ((_C, sp.Rational(1, 16)), (_C1, sp.Integer(2))),
        ),
        "sample-covariance": _Theorem(
            "Theorem 5.4, after Vershynin 2018, Theorem 4.6.1",
            "Here X is p × n with independent centred sub-gaussian columns of covariance I. The constants "
            "depend on their sub-gaussian norm.",
            Written(
                "error", r"\lVert \mathbf{X} \mathbf{X}^{\top}/n - \mathbf{I} \rVert_{2}", "‖XXᵀ/n − I‖₂"
            ),
            2 * sp.exp(-(sp.Max(_u, 0, evaluate=False) ** 2)),
            _covariance_error,
            (N, P),
            ((_C1, sp.Integer(3)), (_C2, sp.Rational(3, 2))),
        ),
    }
)


def cited_bound(name: str, /, **values: Any) -> Formula:
    """A concentration inequality, as a bound on the probability of a deviation by t or more.

    The names are sub-gaussian, sub-exponential, hoeffding, lipschitz, hanson-wright,
    nonlinear-hanson-wright and sample-covariance. `values` are for its symbols.

    >>> cited_bound("lipschitz", K=1).expr
    2*exp(-C*t**2)
    """
    theorem = _THEOREMS.get(str(name).lower().replace("_", "-").replace(" ", "-"))
    if theorem is None:
        raise RmtsymError(f"there is no cited bound called {name!r}; choose from {', '.join(_THEOREMS)}")
    tail = probability(sp.Ge(theorem.deviation, _t, evaluate=False))
    step = Step("apply the inequality", tail, theorem.bound, f"Liao and Mahoney 2025, {theorem.source}", "≤")
    remarks = (
        theorem.hypotheses,
        *(f"The source gives no value for {printing.text(x)}." for x, _ in theorem.trials),
    )
    check = Tail(theorem.example, (_t, *theorem.inputs), constants=theorem.trials)
    f = stated(
        tail, theorem.bound, check, [step], conditions=theorem.conditions, relation="≤", remarks=remarks
    )
    return f.subs(**values) if values else f
