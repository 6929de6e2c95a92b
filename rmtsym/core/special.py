"""The special functions of Gaussian integrals that SymPy lacks, as SymPy functions."""

from collections.abc import Callable
from typing import Any

import sympy as sp

from rmtsym.core import transcendental


def _implementation(precise: Callable[..., Any], in_scipy: str = "") -> Any:
    """`sympy.lambdify` calls one function whatever its modules are, so it must take arrays too."""

    def function(*args: Any) -> Any:
        if not any(hasattr(x, "dtype") for x in args):
            return precise(*args)
        import numpy as np
        from scipy import special

        if in_scipy:
            return getattr(special, in_scipy)(*args)
        return np.vectorize(lambda *point: precise(*map(float, point)), otypes=[float])(*args)[()]

    return staticmethod(function)


class RealFunction(sp.Function):  # type: ignore[misc]
    """A real function of real arguments. `_imp_` evaluates it, for `evalf` and `lambdify`."""

    is_real = True
    _imp_: Callable[..., Any]

    def __new__(cls, *args: Any, **options: Any) -> Any:
        """SymPy gives 1/0 and -1/0 one name, so two values at them would cancel as if they were equal."""
        value = super().__new__(cls, *args, **options)
        return sp.nan if value.has(sp.zoo, sp.nan) else value

    def _eval_mpmath(self) -> tuple[Callable[..., Any], tuple[sp.Expr, ...]]:
        return self._imp_, self.args


def density(x: sp.Expr) -> sp.Expr:
    """The standard normal density."""
    return sp.exp(-(x**2) / 2) / sp.sqrt(2 * sp.pi)


def hermite(k: int, x: sp.Expr) -> sp.Expr:
    """The orthonormal Hermite polynomial P_k = He_k/sqrt(k!)."""
    return sp.hermite_prob(k, x) / sp.sqrt(sp.factorial(k))


class Phi(RealFunction):
    """The standard normal CDF."""

    is_positive = True
    _imp_ = _implementation(transcendental.normal_cdf, "ndtr")

    @classmethod
    def eval(cls, x: sp.Expr) -> sp.Expr | None:
        return {sp.S.Zero: sp.S.Half, sp.oo: sp.S.One, -sp.oo: sp.S.Zero}.get(x)

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return density(self.args[0])


class Phi2(RealFunction):
    """Phi2(h, k, rho) = P(x < h, y < k) for standard normal x and y of correlation rho."""

    is_nonnegative = True
    _imp_ = _implementation(transcendental.bivariate_normal_cdf)

    @classmethod
    def eval(cls, h: sp.Expr, k: sp.Expr, rho: sp.Expr) -> sp.Expr | None:
        return Phi(h) * Phi(k) if rho == 0 else None

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        h, k, rho = self.args
        if argindex == 2:
            h, k = k, h
        s = sp.sqrt(1 - rho**2)
        z = (k - rho * h) / s
        return density(h) * (density(z) / s if argindex == 3 else Phi(z))


class OwenT(RealFunction):
    """Owen's T(h, a) = (1/2 pi) int_0^a exp(-h^2 (1 + x^2)/2)/(1 + x^2) dx (Owen 1956)."""

    _imp_ = _implementation(transcendental.owen_t, "owens_t")

    @classmethod
    def eval(cls, h: sp.Expr, a: sp.Expr) -> sp.Expr | None:
        return sp.atan(a) / (2 * sp.pi) if h == 0 or a == 0 else None

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        h, a = self.args
        if argindex == 1:
            return -density(h) * sp.erf(a * h / sp.sqrt(2)) / 2
        return density(h) * density(a * h) / (1 + a**2)


class Dawson(RealFunction):
    """Dawson's function, exp(-x^2) int_0^x exp(y^2) dy."""

    _imp_ = _implementation(transcendental.dawson, "dawsn")

    @classmethod
    def eval(cls, x: sp.Expr) -> sp.Expr | None:
        return sp.S.Zero if x == 0 else None

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return 1 - 2 * self.args[0] * self


class VoigtK(RealFunction):
    """The Voigt function K(x, y): the real part of w(x + iy), where w(z) = exp(-z^2) erfc(-iz)."""

    _imp_ = _implementation(transcendental.voigt_k)

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        x, y = self.args
        if argindex == 1:
            return 2 * (y * VoigtL(x, y) - x * self)
        return 2 * (x * VoigtL(x, y) + y * self) - 2 / sp.sqrt(sp.pi)


class VoigtL(RealFunction):
    """The Voigt function L(x, y): the imaginary part of w(x + iy)."""

    _imp_ = _implementation(transcendental.voigt_l)

    @classmethod
    def eval(cls, x: sp.Expr, y: sp.Expr) -> sp.Expr | None:
        return sp.S.Zero if x == 0 else None

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        K = VoigtK(*self.args)  # Cauchy-Riemann
        return -K.fdiff(2) if argindex == 1 else K.fdiff(1)


def plain(expr: sp.Expr) -> sp.Expr:
    """Write Phi and Dawson's function with SymPy's own erfc and erfi, which all of SymPy understands."""
    if expr.has(Phi):
        expr = expr.replace(Phi, lambda x: sp.erfc(-x / sp.sqrt(2), evaluate=False) / 2)
    if expr.has(Dawson):
        expr = expr.replace(Dawson, lambda x: sp.sqrt(sp.pi) * sp.exp(-(x**2)) * sp.erfi(x) / 2)
    return expr
