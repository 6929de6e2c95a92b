"""Random formulas keep their meaning when printed, and fit the line."""

import random
import re

import pytest
import sympy as sp

from rmtsym.core.mean import Mean
from rmtsym.core.parsing import parse
from rmtsym.core.printing import aligned, latex, tabular, text
from rmtsym.core.special import OwenT, Phi

tau, q1, alpha = sp.symbols("tau q1 alpha", positive=True)
t, m = sp.symbols("t m", real=True)
LEAVES = (
    tau,
    q1,
    alpha,
    t,
    m,
    sp.pi,
    sp.sqrt(2),
    sp.sqrt(6),
    sp.sqrt(tau),
    1 / sp.sqrt(sp.pi),
    1 / sp.sqrt(q1 + 1),
)
NUMBERS = tuple(map(sp.Rational, ("2", "-1", "-3", "1/2", "-2/3", "5/12", "0.044715", "128")))


def formula(rng, size, exotic=False):
    """A real formula with `size` leaves. Exotic ones have more kinds of node, and are not evaluated."""
    if size == 1:
        return rng.choice(LEAVES + NUMBERS)
    k = rng.randint(1, size - 1)
    a, b = formula(rng, k, exotic), formula(rng, size - k, exotic)
    lazy = {"evaluate": not exotic and rng.random() < 0.8}
    positive = sp.Add(sp.Pow(b, 2, **lazy), tau, **lazy)
    function = rng.choice((sp.erf, sp.atan, sp.sin, sp.tanh, Phi, sp.Abs))
    exponent = rng.choice((-1, -1, -2, 3, sp.S.Half, -sp.S.Half, sp.Rational(-3, 2), alpha))
    forms = [
        lambda: sp.Add(a, b, **lazy),
        lambda: sp.Add(a, sp.Mul(-1, b, **lazy), **lazy),
        lambda: sp.Mul(a, b, **lazy),
        lambda: sp.Mul(a, sp.Pow(positive, exponent, **lazy), **lazy),
        lambda: sp.Mul(a, sp.Pow(positive, exponent, **lazy), **lazy),
        lambda: sp.Mul(a, function(b, evaluate=False), **lazy),
        lambda: sp.Mul(a, sp.exp(sp.Mul(-1, positive, **lazy), evaluate=False), **lazy),
    ]
    if exotic:
        forms += [
            lambda: sp.Piecewise((a, t > 0), (b, True), evaluate=False),
            lambda: Mean.of(
                a, t, 0, rng.choice((tau, positive)), rng.choice((0, 0, 3)) if k == size - 1 else 0
            ),
            lambda: OwenT(a, b, evaluate=False),
            lambda: sp.Pow(a, b, evaluate=False),
        ]
    return rng.choice(forms)()


def article(blocks):
    body = "\n\n".join(blocks)
    start = r"\documentclass{article}\usepackage{amsmath,amssymb}\allowdisplaybreaks"
    return rf"{start}\begin{{document}}{body}\end{{document}}"


def value(expr):
    point = {"tau": "0.7", "q1": "1.3", "alpha": "0.4", "t": "-0.6", "m": "1.9"}
    return expr.evalf(30, subs={x: sp.Rational(point[x.name.replace("_", "")]) for x in expr.free_symbols})


def broken_and_rejoined(expr):
    return re.sub(r"\\\\\n|&|\\q?quad", "", aligned([(None, "", expr)], width=160))


@pytest.mark.parametrize("printer", [text, latex, broken_and_rejoined])
def test_what_is_printed_reads_back_with_the_same_value(printer):
    rng = random.Random(0)
    for _ in range(60):
        expr = formula(rng, rng.randint(2, 7))
        printed, expected = printer(expr), value(expr)
        assert abs(value(parse(printed)) - expected) <= 1e-20 * abs(expected) + 1e-100, printed


@pytest.mark.parametrize("exotic", [False, True])
def test_large_formulas_compile_with_no_overfull_box(pdflatex, exotic):
    rng = random.Random(1)
    blocks = []
    for _ in range(25):
        lhs, first, second = (formula(rng, rng.randint(1, n), exotic) for n in (8, 40, 20))
        blocks.append(rf"\begin{{align*}}{aligned([(lhs, '=', first), (None, '<', second)])}\end{{align*}}")
    pdflatex(article(blocks))


def test_tables_of_any_shape_compile_with_no_overfull_box(pdflatex):
    rng = random.Random(2)
    blocks = []
    for _ in range(20):
        columns, size = rng.randint(1, 4), rng.choice((2, 4, 15))
        rows = [[f"row {i}", *(formula(rng, size, True) for _ in range(columns))] for i in range(3)]
        blocks.append(tabular(["name", *sp.symbols(f"d:{columns}")], rows))
    pdflatex(article(blocks))
