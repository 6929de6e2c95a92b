"""A form in a Gaussian vector as the user gave it, and the checks that go straight from those matrices."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Any

import numpy as np
import sympy as sp
from mpmath import mp

from rmtsym.core import covariances, parameters, printing
from rmtsym.core.errors import RmtsymError
from rmtsym.core.numeric import Values
from rmtsym.core.parsing import read_number, unified
from rmtsym.core.steps import Condition
from rmtsym.core.verification.compare import Reference
from rmtsym.gaussian.linearisation.checks import N, Simulation, cached_sample
from rmtsym.gaussian.linearisation.spectrum import DIGITS, Spectrum, rounded
from rmtsym.reference.simulation import Array
from rmtsym.reference.vectors import Form

_MATRICES = "matrix identities"
_ROUNDING = 1e-8
_REACH = 0.25  # in s times the standard deviation; within it exp(s Y) has a finite variance


@dataclass(frozen=True, eq=False)
class Given:
    """A form holds either `arrays`, or as `inputs` its scalar weight, mean, variance and length."""

    name: sp.Symbol
    spectrum: Spectrum
    is_nonnegative: bool
    remarks: tuple[str, ...]
    arrays: Form | None = None
    inputs: tuple[sp.Expr, ...] = ()
    conditions: tuple[Condition, ...] = ()

    def form(self, *inputs: sp.Expr) -> Form:
        if self.arrays is not None:
            return self.arrays
        weight, mean, variance = (np.full(1, float(x)) for x in inputs[:3])
        A, a = (weight, 0 * weight) if self.name.name == "Q" else (0 * weight, weight)
        return Form(A[None], a, mean, variance[None], int(inputs[3]))

    def draws(self, *inputs: sp.Expr, seed: int) -> Array:
        return self.form(*inputs).sample(seed)

    def deviations(self, *inputs: sp.Expr, seed: int) -> Array:
        return cached_sample(self.draws, inputs, seed) - self.form(*inputs).cumulant(1)

    def distances(self, *inputs: sp.Expr, seed: int) -> Array:
        return np.abs(self.deviations(*inputs, seed=seed))

    def check_moment(self, k: int, is_central: bool, *inputs: sp.Expr, seed: int) -> Iterator[Reference]:
        form, y = self.form(*inputs), cached_sample(self.draws, inputs, seed)
        value, size = form.cumulant(k) if is_central else form.moment(k), form.cumulant(2) ** (k / 2)
        yield Reference(_MATRICES, value, _ROUNDING * (abs(value) + size), size)
        if k <= 4:  # Higher powers are ruled by draws too rare for a standard error.
            yield from _means((y - is_central * y.mean()) ** k, size)

    def check_mgf(self, s: sp.Expr, *inputs: sp.Expr, seed: int) -> Iterator[Reference]:
        form = self.form(*inputs)
        logarithm = form.log_mgf(float(s))
        yield Reference(_MATRICES, mp.exp(logarithm), _ROUNDING * (1 + abs(logarithm)) * mp.exp(logarithm))
        if abs(s) * form.cumulant(2) ** 0.5 <= 1.1 * _REACH:
            shift = mp.exp(float(s) * form.cumulant(1))
            for x in _means(np.exp(float(s) * self.deviations(*inputs, seed=seed))):
                yield Reference(x.method, shift * x.value, shift * x.uncertainty)


def _means(y: Array, scale: float = 0) -> Iterator[Reference]:
    for part in (y[: len(y) // 8], y):
        error = 6 * float(part.std()) / math.sqrt(len(part))
        yield Reference(f"simulation, {len(part):,} draws", float(part.mean()), error, scale)


@dataclass(frozen=True)
class NearZero(Simulation):
    """The check of a moment generating function, whose first input is s."""

    form: Given = field(kw_only=True)

    def points(self, chosen: Sequence[Values], mgf: sp.Expr, seed: int) -> list[Values]:
        """Values of s on both sides of 0, where a simulation can estimate it."""
        s = self.inputs[0]
        if not s.is_Symbol or any(x.has(s) for x in self.inputs[1:]):
            return list(chosen)
        points = []
        for point, sign in zip(chosen, (1, -1), strict=False):
            reach = sign * _REACH / self.form.form(*self.at(point)[1:]).cumulant(2) ** 0.5
            points.append(tuple((x, sp.Rational(f"{reach:.2g}") if x == s else y) for x, y in point))
        return points


def read_form(kind: str, weight: Any, mean: Any, covariance: Any, n: Any) -> Given:
    """`kind` is "a" for a'x, and "A" for x'Ax."""
    arguments = {kind: weight, "mean": mean, "covariance": covariance}
    if all(
        isinstance(x, str | sp.Expr) or (not isinstance(x, Sequence) and not np.ndim(x))
        for x in arguments.values()
    ):
        return _isotropic(kind, {name: read_number(x, name) for name, x in (arguments | {"n": n}).items()})
    W, mu, C = _arrays(arguments, n)
    C = covariances.covariance(C, "covariance")
    if kind == "a":
        variance = rounded(float(W @ C @ W), float(abs(W) @ abs(C) @ abs(W)) / 1000)
        spectrum = Spectrum(
            rounded(float(W @ mu), float(abs(W) @ abs(mu)) / 1000), ((sp.S.One, sp.S.Zero, variance),)
        )
        form = Form(0 * C, W, mu, C)
    else:
        form = Form((W + W.T) / 2, 0 * mu, mu, C)
        spectrum = Spectrum.of(form.A, mu, C)
    if not any(x for row in spectrum.rows for x in row[1:]):
        raise RmtsymError(f"the form is constant: its variance is 0; check {kind} and the covariance")
    name, text = _NAMES[kind]
    remark = f"Here {text} for x ~ N(μ, C) of length {len(mu)}. Numbers are rounded to {DIGITS} digits."
    is_nonnegative = kind == "A" and _is_semidefinite(form.A) and spectrum.extremes[0] >= 0
    return Given(name, spectrum, bool(is_nonnegative), (remark,), form)


_NAMES = MappingProxyType(
    {"a": (sp.Symbol("L", real=True), "L = aᵀx"), "A": (sp.Symbol("Q", real=True), "Q = xᵀAx")}
)


def _is_semidefinite(M: Array) -> bool:
    return bool(np.linalg.eigvalsh(M)[0] >= -1e-13 * len(M) * abs(M).max())


def _arrays(arguments: dict[str, Any], n: Any) -> list[Array]:
    arrays = {name: parameters.as_array(x, name) for name, x in arguments.items()}
    size = next(len(x) for x in arrays.values() if x.ndim)
    if n is not None and read_number(n, "n") != size:
        raise RmtsymError(f"n = {n}, but the arrays have length {size}; leave n out")
    found = []
    for name, x in arrays.items():
        unit = np.eye(size) if name in ("A", "covariance") else np.ones(size)
        if not size or x.shape not in ((), unit.shape):
            raise RmtsymError(
                f"{name} has shape {x.shape}; pass a scalar or a non-empty array of shape {unit.shape}"
            )
        if abs(parameters.require_finite(x, name)).max() > 1e50:
            raise RmtsymError(f"{name} has an entry over 1e50, whose powers would overflow; scale it down")
        found.append(x if x.ndim else x * unit)
    return found


def _isotropic(kind: str, scalars: dict[str, sp.Expr]) -> Given:
    if taken := {x.name for y in scalars.values() for x in y.free_symbols} & {"s", "t", "s_0", "L", "Q"}:
        raise RmtsymError(f"{min(taken)} has its own meaning in the results; choose another name")
    w, mu, v, n, _ = unified(*scalars.values(), N)
    if n.is_Symbol:
        w, mu, v, n = (x.xreplace({n: sp.Symbol(n.name, positive=True, integer=True)}) for x in (w, mu, v, n))
    if not (n.is_integer and n.is_positive):
        raise RmtsymError(f"n = {printing.text(n)} must be a whole number of at least 1, or a symbol")
    w, mu, v = (x.xreplace({N: n}) for x in (w, mu, v))
    if v.is_nonpositive or w == 0:
        raise RmtsymError(
            f"{kind} = {w} and covariance = {v}; {kind} must not be 0, and covariance must be positive"
        )
    signed = (
        Condition(w > 0, "the sign of A differs; pass -A") if kind == "A" and not w.is_nonpositive else None
    )
    needs = (
        Condition(v > 0, "the covariance is not positive"),
        signed or Condition(sp.Ne(w, 0), "the form is 0"),
    )
    if kind == "a":
        spectrum = Spectrum(n * w * mu, ((n, sp.S.Zero, n * w**2 * v),))
    else:
        spectrum = Spectrum(n * w * (v + mu**2), ((n, w * v, 4 * n * w**2 * v * mu**2),))
    name, text = _NAMES[kind]
    W, M, V = map(printing.text, (w, mu, v))
    weights = f"every entry of a is {W}" if kind == "a" else "A = I" + f" times {W}" * (w != 1)
    remark = f"Here {text}, where {weights}, and the {n} entries of x are independent N({M}, {V})."
    conditions = tuple(x for x in needs if x.relation is not sp.true)
    return Given(name, spectrum, signed is not None, (remark,), None, (w, mu, v, n), conditions)
