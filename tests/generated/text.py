"""Damaged and random text. A reader must give a result that prints, or refuse; here either is right."""

from contextlib import suppress
from functools import partial

import rmtsym as rs

from . import expressions, functions
from .harness import Case

SAMPLES = [
    r"\frac{1}{2} t \left(1 + \operatorname{erf}\left(\frac{t}{\sqrt{2}}\right)\right)",
    r"\sigma(u) := \begin{cases} u & u > 0 \\ \alpha (e^{u} - 1) & \text{otherwise} \end{cases}",
    r"t \mathbb{1}\{0 < t \le 1\} + \sqrt[3]{t} + \log_2 (1 + t^2) + \lfloor t \rfloor",
    "lambda t: a*t if t > 0 and not t > 3 else nn.LeakyReLU(0.2)(t)",
    "Piecewise((t^2, t > 0), (Gamma(3/2) |t|, True)) + 3! + 1e-3 √t²",
    "m^2 + z*m + 1 = 0",
    r"\frac{1}{p}\operatorname{tr}\left((XX^\top/n + \lambda I_p)^{-1} A\right)",
]
_WORDS = r"""
t x z a I X Q p n e pi 0 1 9 00 ² ⁻¹ ᵀ √ − × ∞ é ٣ 𝑡 ½ ** ^- <= == if else and not lambda
9^9^9 1e999 1e-999 0^0 1/0 0/0 log(0) sqrt(-1) (-1)^(1/2) 999! ^1000 ^-1000 oo nan True
exp( max( inv( tr( abs( Gamma( tan( clip( gaussian( eye( where( relu softplus(t,0) celu(t,0)
\frac \sqrt \left \right \begin{cases} \end{cases} \\ \top \mathrm{ \cdot \infty \text{ \, _{ ^{
"""
PIECES = [*"()[]{}|^_,;:=<>!'+-*/.&\\$%#~@ \n\t\0\"", *_WORDS.split()]


def _damaged(rng, text):
    for _ in range(rng.choice([1, 1, 1, 2, 5])):
        i = rng.randrange(len(text) + 1)
        j = min(i + rng.choice([0, 0, 1, 1, 4]), len(text))
        middle = rng.choice(["", *rng.choices(PIECES, k=3), text[i:j] * rng.choice([2, 2, 50, 3000])])
        text = text[:i] + middle + text[j:]
    return text


def check(reader, text):
    with suppress(rs.RmtsymError):
        result = getattr(rs, reader)(text)
        repr(result), result._repr_latex_()


def cases(rng):
    plain, matrix = functions.function(rng).text, next(expressions.cases(rng)).input
    for _ in range(10):
        noise = rng.choice(["", " "]).join(rng.choices(PIECES, k=rng.randrange(1, 9)))
        scalar = rng.choice([noise, _damaged(rng, plain), _damaged(rng, rng.choice(SAMPLES[:-1]))])
        reader = rng.choice(["activation"] * 5 + ["formula"] * 4 + ["law"])
        yield Case(repr(scalar), reader, partial(check, reader, scalar))
        text = rng.choice([noise, _damaged(rng, matrix), _damaged(rng, SAMPLES[-1])])
        yield Case(repr(text), "equivalent", partial(check, "equivalent", text))
