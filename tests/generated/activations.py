"""Gaussian statistics of random activations, against Gauss-Legendre panels in mpmath."""

from functools import cache, partial
from itertools import pairwise

from mpmath import mp
from mpmath.calculus.quadrature import GaussLegendre

import rmtsym as rs

from .functions import PRECISE, function
from .harness import Case, agree


@cache
def _rule():
    return [((x + 1) / 2, w / 2) for x, w in GaussLegendre(mp).calc_nodes(4, 200)]


def _nodes(s, sd):
    """Standard normal points and weights. Panels are cut at kinks, and graded towards features."""
    kinks = [k / sd for k in s.kinks if abs(k) < 38 * sd]
    reach = 22 if s.has("wild") and sd > 1 else 12
    cuts = {mp.mpf(k) for k in range(-reach, reach + 1, 1 if s.has("wild") and sd > 1 else 3) if k}
    features = [0, 1, 2, 3, *(4.5 * 2.25**k for k in range(15))]
    cuts |= {side * t / sd for t in features for side in (-1, 1) if t < 12 * sd}
    cuts |= {k + j / k for k in kinks if abs(k) > 4 for j in (-50, -15, 5, 20, 50)}
    cuts |= {
        k + side * 2.5**-j / max(sd, 1) for k in kinks * s.has("root") for side in (-1, 1) for j in range(6)
    }
    cuts = sorted({x for x in cuts if all(abs(x - k) > 0.05 * min(1 / sd, 0.1) for k in kinks)} | {*kinks})
    for lo, hi in pairwise(cuts):
        is_singular = s.has("root") and (lo in kinks or hi in kinks)
        for end, far in [(lo, (lo + hi) / 2), (hi, (lo + hi) / 2)] if is_singular else [(lo, hi)]:
            for u, w in _rule():  # Squaring u makes a square root smooth.
                x = end + (far - end) * (u * u if is_singular else u)
                yield x, abs(far - end) * w * (2 * u if is_singular else 1) * mp.exp(-x * x / 2)


def statistics(s, tau):
    """Each with its error. Lower degrees are taken off before the next is found, so nothing cancels."""
    sd = mp.sqrt(tau)
    x, w = zip(*_nodes(s, sd), strict=True)
    w, y = [k / mp.sqrt(2 * mp.pi) for k in w], [s(sd * k, PRECISE) for k in x]
    found, last, He = {}, [0] * len(x), [1] * len(x)
    noise = 1e-42 * mp.fdot(w, map(abs, y))
    for k in range(4):
        weighted = [a * b for a, b in zip(w, y, strict=True)]
        found[["second_moment", "nu", "d0", "rest"][k]] = (square := mp.fdot(weighted, y)), 1e-28 * square
        a = mp.fdot(weighted, He) / mp.factorial(k)
        spread = 1e-14 * mp.fdot(map(abs, weighted), map(abs, He)) + noise
        found[f"a{k}"] = a * mp.sqrt(mp.factorial(k)), spread
        y = [b - a * h for b, h in zip(y, He, strict=True)]
        last, He = He, [u * h - k * g for u, h, g in zip(x, He, last, strict=True)]
    return found


def check(s, tau, digits):
    act = rs.activation(s.text)
    names = ("a0", "a1", "a2", "a3", "second_moment", "nu", "d0", "d1", "d2")
    table = _table(act, names)
    ours = {name: f.evalf(digits, tau=tau) if digits else f(tau=tau) for name, f in table.items()}
    with mp.workdps(50):
        right = statistics(s, mp.mpf(tau))
        for name, a, scale in (("d1", "a1", tau), ("d2", "a2", 2 * tau**2)):
            value, error = right[a]
            right[name] = value**2 / scale, error * (2 * abs(value) + error) / scale
        # What lies beyond the last panel, and the error of taking off the lower degrees.
        floor = 1e-27 * right["second_moment"][0] if tau > 1e-3 else 1e-45 * right["second_moment"][0]
        for name in names:
            agree(name, ours[name], right[name][0], 2e-10, right[name][1] + floor * (name in ("nu", "d0")))


@cache
def _table(act, names):
    return act.table(names)


def cases(rng):
    s = function(rng)
    top = 1 if s.has("wild") else 8
    for power in {rng.choice([-8, -8, -6, -4]), rng.choice([-3, -2, -1]), 0, rng.choice([1, 2, 4, 6, 8, 8])}:
        tau = float(f"{1 if abs(power) == 8 else rng.choice([0.7, 1, 1.3])}e{min(power, top)}")
        yield Case(s.text, f"tau={tau}", partial(check, s, tau, rng.choice([0] * 7 + [13])))
