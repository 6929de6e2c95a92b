"""Special functions at mpmath's working precision."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from mpmath import libmp, mp

from rmtsym.reference.isolation import turn


@contextmanager
def precision(digits: int) -> Iterator[None]:
    """Work at this many digits, whatever other threads do."""
    with turn(), mp.workdps(digits):
        yield


def _guard(*values: Any) -> int:
    """Bits lost when exp(-x^2) is formed from a rounded x."""
    return 20 + 2 * int(max(0, *map(mp.mag, values)))


def normal_cdf(x: Any) -> Any:
    if abs(x) > 1e100:  # Beyond mpmath's erfc. No sum can tell this tail from 0.
        return mp.mpf(x > 0)
    with mp.extraprec(_guard(x)):
        return mp.erfc(-x / mp.sqrt(2)) / 2


def erfcx(x: Any) -> Any:
    """exp(x^2) erfc(x)."""
    if x > 1e100:
        return mp.hyperu(0.5, 0.5, x * x) / mp.sqrt(mp.pi)
    with mp.extraprec(_guard(x)):
        return mp.exp(x * x) * mp.erfc(x)


def softplus(x: Any) -> Any:
    """log(1 + exp(x))."""
    if mp.mag(x) < 8:  # On mpmath's raw numbers, since quadrature spends most of its time here.
        exact_sum = libmp.mpf_add(libmp.fone, mp.exp(x)._mpf_)
        return mp.make_mpf(libmp.mpf_log(exact_sum, mp.prec, "n"))
    small = mp.exp(-abs(x)) if mp.mag(x) < 330 else mp.zero
    return max(x, 0) + (small if small < mp.eps else mp.log1p(small))


def dawson(x: Any) -> Any:
    with mp.extraprec(_guard(x)):
        return mp.sqrt(mp.pi) / 2 * mp.exp(-(mp.mpf(x) ** 2)) * mp.erfi(x)


def _faddeeva(x: Any, y: Any) -> Any:
    with mp.extraprec(_guard(x, y)):
        z = mp.mpc(x, y)
        return mp.exp(-z * z) * mp.erfc(-1j * z)


def voigt_k(x: Any, y: Any) -> Any:
    return _faddeeva(x, y).real


def voigt_l(x: Any, y: Any) -> Any:
    return _faddeeva(x, y).imag


def owen_t(h: Any, a: Any) -> Any:
    """Owen's T, to full relative precision.

    For 0 < a <= 1, put x^2/(1 + x^2) for the variable and expand. With r = a^2/(1 + a^2),
    q = h^2 (1 + a^2)/2 and Q the regularised upper gamma function, every term is positive:

        T = a/(2 pi (1 + a^2)) sum_k (2k)!!/(2k + 1)!! r^k Q(k + 1, q).
    """
    if a <= 0:
        return -owen_t(h, -a) if a else mp.zero
    with mp.extraprec(_guard(h)):
        h, a = abs(mp.mpf(h)), mp.mpf(a)
        if mp.isinf(a) or (a * h) ** 2 > 2 * mp.prec:
            return normal_cdf(-h) / 2
        if a > 1:
            u, v = normal_cdf(-h), normal_cdf(-a * h)
            return (u + v) / 2 - u * v - owen_t(a * h, 1 / a)
        r, q = a * a / (1 + a * a), h * h * (1 + a * a) / 2
        weight, total, k = mp.one, mp.zero, 0
        poisson = Q = mp.exp(-q)
        while (term := weight * Q) > total * mp.eps:
            total += term
            k += 1
            weight *= r * (2 * k) / (2 * k + 1)
            poisson *= q / k
            Q += poisson
        return a * total / (2 * mp.pi * (1 + a * a))


def _wedge(h: Any, a: Any) -> Any:
    """T(h, inf) - T(h, a), to full relative precision. It is smaller than its terms by about exp(-q).

    For large q = (a h)^2/2, put a^2 (1 + v) for the squared variable. Watson's lemma then expands the
    integral of exp(-q v)/(sqrt(1 + v) (1 + r v)), with an error below the first term left out.
    """
    q = (a * h) ** 2 / 2 if a > 0 else 0
    if q < mp.prec + 20:
        with mp.extraprec(int(1.5 * q) + 10 + int(mp.mag(1 + abs(a)))):
            return normal_cdf(-abs(h)) / 2 - owen_t(h, a)
    r, root, c, weight, total, n = a * a / (1 + a * a), mp.one, mp.one, 1 / q, mp.zero, 0
    while abs(term := weight * c) > total * mp.eps:
        total += term
        n += 1
        root *= mp.mpf(2 * n - 1) / (2 * n)
        c, weight = root + r * c, -weight * n / q
    return total * r / (4 * mp.pi * a) * _far_exp(-q - h * h / 2)


def _far_exp(x: Any) -> Any:
    return mp.exp(x) if x > -1e200 else mp.zero


def bivariate_normal_parts(h: Any, k: Any, rho: Any) -> list[Any]:
    """Terms that sum to P(x < h, y < k), by Owen's (1956) formula. They cancel only near rho = -1."""
    if abs(rho) >= 1:
        h, k = sorted([h, k])
        return [normal_cdf(h)] if rho > 0 else [normal_cdf(h), -normal_cdf(-k)] if h > -k else [mp.zero]
    if h == 0 and k == 0:
        return [mp.acos(-rho) / (2 * mp.pi)]
    s = mp.sqrt((1 - mp.mpf(rho)) * (1 + rho))
    parts = [mp.mpf(0.5 * ((h > 0) + (k > 0) - (h * k < 0)))]
    for x, y in ((h, k), (k, h)):
        if x:
            parts.append(-mp.sign(x) * _wedge(mp.mpf(x), (rho * x - y) / (abs(x) * s)))
    return parts


def bivariate_normal_cdf(h: Any, k: Any, rho: Any) -> Any:
    """P(x < h, y < k), to full relative precision."""
    if not all(map(mp.isfinite, (h, k, rho))):
        return mp.nan if any(map(mp.isnan, (h, k, rho))) else normal_cdf(min(h, k))
    extra = 30
    while True:
        with mp.extraprec(extra + _guard(h, k, (abs(h) + abs(k)) / mp.sqrt(abs(1 - abs(rho)) or 1))):
            parts = bivariate_normal_parts(h, k, rho)
            total = mp.fsum(parts)
        if abs(total) >= mp.ldexp(max(map(abs, parts)), -extra):
            return total
        extra *= 3
