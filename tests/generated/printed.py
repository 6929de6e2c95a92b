"""The closed forms of laws and spikes with symbols: in plain SymPy, as code, called, and after `subs`."""

import warnings
from contextlib import suppress
from fractions import Fraction
from functools import cache, partial

import sympy as sp
from mpmath import mp

import rmtsym as rs

from . import meixner
from .harness import Case, Wrong, agree
from .laws import built
from .meixner import DIGITS, TINY
from .spectra import exact


def put(expr, values):
    return sp.S(expr).xreplace({x: sp.S(values[x.name]) for x in sp.S(expr).free_symbols if x.name in values})


def in_sympy(name, expr, values, right, noise=1e-10):
    """An expression that still holds an unknown or an integral makes no claim of its own."""
    try:
        found = put(expr, values)
    except (TypeError, ValueError) as error:
        raise Wrong(f"{name} has no value in SymPy: {error}") from None
    if not (found.free_symbols or found.atoms(sp.Integral, sp.core.function.AppliedUndef)):
        agree(f"{name} in SymPy", complex(found.evalf(30)), right, 1e-9, noise)


@cache
def _compiled(source):
    namespace = {}
    exec(source, namespace)
    return list(namespace.values())[-1]


def _as_code(name, f, values, right):
    """The code may warn that it loses digits."""
    with warnings.catch_warnings(action="ignore"):
        found = _compiled(f.code())(*(float(values[x]) for x in f.parameters))
    agree(f"{name} as code", found, right, 1e-6, 1e-7)


def is_claimed(f, values):
    with suppress(TypeError):
        return all(put(x.relation, values) is sp.true for x in f.conditions)
    return False


def compare(name, f, values, right, has_code=False, may_be_a_limit=False):
    """A formula whose conditions fail makes no claim."""
    if not is_claimed(f, values):
        return
    own = {x.name: values[x.name] for x in f.symbols}
    agree(f"{name} by evalf", f.evalf(**own), right, 1e-9, 1e-10)
    if may_be_a_limit and put(f.expr, values) is sp.nan:
        return
    in_sympy(name, f.expr, values, right)
    in_sympy(f"{name} after subs", f.subs(**own).expr, {}, right)
    if has_code and f.form == "closed":
        _as_code(name, f, values, right)


def near(x):
    return Fraction(mp.nstr(x, 5))


def check_transform(law, values, share, height):
    lo, hi = law.edges
    x, y = near(lo + share * (hi - lo)), near(height * (hi - lo))
    f, z = built(law.call).stieltjes, sp.S(x) + sp.I * sp.S(y)
    if is_claimed(f, values):
        in_sympy("m", f.expr, {**values, "z": z}, law.m(mp.mpc(exact(x), exact(y) or 1e-70)))


def check_density(law, values, share):
    lo, hi = law.edges
    f, x = built(law.call).pdf, near(lo + share * (hi - lo))
    if not is_claimed(f, point := {**values, "x": x}):
        return
    in_sympy("the density", f.expr, point, right := law.density(exact(x)))
    _as_code("the density", f, point, right)


def check_ends(law, values):
    if not is_claimed(ours := built(law.call), values):
        return
    for key, found, right in zip(("lower", "upper"), ours.support()[0], law.edges, strict=True):
        in_sympy(f"the {key} end of the support", found, values, right)
        compare(f"the {key} edge", ours.edges[key], values, right)
    atoms = [
        (complex(put(x, values)), complex(put(w, values)))
        for x, w in ours.atoms()
        if put(x, values).is_finite
    ]
    agree("the mass of the atoms", sum(w for _, w in atoms), sum(w for _, w in law.atoms), 1e-9, 1e-12)
    for at, mass in law.atoms:
        agree(f"the mass at {float(at)}", sum(w for x, w in atoms if abs(x - at) < 1e-9), mass)


def check_moments(law, values, has_code):
    ours, mean = built(law.call), law.mean(lambda x: x)
    compare("the mean", ours.moment(1), values, mean)
    compare(
        "the third cumulant", ours.free_cumulant(3), values, law.mean(lambda x: (x - mean) ** 3), has_code
    )


# Each function of x and u, with the x at which it is singular.
FUNCTIONS = {
    "1/(x + u)": (lambda x, u: 1 / (x + u), lambda u: -u),
    "1/(u - x)": (lambda x, u: 1 / (u - x), lambda u: u),
    "x/(x + u)^2": (lambda x, u: x / (x + u) ** 2, lambda u: -u),
    "1/(1 + u*x)": (lambda x, u: 1 / (1 + u * x), lambda u: -1 / u),
    "1/x": (lambda x, u: 1 / x, lambda u: 0),
    "1/x^2": (lambda x, u: 1 / x**2, lambda u: 0),
    "log(x)": (lambda x, u: mp.log(x), lambda u: 0),
    "log(x + u)": (lambda x, u: mp.log(x + u), lambda u: -u),
    "log(u - x)": (lambda x, u: mp.log(u - x), lambda u: u),
    "log(-1 - x)": (lambda x, u: mp.log(-1 - x), lambda u: -1),
    "log(1 + u*x)": (lambda x, u: mp.log(1 + u * x), lambda u: -1 / u),
}


def check_mean(law, values, text, u, is_symbol, has_code):
    """A closed form must also leave out the values at which the mean does not exist."""
    (g, pole), (lo, hi) = FUNCTIONS[text], law.edges
    g, pole = partial(g, u=exact(u)), pole(exact(u))
    if min(abs(pole - lo), abs(pole - hi)) < 1e-3 * (hi - lo) and (text != "log(x)" or lo):
        return  # The reference cannot integrate so near to a pole.
    is_singular = lo < pole < hi or any(abs(x - pole) < TINY for x, _ in law.atoms)
    exists = not is_singular and not any(mp.im(g(x)) for x in law.ends if x != pole)
    try:
        f = built(law.call).expect(text if is_symbol else text.replace("u", f"({u})"))
    except rs.RmtsymError:
        if exists:
            raise
        return
    point = {**values, "u": Fraction(u)}
    if exists and f.form == "closed":
        compare("the mean", f, point, law.mean(g), has_code, may_be_a_limit=True)
    elif f.form == "closed" and is_claimed(f, point) and put(f.expr, point).is_finite:
        raise Wrong(f"the mean does not exist, but is given as {put(f.expr, point).evalf()}")


def check_inverses(law, values, side, distance, has_code):
    """From a z beyond the spectrum to the w of each transform."""
    ours, ends = built(law.call), [*law.ends, 0]
    z = (max if side > 0 else min)(ends) + side * distance * (max(ends) - min(ends))
    w = near(-law.m(z))
    z = mp.findroot(lambda z: law.m(z) + exact(w), (z, z * (1 + 1e-6)), tol=1e-60)
    compare("R", ours.r_transform, {**values, "w": w}, z - 1 / exact(w), has_code)
    compare("R(0)", ours.r_transform, {**values, "w": 0}, mean := law.mean(lambda x: x))
    if abs(mean) > 1e-9 and (law.ends[0] * law.ends[-1] >= 0 or abs(z * mean) > 9 * max(ends, key=abs) ** 2):
        w = near(-1 - z * law.m(z))
        z = mp.findroot(lambda z: 1 + z * law.m(z) + exact(w), (z, z * (1 + 1e-6)), tol=1e-60)
        compare("S", ours.s_transform, {**values, "w": w}, (1 + exact(w)) / (exact(w) * z), has_code)
        compare("S(0)", ours.s_transform, {**values, "w": 0}, 1 / mean)


def check_atoms_alone(call, k, places):
    """Two atoms of equal mass, which may be one, at places that depend on k."""
    right = sum(1 / (x - 2j) for x in places) / 2
    in_sympy("m", built(call).stieltjes.expr, {"k": k, "z": 2 * sp.I}, right)
    in_sympy("the second moment", built(call).moment(2).expr, {"k": k}, sum(x * x for x in places) / 2)


def _atoms_alone(rng):
    k = rng.choice([1, 2, 5])
    call, places = rng.choice(
        [
            ("discrete(['k'])", [k, k]),
            ("discrete([1, 'k'])", [1, k]),
            ("law('m*(k - z) = 1')", [k, k]),
            ("law('2*m = 1/(k - z) - 1/(1 + z)')", [-1, k]),
        ]
    )
    suffix, image = rng.choice(
        [("", float), (".affine(-2, 1)", lambda x: 1 - 2 * x), (".inverse(3)", lambda x: 1 / (x + 3))]
    )
    return Case(
        call + suffix, f"{k=}", partial(check_atoms_alone, call + suffix, k, list(map(image, places)))
    )


def _each_precisely(name, law, values, checks):
    def precisely(check, point):
        with mp.workdps(DIGITS):
            check(law, values, *point)

    given = ", ".join(f"{x} = {y}" for x, y in values.items())
    for check, *point in checks:
        yield Case(name, f"{given}: {check.__name__}{tuple(point)}", partial(precisely, check, point))


def law_forms(rng):
    (law, values), pick = meixner.drawn(rng), rng.choice
    shares, codes = [-3.01, -0.013, 0.21, 0.77, 1.013, 4.01], [True, False, False, False]
    checks = [(check_ends,), (check_moments, pick(codes))]
    checks += [(check_density, x) for x in rng.sample(shares, 3)]
    checks += [(check_transform, pick(shares), y) for y in (0, 0, 1e-3, -1e-3, 2, -2)]
    checks += [(check_inverses, side, pick([0.01, 1, 1000]), pick(codes)) for side in (-1, 1)]
    for text in rng.sample(list(FUNCTIONS), 4):
        u = pick(["-20", "-1/2", "-1/50", "1/50", "1/2", "1", "3", "20"])
        checks.append((check_mean, text, u, rng.random() < 0.7, pick(codes)))
    yield from _each_precisely(law.call, law, values, checks)
    yield _atoms_alone(rng)


@cache
def spike(call, kind):
    return rs.spike(built(call), kind)


def _strength(law, kind, z):
    """The strength that puts an outlier at z (Benaych-Georges and Nadakuditi 2011, 2012)."""
    m, c = law.m(z).real, law.ratio or 1
    if kind in ("additive", "multiplicative"):
        return -1 / m if kind == "additive" else -1 / (1 + z * m)
    companion = c * m - (1 - c) / z
    return -1 / companion - 1 if kind == "population" else 1 / (z * m * companion)


def _is_past(strength, ell, kind):
    """With a mean below 0, the strength of a scaling passes through infinity."""
    return strength > ell or (kind == "multiplicative" and strength < 0 < ell)


def _threshold(law, kind):
    found = _strength(law, kind, law.ends[-1] + 1e-60)
    return mp.inf if kind == "multiplicative" and found < 0 else found


def _outlier(law, kind, ell):
    """The extreme eigenvalue, and whether it is apart. The strength rises with z beyond the spectrum."""
    is_top = ell >= 0
    if kind == "population":  # Its own eigenvalue sticks to the nearer edge.
        is_top = (
            2 * ell
            >= sum(_strength(law, kind, x + 1e-60 * k) for x, k in zip(law.edges, (-1, 1), strict=True))
            - TINY
        )
    end = (law.edges if kind == "population" else law.ends)[-is_top]
    far = 1e6 if is_top else -1e6 if kind == "additive" else 1e-25
    inner = end + (1e-60 if is_top else -1e-60)
    if not is_top and far >= end:
        return end, False
    critical = _threshold(law, kind) if is_top else _strength(law, kind, inner)
    if (ell - critical) * (1 if is_top else -1) < 1e-20:
        return end, False
    lo, hi = sorted([mp.mpf(far), inner])
    for _ in range(160):
        lo, hi = (lo, x) if _is_past(_strength(law, kind, x := (lo + hi) / 2), ell, kind) else (x, hi)
    return x, True


def check_threshold(law, values, kind, has_code):
    f, right = spike(law.call, kind).threshold, _threshold(law, kind)
    if right < 1e20:
        compare("the threshold", f, values, right, has_code)
    elif is_claimed(f, values):
        with suppress(rs.RmtsymError):
            agree("the threshold", f(**{x: float(y) for x, y in values.items()}), mp.inf, 0)
        if put(f.expr, values).is_Number and put(f.expr, values) != sp.oo:
            raise Wrong(f"no strength gives an outlier, but the threshold is {put(f.expr, values)}")


def check_outlier(law, values, kind, ell, has_code):
    ours, point = spike(law.call, kind), {**values, "ell": Fraction(ell)}
    z, is_apart = _outlier(law, kind, ell := exact(ell))
    compare("the location", ours.location, point, z, has_code)
    # First-order perturbation theory: the alignment is the rate at which the eigenvalue moves.
    rate = 2e-20 / (_strength(law, kind, z + 1e-20) - _strength(law, kind, z - 1e-20)) if is_apart else 0
    if rate and kind != "additive":
        rate *= -law.m(z) * ell if kind == "information-plus-noise" else (1 + ell) / z
    compare("the alignment", ours.alignment, point, rate, has_code)
    if kind == "information-plus-noise":
        right = rate and rate / (ell * z * law.m(z) ** 2)
        compare("the right alignment", ours.right_alignment, point, right)
    if (
        is_apart
        and (kind == "additive" or z > law.edges[1])
        and min(abs(z - x) for x in law.ends) > 1e-3 * abs(z)
    ):
        x = near(z)
        compare("the strength", ours.strength, {**values, "eigenvalue": x}, _strength(law, kind, exact(x)))


def spike_forms(rng):
    law, values = meixner.drawn(rng)
    kinds = ["additive"] + ["multiplicative"] * (law.ends[-1] > 0)
    kind = rng.choice(kinds + ["population", "information-plus-noise"] * (law.ratio is not None))
    strengths = ["0", "1/20", "1/2", "1", "3", "200"]
    if kind == "additive" or (law.ends[0] >= 0 and kind != "information-plus-noise"):
        strengths += ["-1/20", "-1/2", "-19/20", *["-3", "-200"] * (kind == "additive")]
    has_code = rng.random() < 0.25
    checks = [(check_threshold, kind, has_code)]
    checks += [
        (check_outlier, kind, ell, has_code and not k) for k, ell in enumerate(rng.sample(strengths, 5))
    ]
    yield from _each_precisely(f"spike({law.call}, {kind!r})", law, values, checks)
