"""Contour integrals with symbols, against the trapezoid rule on the circle."""

from fractions import Fraction
from functools import cache, partial

import numpy as np

import rmtsym as rs

from .harness import Case, agree
from .printed import in_sympy, is_claimed

NUMERATORS = ["1", "z", "z**3", "exp(z)", "exp(i*a*z)", "cos(b*z)", "exp(a/z)", "log(z + 2*b)"]
NUMERATORS += ["sqrt(z + 5)", "sqrt(a - z)", "log(1 + a*z)", "sqrt(z + b*i)", "(4 - z)**a"]
FACTORS = ["z", "(z - a)", "(z - b)**2", "(a*z - 1)", "(z - i*b)", "(z**2 + a)", "(z**2 + a*z + 1)"]
FACTORS += ["(z**2 + a*z + b)", "(z**2 - b)**2", "(z**2 + i*a)", "(z**4 + b)", "(2*z - 1)"]
VALUES = ["-7", "-5/2", "-6/5", "-1/3", "0", "1/5", "7/10", "3/2", "3", "8"]

integral = cache(rs.contour_integral)


def check_integral(text, center, radius, a, b):
    f, values = integral(text, center, radius), {"a": Fraction(a), "b": Fraction(b)}
    step = radius * np.exp(2j * np.pi * (np.arange(4096) + 0.3) / 4096)
    names = {x: getattr(np, x) for x in ("exp", "cos", "log", "sqrt")}
    names |= {x: float(y) for x, y in values.items()}
    with np.errstate(all="ignore"):
        terms = eval(text, {**names, "i": 1j, "z": center + step}) * step
    right, noise = terms.mean(), 1e-13 * np.abs(terms).max()
    # The rule does not converge near a singularity, and values that the conditions leave out carry no claim.
    if abs(right - terms[::2].mean()) < noise < 1e-11 and is_claimed(f, values):
        agree("the integral", f(**{x: float(values[x]) for x in f.parameters}), right, 1e-9, 10 * noise)
        if f.form == "closed":
            in_sympy("the integral", f.expr, values, right, 10 * noise)


def cases(rng):
    text = f"{rng.choice(NUMERATORS)}/({'*'.join(rng.sample(FACTORS, rng.choice([1, 1, 2])))})"
    center, radius = rng.choice([0, 0, 0, -0.75, 0.25, 0.75j]), rng.choice([1, 1, 2])
    for _ in range(8):
        a, b = rng.choice(VALUES), rng.choice(VALUES)
        check = partial(check_integral, text, center, radius, a, b)
        yield Case(f"contour_integral({text!r}, {center}, {radius})", f"a = {a}, b = {b}", check)
