"""Random laws with symbols for parameters, each also written as a continued fraction in mpmath.

The free Meixner laws are those whose Jacobi matrix is constant past its first row. They hold every named law
with a quadratic equation, and their transform, edges and atoms need no choice of a square root's branch.
"""

from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

from mpmath import mp

from .spectra import exact

DIGITS = 80
TINY = 1e-30  # Ends that are closer than this are one point.
RATIOS = ["1/100", "1/4", "1/2", "9/10", "1", "1", "11/10", "2", "4", "50"]
SHARES = ["1/10", "1/4", "1/2", "1/2", "3/4", "9/10"]
SCALES = ["1/3", "1", "2", "7"]
SIGNED = ["-5", "-3/2", "-1", "-1/2", "1/3", "1", "3"]


class Known(NamedTuple):
    call: str  # an expression in the functions of rmtsym
    m: Callable  # off the spectrum
    edges: list
    atoms: list
    ratio: object = None

    @property
    def ends(self):
        return sorted([*self.edges, *(x for x, _ in self.atoms)])

    def density(self, x):
        return self.m(mp.mpc(x, 1e-70)).imag / mp.pi if self.edges[0] < x < self.edges[1] else 0

    def mean(self, f):
        lo, hi = self.edges

        def term(angle):
            with mp.workdps(DIGITS):
                x = lo + (hi - lo) * mp.sin(angle) ** 2
                return f(x) * self.density(x) * (hi - lo) * mp.sin(2 * angle)

        with mp.workdps(16):
            bulk = mp.quad(term, [1e-18, 0.05, mp.pi / 2 - 0.05, mp.pi / 2])
        return bulk + sum(w * f(x) for x, w in self.atoms)


class Draw:
    """Draws parameters. Most are written as symbols, whose values are kept in `values`."""

    def __init__(self, rng):
        self.rng, self.values = rng, {}

    def __call__(self, name, choices):
        value = self.rng.choice(choices)
        if self.rng.random() < 0.25 or name in self.values:
            return f"({value})", exact(value)
        # An offset moves each change of sign far from the values that a symbol is commonly tried at.
        offset = 4000 * (choices is SIGNED and self.rng.random() < 0.2)
        self.values[name] = Fraction(value) + offset
        return f"({name} - {offset})" if offset else name, exact(value)


def jacobi(call, a0, b0, a1, b1, ratio=None):
    """m = 1/(a0 - z - b0 t), where t = 1/(a1 - z - b1 t) is the root of least modulus."""

    def m(z):
        root = mp.sqrt((a1 - z) ** 2 - 4 * b1)
        return 1 / (a0 - z - b0 * 2 / max(a1 - z + root, a1 - z - root, key=abs))

    # At a pole, s = 1/t solves s^2 + (a0 - a1) s + b1 - b0 = 0.
    roots = ((a1 - a0 + side * mp.sqrt((a0 - a1) ** 2 - 4 * (b1 - b0))) / 2 for side in (-1, 1))
    poles = [s for s in roots if not mp.im(s) and s * s > b1 + TINY]
    atoms = [(mp.chop(a0 - b0 / s, TINY), 1 / (1 + b0 / (s * s - b1))) for s in poles]
    return Known(call, m, [mp.chop(a1 + side * 2 * mp.sqrt(b1), TINY) for side in (-1, 1)], atoms, ratio)


def _white(call, c, v):
    return jacobi(call, v, c * v * v, v * (1 + c), c * v * v, c)


def _wachter(call, a, b):
    n = a + b
    return jacobi(call, a / n, a * b / n**3, (a * (n - 1) + b) / n**2, a * b * (n - 1) / n**4)


def _with_zeros(call, law, share, ratio=None):
    """This share of the law, and the rest of the mass at 0. The share may be over 1."""
    null = share * sum(w for x, w in law.atoms if not x) + 1 - share
    atoms = [(x, share * w) for x, w in law.atoms if x] + [(mp.zero, null)] * (null > TINY)
    return Known(call, lambda z: share * law.m(z) - (1 - share) / z, law.edges, atoms, ratio)


def _affine(call, law, k, h):
    edges = sorted(mp.chop(k * x + h, TINY) for x in law.edges)
    atoms = [(mp.chop(k * x + h, TINY), w) for x, w in law.atoms]
    return Known(call, lambda z: law.m((z - h) / k) / k, edges, atoms)


def marchenko_pastur(draw):
    (C, c), (V, v) = draw("c", RATIOS), draw("v", SCALES)
    return _white(f"marchenko_pastur('{C}', '{V}')", c, v)


def companion(draw):
    law = draw.rng.choice([marchenko_pastur, marchenko_pastur, singular_population])(draw)
    return _with_zeros(f"{law.call}.companion()", law, law.ratio, 1 / law.ratio)


def singular_population(draw):
    (C, c), (P, p) = draw("c", RATIOS), draw("p", SHARES)
    call = f"sample_covariance([0, 2], '{C}', ['1 - {P}', '{P}'])"
    return _with_zeros(call, _white("", c * p, mp.mpf(2)), p, c)


def wachter(draw):
    (A, a), (B, b) = draw("a", ["1/2", "1", "3/2", "4"]), draw("b", ["3/5", "1", "2", "30"])
    return _wachter(f"wachter('{A}', '{B}')", a, b)


def _projection(P):
    return f"discrete([0, 1], ['1 - {P}', '{P}'])"


def product_of_projections(draw):
    (P, p), (Q, q) = draw("p", SHARES), draw("q", SHARES)
    call = f"free_multiply({_projection(P)}, {_projection(Q)})"
    return _with_zeros(call, _wachter("", q / p, (1 - q) / p), p)


def sum_of_projections(draw):
    P, p = draw("p", SHARES)
    b = p * (1 - p)
    return jacobi(f"free_add({_projection(P)}, {_projection(P)})", 2 * p, 2 * b, mp.one, b)


def semicircle(draw):
    V, v = draw("v", SCALES)
    return jacobi(f"semicircle('{V}')", 0, v, 0, v)


def kesten_mckay(draw):
    D, d = draw("d", ["2", "5/2", "3", "10"])
    return jacobi(f"kesten_mckay('{D}')", 0, d, 0, d - 1)


def of_an_equation(draw):
    """t = (a0 - z - 1/m)/b0, put in its own equation with a1 = 2 and b1 = 1."""
    (A, a), (B, b) = draw("a", ["1/2", "1", "2", "3", "5"]), draw("b", ["1/4", "1", "2", "3", "6"])
    t = f"(({A} - z - 1/m)/{B})"
    return jacobi(f"law('{t}*(2 - z - {t}) = 1')", a, b, mp.mpf(2), mp.one)


def linear_kernel(draw):
    (C, c), (G, g) = draw("c", RATIOS), draw("g", SIGNED)
    return _affine(f"inner_product_kernel('{G}*t', '{C}')", _white("", 1 / c, mp.one), g, -g)


def even_features(draw):
    (C, c), (N, n) = draw("c", RATIOS), draw("n", SCALES)
    return _white(f"random_feature_spectrum('abs(t)', '{C}', '{N}')", c * n, 1 - 2 / mp.pi)


def plain(draw):
    makers = [marchenko_pastur, wachter] * 3 + [companion, singular_population, product_of_projections]
    makers += [sum_of_projections, semicircle, kesten_mckay, of_an_equation, linear_kernel, even_features]
    return draw.rng.choice(makers)(draw)


def affine(draw):
    law, (K, k) = plain(draw), draw("k", SIGNED)
    H, h = draw("h", SIGNED) if draw.rng.random() < 0.6 else ("0", 0)
    return _affine(f"{law.call}.affine('{K}', '{H}')", law, k, h)


def inverse(draw):
    """With 0 on either side of the spectrum, or between its interval and an atom."""
    while True:
        draw.values.clear()
        law = draw.rng.choice([plain, plain, affine])(draw)
        S, s = draw("s", SCALES) if draw.rng.random() < 0.6 else ("0", 0)
        if (law.edges[0] + s) * (law.edges[1] + s) > TINY and all(abs(x + s) > TINY for x in law.ends):
            break
    return Known(
        f"{law.call}.inverse('{S}')",
        lambda z: -(1 + law.m(1 / z - s) / z) / z,
        sorted(1 / (x + s) for x in law.edges),
        [(1 / (x + s), w) for x, w in law.atoms],
    )


def drawn(rng):
    """A law, and the values of its symbols."""
    draw = Draw(rng)
    with mp.workdps(DIGITS):
        return rng.choice([plain, plain, plain, affine, affine, inverse])(draw), draw.values
