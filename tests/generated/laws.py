"""Transforms, densities, edges, CDFs and spikes of random laws, against their equations solved in mpmath."""

from functools import cache, partial

import numpy as np
from mpmath import mp

import rmtsym as rs

from . import spectra
from .harness import Case, NoReference, Wrong, agree

DIGITS = 90


@cache
def built(call):
    """The call was written by `spectra`, so that a failing case can be pasted into Python."""
    return eval(call, {name: getattr(rs, name) for name in rs.__all__ if name + "(" in call})


def on_axis(law, x):
    return law.m(mp.mpc(x, 1e-32 * (abs(x) or law.radius)))


def check_transform(law, z):
    with mp.workdps(DIGITS):
        agree("m", built(law.call).stieltjes(z), law.m(mp.mpc(z)))


def _interval(law, pick):
    support = built(law.call).support()
    if not support:
        raise Wrong("there is no continuous part")
    atoms = [x for x, _ in built(law.call).atoms() if x]
    if any(abs(x - edge) < 1e-13 * abs(x) for x in atoms for edge in np.ravel(support)) or any(
        lo == hi for lo, hi in support
    ):
        raise NoReference  # The checks take floats, which cannot come between these ends.
    return support[int(pick * len(support))]


def check_density(law, pick, share):
    """The allowance is for a relative change of 1e-13 in x."""
    lo, hi = _interval(law, pick)
    x = lo + share * (hi - lo)
    with mp.workdps(DIGITS):
        slack = 1e-13 * max(abs(x), abs(lo)) / (min(x - lo, hi - x) or 1e-300)
        agree(f"pdf({x})", built(law.call).pdf(x), on_axis(law, x).imag / mp.pi, 1e-9 + slack)


def check_edge(law, pick, side):
    edge = _interval(law, pick)[side]
    ends = [x for pair in built(law.call).support() for x in pair if x != edge]
    step = min(1e-9 * abs(edge) or 1e-13 * law.radius, min(abs(x - edge) for x in ends) / 3) * (2 * side - 1)
    with mp.workdps(DIGITS):
        inner, outer = (on_axis(law, edge + k * mp.mpf(step)) for k in (-1, 1))
        if not outer.imag < 1e-9 * inner.imag:
            raise Wrong(
                f"{edge} is no edge: Im m is {float(inner.imag)} inside and {float(outer.imag)} outside"
            )


def _mass(ours, lo, hi):
    """The integral of the density, which `check_density` vouches for, by the tanh-sinh rule."""
    marks = sorted({0, *(x for x, _ in ours.atoms()), *np.linspace(lo, hi, 6)})
    cuts = np.array([lo, *(x for x in marks if lo < x < hi), hi])[:, None]
    k = np.arange(-32 * 4, 32 * 4 + 1) / 32
    near = 1 / (1 + np.exp(np.pi * np.abs(np.sinh(k))))
    x = np.where(k < 0, cuts[:-1] + np.diff(cuts, axis=0) * near, cuts[1:] - np.diff(cuts, axis=0) * near)
    terms = (
        np.nan_to_num(ours.pdf(x), posinf=0) * np.diff(cuts, axis=0) * np.pi * np.cosh(k) * near * (1 - near)
    )
    lost = 3 * max(terms[:, np.abs(k) > 2.3].sum() / 32 * (np.abs(terms[:, np.abs(k) > 2.3]).max() > 1e-9), 0)
    fine, middle, coarse = (step * terms[:, ::step].sum() / 32 for step in (1, 2, 4))
    # Floats come no closer to a hard edge than their spacing.
    lost += sum(2 * fine * (np.spacing(abs(x)) / (hi - lo)) ** 0.5 for x in (lo, hi) if ours.pdf(x) == np.inf)
    # Near a cusp the rule is slow, and two passes may agree by chance.
    return fine, abs(fine - middle) + lost + abs(middle - coarse) * (abs(middle - coarse) > 1e-5)


def check_distribution(law, pick, share):
    """The mass on each side of a point, its quantile, and the atoms. Together these leave no mass unseen."""
    ours, (lo, hi) = built(law.call), _interval(law, pick)
    x, slack = lo + share * (hi - lo), 1e-10 + 1e-14 * max(abs(lo), abs(hi)) / (hi - lo)
    with mp.workdps(DIGITS):
        for at, mass in ours.atoms():
            h = 1e-14 * abs(at) or 1e-40 * law.radius
            agree(f"the atom at {at}", mass, h * law.m(mp.mpc(at, h)).imag, 1e-3 if at else 1e-9, 1e-12)
    for name, side, a, b in (("cdf", -1, -np.inf, x), ("sf", 1, x, np.inf)):
        parts = [_mass(ours, max(a, s), min(b, t)) for s, t in ours.support() if max(a, s) < min(b, t)]
        mass, error = np.sum(parts, axis=0)
        mass += sum(w for at, w in ours.atoms() if a < at <= b)
        agree(f"{name}({x})", getattr(ours, name)(x), mass, 0, slack + error)
        if side < 0:
            agree(f"the CDF at the quantile {mass}", ours.cdf(ours.ppf(ours.cdf(x))), ours.cdf(x), 0, slack)


def check_moments(law):
    with mp.workdps(DIGITS):
        z = mp.mpc(0, 1e12 * law.radius)
        series = -(1 + z * law.m(z)) * z  # the mean, plus the second moment over z
        mean, square = series.real, -series.imag * z.imag
        agree("the mean", built(law.call).mean(), mean, 1e-10, 1e-20 * law.radius)
        agree("the variance", built(law.call).var(), square - mean**2, 1e-9, 1e-22 * law.radius**2)


def laws(rng):
    law = rng.choice(spectra.MAKERS)(rng)
    yield Case(law.call, "moments", partial(check_moments, law))
    for heights in ([1e-12, 1e-6, -1e-3], [0.1, -1, 1e3, 1e9]):
        z = complex(rng.choice([-0.5, 0, 1e-7, 1e-3, 0.1, 0.31, 0.9, 20]), rng.choice(heights)) * law.radius
        yield Case(law.call, f"{z=}", partial(check_transform, law, z))
    for check, choices in (
        (check_density, [1e-7, 1e-3, 0.31, 0.62, 0.999, 1 - 1e-7]),
        (check_edge, [0, 1]),
        (check_distribution, [1e-5, 0.13, 0.57, 0.99]),
    ):
        point = round(0.99 * rng.random(), 2), rng.choice(choices)
        yield Case(law.call, f"{check.__name__}{point}", partial(check, law, *point))


def _strength(law, kind, z):
    """The strength that puts an outlier at z (Benaych-Georges and Nadakuditi 2011, 2012), and m there."""
    m, c = on_axis(law, z).real, spectra.exact(law.ratio or 1)
    companion = c * m - (1 - c) / z
    strengths = {"additive": -1 / m, "multiplicative": -1 / (1 + z * m), "population": -1 / companion - 1}
    return strengths.get(kind, 1 / (z * m * companion)), m


def check_spike(law, kind, distance):
    """From a place beyond the top of the spectrum to its strength, and with rmtsym back again."""
    ours = built(law.call)
    top = max([x for x, _ in ours.atoms()] + [hi for _, hi in ours.support()])
    width = top - min(lo for lo, _ in ours.support() or [(0, 0)])
    spike = rs.spike(ours, kind)
    with mp.workdps(DIGITS):
        z = mp.mpf(top + abs(distance) * width)
        (ell, m), h = _strength(law, kind, z), 1e-15 * (z - top)
        if not h:
            raise NoReference  # The distance is lost in rounding the place.
        slope = 2 * h / (_strength(law, kind, z + h)[0] - _strength(law, kind, z - h)[0])  # dz/d ell
        # First-order perturbation theory: the alignment is the rate at which the eigenvalue moves.
        alignment = slope * {"additive": 1, "information-plus-noise": -m * ell}.get(kind, (1 + ell) / z)
        slack = 1e-13 * (abs(ell) * slope + abs(z)) / (z - top)
        moved = abs((float(ell) - ell) * slope)  # by rounding the strength, which may lie just above -1
    if moved > (z - top) / 10:
        raise NoReference  # That rounding takes it a good part of the way to the threshold.
    agree("the location", spike.location(ell=float(ell)), z, 1e-9, 1e-12 * width + 1.1 * moved)
    agree("the alignment", spike.alignment(ell=float(ell)), alignment, 1e-8 + slack)
    agree(
        "the strength", spike.strength(eigenvalue=float(z)), ell, 1e-8 + slack, 1e-12 * (kind == "population")
    )
    threshold = float(spike.threshold)
    if not threshold <= ell:
        raise Wrong(f"the threshold is {threshold}, but {float(ell)} gives an outlier")
    if threshold > 0 and kind != "population":
        agree(
            "the location below the threshold",
            spike.location(ell=threshold * 0.999),
            top,
            1e-9,
            1e-12 * width,
        )
        agree("the alignment below the threshold", spike.alignment(ell=threshold * 0.999), 0)


def spikes(rng):
    law = rng.choice(spectra.MAKERS)(rng)
    kinds = ["additive", *["multiplicative", "information-plus-noise"] * (law.ratio is not None)]
    kind = rng.choice(kinds + ["population"] * law.call.startswith(("sample", "marchenko")) * bool(law.ratio))
    for distance in rng.sample([1e-8, 1e-4, 0.02, 0.5, 10, 1e6], 3):
        yield Case(f"spike({law.call}, {kind!r})", f"{distance=}", partial(check_spike, law, kind, distance))
