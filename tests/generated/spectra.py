"""Random laws, each written twice: as a call to rmtsym, and as a Stieltjes transform in mpmath."""

from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

from mpmath import mp

from .harness import NoReference

RATIOS = [1e-8, 1e-4, 0.01, 0.1, 0.5, 0.5, 0.999, 1 - 1e-8, 1, 1, 1 + 1e-8, 1.001, 2, 2, 10, 1e4, 1e8]
MODERATE = [0.01, 0.1, 0.25, 0.5, 0.999, 1, 1.001, 2, 4, 100]


class Spectrum(NamedTuple):
    call: str  # an expression in the functions of rmtsym
    m: Callable  # for z off the real axis
    radius: float  # a bound on the size of the eigenvalues
    ratio: float | None = None


def exact(x):
    """A float stands for its shortest decimal."""
    x = Fraction(str(x))
    return mp.mpf(x.numerator) / x.denominator


def fixed_point(image, z, radius):
    """The w = image(w, z) that is near z far out. A map of the upper half-plane has no other there."""
    if z.imag < 0:
        return fixed_point(image, z.conjugate(), radius).conjugate()
    height, share = max(30 * mp.mpf(radius), z.imag), mp.mpf(0.2)
    w = mp.mpc(z.real, height)
    for _ in range(4):
        w = image(w, mp.mpc(z.real, height))
    for _ in range(600):
        lower = max(height * share, z.imag)
        new = _secant(image, w, mp.mpc(z.real, lower), 1e-8 if lower > z.imag else 1e-40)
        if new is not None and new.imag > 0 and (share > 0.15 or abs(new - w) < 0.3 * abs(w)):
            if lower == z.imag:
                return new
            height, share, w = lower, max(share**2, 1e-6) if abs(new - w) < 0.1 * abs(w) else 0.2, new
        elif (share := mp.sqrt(lower / height)) > 0.999:
            break
    raise NoReference


def _secant(image, w, z, tolerance):
    other = w + 1e-5j * w.imag
    there = image(other, z) - other
    for _ in range(25):
        if (here := image(w, z) - w) == there:
            return w
        other, there, w = w, here, w - here * (w - other) / (here - there)
        if abs(w - other) < tolerance * abs(w.imag) + 1e-55 * abs(w):
            return w
    return None


def _root(z, lo, hi):
    return mp.sqrt(z - lo) * mp.sqrt(z - hi)


def marchenko_pastur(rng, ratios=RATIOS):
    ratio, variance = rng.choice(ratios), rng.choice([1, 1, 1, 2.5, *[1e-8, 1e8] * (ratios is RATIOS)])

    def m(z):
        c, z = exact(ratio), z / exact(variance)
        root = _root(z, (1 - mp.sqrt(c)) ** 2, (1 + mp.sqrt(c)) ** 2)
        return (1 - c - z + root) / (2 * c * z) / exact(variance)

    return Spectrum(f"marchenko_pastur({ratio}, {variance})", m, variance * (1 + ratio**0.5) ** 2, ratio)


def semicircle(rng, ratios=RATIOS):
    v = rng.choice(ratios)

    def m(z):
        return (_root(z, -2 * mp.sqrt(exact(v)), 2 * mp.sqrt(exact(v))) - z) / (2 * exact(v))

    return Spectrum(f"semicircle({v})", m, 2 * v**0.5)


def kesten_mckay(rng, ratios=RATIOS):
    degree = rng.choice([2, 3, 4, 7.5, *[2.000001, 1e6] * (ratios is RATIOS)])

    def m(z):
        d = exact(degree)
        return -2 * (d - 1) / ((d - 2) * z + d * _root(z, -2 * mp.sqrt(d - 1), 2 * mp.sqrt(d - 1)))

    return Spectrum(f"kesten_mckay({degree})", m, 2 * degree**0.5)


def wachter(rng, ratios=RATIOS):
    first, second = rng.sample([rng.choice(ratios), rng.choice([x for x in ratios if x >= 1])], 2)

    def m(z):
        a, b = exact(first), exact(second)
        lo, hi = ((mp.sqrt(a * (a + b - 1)) + side * mp.sqrt(b)) ** 2 / (a + b) ** 2 for side in (-1, 1))
        return ((a + b - 2) * z + 1 - a - (a + b) * _root(z, lo, hi)) / (2 * z * (z - 1))

    return Spectrum(f"wachter({first}, {second})", m, 1)


def discrete(rng, ratios=RATIOS, signs=(1,)):
    pools = [[0, 0.5, 1, 2, 3, 7]] * 3 + [[k / 4 for k in range(1, 60)]]
    if ratios is RATIOS:
        pools += [[0, 1e-8, 1e-4, 1, 1e4, 1e8], [1, 1.000001, 1.001, 1.1], [1e-12, 2e-12, 7e-12]]
    pool = rng.choice(pools)
    values = [x * rng.choice(signs) for x in rng.sample(pool, rng.choice([2, 2, 3, min(len(pool), 14)]))]
    weights = [rng.choice([1, 1, 1, 2, 5, *[1e-6] * (ratios is RATIOS)]) for _ in values]
    with mp.workdps(100):
        total = sum(map(exact, weights))
        pairs = [(exact(t), exact(w) / total) for t, w in zip(values, weights, strict=True)]
    return Spectrum(
        f"discrete({values}, {weights})", lambda z: sum(w / (t - z) for t, w in pairs), max(map(abs, values))
    )


def _affine(law, scale, shift):
    return Spectrum(
        f"({scale}*{law.call} + {shift})",
        lambda z: law.m((z - exact(shift)) / exact(scale)) / exact(scale),
        abs(scale) * law.radius + abs(shift),
    )


def positive(rng, ratios=MODERATE):
    return rng.choice([discrete, discrete, marchenko_pastur, marchenko_pastur, wachter])(rng, ratios)


def simple(rng, ratios=MODERATE):
    law = rng.choice([positive, positive, semicircle, kesten_mckay, lambda *x: discrete(*x, (1, -1))])(
        rng, ratios
    )
    return _affine(law, rng.choice([-1, 0.5, 2]), rng.choice([0, -1, 3])) if rng.random() < 0.2 else law


def sample_covariance(rng):
    population = discrete(rng) if rng.random() < 0.8 else positive(rng)
    ratio = rng.choice(RATIOS if population.call.startswith("discrete") else MODERATE)
    radius = population.radius * (1 + ratio**0.5) ** 2

    def m(z):
        c = exact(ratio)
        u = fixed_point(lambda u, z: z + c * u * (1 + u * population.m(u)), z, radius)
        return u * population.m(u) / z

    return Spectrum(f"sample_covariance({population.call}, {ratio})", m, radius, ratio)


def _h(law, w):
    return -1 / law.m(w) - w


def free_add(rng):
    a, b = simple(rng), simple(rng, rng.choice([MODERATE] * 4 + [RATIOS]))

    def m(z):
        return a.m(fixed_point(lambda w, z: z + _h(b, z + _h(a, w)), z, a.radius + b.radius))

    return Spectrum(f"free_add({a.call}, {b.call})", m, a.radius + b.radius)


def free_multiply(rng):
    a, b = simple(rng), positive(rng)

    def m(z):
        w = fixed_point(lambda w, z: -z / _h(b, -z / _h(a, w)), z, 10 * a.radius * b.radius)
        return w * a.m(w) / z

    return Spectrum(f"free_multiply({a.call}, {b.call})", m, a.radius * b.radius)


def _quadratic(rng):
    """a P1 + b P2, so that a1 = a and nu = a^2 + b^2."""
    a, b = rng.choice([(1, 1), (0, 1), (1, 0), (-2, 0.5), (0.5, 3), (1e-4, 1), (1, 1e-4), (1, 0.1)])
    return f"'{a}*t + {b}*(t^2 - 1)/sqrt(2) + {rng.choice([0, 2])}'", a, b


def inner_product_kernel(rng):
    (text, a1, a2), ratio = _quadratic(rng), rng.choice(RATIOS)
    radius = (abs(a1) + a2) * (2 / ratio**0.5 + 1 / ratio)

    def m(z):
        a, b, c = exact(a1), exact(a2), exact(ratio)
        return -1 / fixed_point(lambda w, z: z - a * a / (c * w - a) - b * b / (c * w), z, radius)

    return Spectrum(f"inner_product_kernel({text}, {ratio})", m, radius)


def random_feature_spectrum(rng):
    """The Gaussian equivalent: a sample covariance of a^2 WW' + b^2, whose rows number width times p."""
    (text, a1, a2), ratio, width = _quadratic(rng), rng.choice(MODERATE), rng.choice(MODERATE)
    radius = (a1**2 * (1 + width**0.5) ** 2 + a2**2) * (1 + (ratio * width) ** 0.5) ** 2

    def population(u):
        a, b, c = exact(a1), exact(a2), exact(width)
        if not a:
            return 1 / (b * b - u)
        z = (u - b * b) / a**2
        return (1 - c - z + _root(z, (1 - mp.sqrt(c)) ** 2, (1 + mp.sqrt(c)) ** 2)) / (2 * c * z * a**2)

    def m(z):
        u = fixed_point(lambda u, z: z + exact(ratio) * exact(width) * u * (1 + u * population(u)), z, radius)
        return u * population(u) / z

    return Spectrum(f"random_feature_spectrum({text}, {ratio}, {width})", m, radius, ratio * width)


def covariance_mixture(rng):
    """Classes that are multiples of one diagonal, which makes the model separable."""
    diagonal, scales = rng.sample([0, 0.5, 1, 2, 8], 2), rng.sample([0.25, 1, 2, 64], rng.choice([2, 3]))
    ratio, shares = rng.choice(MODERATE), [rng.choice([1, 1, 3]) for _ in scales]
    radius = max(diagonal) * max(scales) * (1 + ratio**0.5) ** 2

    def image(u, z):
        delta = exact(ratio) * u / z * sum(t / (t - u) for t in diagonal) / 2
        return z * sum(shares) / sum(w * s / (1 + s * delta) for w, s in zip(shares, scales, strict=True))

    def m(z):
        u = fixed_point(image, z, 10 * radius)
        return u / z * sum(1 / (t - u) for t in diagonal) / 2

    covariances = [[s * t for t in diagonal] for s in scales]
    return Spectrum(f"covariance_mixture({covariances}, {ratio}, {shares})", m, radius, ratio)


def image(rng):
    law = rng.choice([marchenko_pastur, sample_covariance])(rng)
    kind, shift = rng.randrange(3), float(f"{law.radius * rng.choice([1e-6, 0.1, 1, 100]):.1g}")
    if kind == 0:
        return _affine(law, rng.choice([-1, 1e-6, 3]), rng.choice([0, shift, -shift]))
    if kind == 1:
        return Spectrum(
            f"{law.call}.inverse({shift})", lambda z: -(1 + law.m(1 / z - exact(shift)) / z) / z, 1 / shift
        )

    def m(z):
        return exact(law.ratio) * law.m(z) - (1 - exact(law.ratio)) / z

    return Spectrum(f"{law.call}.companion()", m, law.radius)


MAKERS = (
    *(marchenko_pastur, semicircle, kesten_mckay, wachter, inner_product_kernel, random_feature_spectrum),
    *(covariance_mixture, image, image, free_add, free_add, free_multiply, free_multiply),
    *[sample_covariance] * 4,
)
