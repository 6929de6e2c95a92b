"""Random functions of one variable, each written twice: as text, and in Python for the references."""

import math
from collections.abc import Callable
from fractions import Fraction
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
from mpmath import mp
from scipy import special

# The definitions below take mpmath numbers, arrays, and complex arrays for a complex-step derivative.
PRECISE = SimpleNamespace(
    **{name: getattr(mp, name) for name in ("exp", "expm1", "log1p", "sin", "cos", "tanh", "atan", "sqrt")},
    erf=mp.erf,
    Phi=mp.ncdf,
    step=lambda u: int(u > 0),
)
FLOATS = SimpleNamespace(
    **{name: getattr(np, name) for name in ("exp", "expm1", "log1p", "sin", "cos", "tanh", "sqrt")},
    atan=np.arctan,
    erf=special.erf,
    Phi=special.ndtr,
    step=lambda u: 1.0 * (u.real > 0),
)


def relu(u, f):
    return u * f.step(u)


def size(u, f):
    return u * (2 * f.step(u) - 1)


def clip(u, lo, hi, f):
    above, below = f.step(u - hi), f.step(lo - u)
    return hi * above + lo * below + u * (1 - above - below)


def softplus(u, f):
    return relu(u, f) + f.log1p(f.exp(-size(u, f)))


def sigmoid(u, f):
    return f.exp(-softplus(-u, f))


class Shape(NamedTuple):
    spellings: str  # separated by ";", with U for the argument
    define: Callable
    kinks: tuple = ()
    traits: str = ""


SHAPES = (
    Shape("(U)", lambda u, f: u),
    Shape("(U)^2; (U)**2; (U)²", lambda u, f: u * u),
    Shape(r"max(U, 0); relu(U); (U)_+; \max\{0, U\}", relu, (0,)),
    Shape(r"abs(U); \lvert U\rvert", size, (0,)),
    Shape("sign(U)", lambda u, f: f.step(u) - f.step(-u), (0,), "jumps"),
    Shape("(U > 0); step(U); [U > 0]", lambda u, f: f.step(u), (0,), "jumps"),
    Shape("hardshrink(U, 1)", lambda u, f: u * f.step(size(u, f) - 1), (-1, 1), "jumps"),
    Shape("softshrink(U, 1)", lambda u, f: relu(u - 1, f) - relu(-u - 1, f), (-1, 1)),
    Shape("leaky_relu(U, 0.25); max(U, (U)/4)", lambda u, f: relu(u, f) - relu(-u, f) / 4, (0,)),
    Shape("hardtanh(U); np.clip(U, -1, 1)", lambda u, f: clip(u, -1, 1, f), (-1, 1)),
    Shape("relu6(U); min(max(U, 0), 6)", lambda u, f: clip(u, 0, 6, f), (0, 6)),
    Shape("hardswish(U)", lambda u, f: u * clip(u + 3, 0, 6, f) / 6, (-3, 3)),
    Shape("elu(U); np.where(U > 0, U, exp(U) - 1)", lambda u, f: relu(u, f) + f.expm1(-relu(-u, f)), (0,)),
    Shape("exp(-abs(U))", lambda u, f: f.exp(-size(u, f)), (0,)),
    Shape(r"erf(U); \operatorname{erf}(U)", lambda u, f: f.erf(u)),
    Shape(r"Phi(U); \Phi(U)", lambda u, f: f.Phi(u)),
    Shape("gelu(U)", lambda u, f: u * f.Phi(u)),
    Shape("exp(-(U)^2/2); gauss(U)", lambda u, f: f.exp(-u * u / 2)),
    Shape(r"sin(U); \sin(U)", lambda u, f: f.sin(u), (), "wild"),
    Shape("cos(U)", lambda u, f: f.cos(u), (), "wild"),
    Shape("exp((U)/4); e^{(U)/4}", lambda u, f: f.exp(u / 4), (), "wild"),
    Shape(r"tanh(U); \tanh(U)", lambda u, f: f.tanh(u)),
    Shape("sigmoid(U); (1/(1 + exp(-(U))))", sigmoid),
    Shape("softplus(U); log(1 + exp(U))", softplus),
    Shape("silu(U)", lambda u, f: u * sigmoid(u, f)),
    Shape("mish(U)", lambda u, f: u * f.tanh(softplus(u, f))),
    Shape(r"atan(U); \arctan(U)", lambda u, f: f.atan(u)),
    Shape("softsign(U)", lambda u, f: u / (1 + size(u, f)), (0,)),
    Shape("sqrt(1 + (U)^2); hypot(1, U)", lambda u, f: f.sqrt(1 + u * u)),
    Shape("sqrt(abs(U)); abs(U)^(1/2)", lambda u, f: f.sqrt(size(u, f)), (0,), "root"),
    Shape("relu(U)^1.5", lambda u, f: relu(u, f) * f.sqrt(size(u, f)), (0,), "root"),
)


class Function(NamedTuple):
    """A sum of terms, each a coefficient and factors (shape, a, b) that stand for shape(a t + b)."""

    text: str
    terms: list

    def parts(self, t, f=FLOATS):
        return [c * math.prod(s.define(a * t + b, f) for s, a, b in factors) for c, factors in self.terms]

    def __call__(self, t, f=FLOATS):
        return sum(self.parts(t, f))

    def slope(self, t):
        return self(t + 1e-40j).imag * 1e40

    @property
    def kinks(self):
        return sorted({(k - b) / a for _, factors in self.terms for s, a, b in factors for k in s.kinks})

    def has(self, trait):
        return any(s.traits == trait for _, factors in self.terms for s, _, _ in factors)


def function(rng, sizes=([1], [1], [2], [2], [1, 1], [2, 1]), without=()):
    shapes = [s for s in SHAPES if s.traits not in without]

    def factor():
        return rng.choice(shapes), rng.choice([-2, -1, 0.5, 1, 1, 2]), rng.choice([0, 0, 0, -1, 0.5])

    def written(shape, a, b):
        line = rng.choice([f"{a}*t", f"{a}t", f"({Fraction(a)})*t"]) if a != 1 else "t"
        return rng.choice(shape.spellings.split("; ")).replace("U", f"{line} {b:+}" if b else line)

    terms = [(rng.choice([1, 1, -1, 3, 0.25]), [factor() for _ in range(k)]) for k in rng.choice(sizes)]
    texts = ("*".join([f"({c})"] * (c != 1) + [written(*x) for x in factors]) for c, factors in terms)
    return Function(" + ".join(texts), terms)
