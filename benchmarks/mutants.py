"""How well rs.check tells false claims from true ones: python benchmarks/mutants.py [COUNT] [SEED].

A mutant is one of the library's formulas, as text, with one slip of the pen. A rewrite is the same formula in
another form. Whether a text is true is settled apart from the checker, by SymPy's own parser and mpmath.
"""

import random
import re
import statistics
import sys
import time
from collections import Counter
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

import sympy as sp
from mpmath import mp

import rmtsym as rs

ACTIVATIONS = [
    *("relu", "erf", "gelu", "sin", "cos", "abs", "exp(-t^2/2)", "elu", "hardtanh", "max(t, 0)^2"),
    *("max(t, 0) + alpha*min(t, 0)", "t + a*t^2 + b*t^3", "step(t - b)", "t*exp(-t^2)", "exp(a*t)"),
]
SWAPS = {
    "asin": "acos",
    "acos": "asin",
    "atan": "asin",
    "erf": "erfc",
    "erfc": "erf",
    "sinh": "cosh",
    "cosh": "sinh",
}
SWAPS |= {"exp": "cosh", "log": "exp", "sin": "cos", "cos": "sin"}
# What to look for in the text, and what to write for it.
SLIPS: dict[str, tuple[str, Any]] = {
    "sign": (r" [-+] ", lambda x, _: " + " if x == " - " else " - "),
    "number": (
        r"(?<![\w*(])\d+|(?<=[^*]\()\d+|(?<=[^*]\*)\d+",
        lambda x, rng: str(rng.choice([int(x) + 1, 2 * int(x)])),
    ),
    "exponent": (r"\*\*\d+|\*\*\(\d+", lambda x, _: re.sub(r"\d+", lambda k: str(int(k[0]) + 1), x)),
    "lost root": (r"sqrt", lambda *_: ""),
    "function": (rf"\b({'|'.join(SWAPS)})\b", lambda x, _: SWAPS[x]),
    "factor": (
        r"^.+$",
        lambda x, rng: f"({x})*{rng.choice(['2', '(1/2)', '(-1)', 'sqrt(2)', 'pi', '(1/sqrt(2*pi))'])}",
    ),
    "root of a symbol": (r"\b(tau|c|ell|q1|lam)\b", lambda x, _: f"sqrt({x})"),
}
THROUGHOUT = {"c for 1/c": ("c", "(1/c)"), "τ for √τ": ("tau", "sqrt(tau)"), "2τ for τ": ("tau", "(2*tau)")}
# These are no single slip, and no repair is asked of them.
HIDDEN = [
    "({f})*(1 + 10**(-25))",
    "({f}) + 10**(-25)*({x} - 1)",
    "({f})*(1 + Max({x} - 1000, 0))",
    "({f})*Max({x}, 1/50)/{x}",
]


class Outcome(NamedTuple):
    kind: str
    claim: str
    is_true: bool
    status: str
    is_repaired: bool
    seconds: float


def library() -> list[rs.Formula]:
    found = [f for name in ACTIVATIONS for f in rs.activation(name).table().values()]
    found += [
        rs.activation(name).kernel
        for name in ("relu", "erf", "gelu", "sin", "cos", "abs", "sign", "exp(-t^2/2)")
    ]
    law = rs.marchenko_pastur()
    found += [*law.edges.values(), *(law.moment(k) for k in (2, 3, 4)), law.r_transform, law.s_transform]
    found += [law.expect(f) for f in ("1/(x + lam)", "x/(x + lam)^2", "log(x + lam)")]
    found += [rs.free_add(rs.semicircle(), law).moment(k) for k in (3, 4)]
    found += [*rs.spike(rs.semicircle()).values(), *rs.spike(law, "information-plus-noise").values()]
    found += [*list(rs.ridge().values())[1:], rs.growth_rates().error]
    return [f for f in found if f.parameters and not f.expr.has(sp.Integral) and len(str(f.expr)) < 400]


@cache
def compiled(text: str, symbols: tuple[sp.Symbol, ...]) -> Any:
    """The text here is this script's own, never a user's."""
    return sp.lambdify(symbols, sp.parse_expr(text, {x.name: x for x in symbols}), "mpmath")


def value(text: str, f: rs.Formula, point: dict[str, Any]) -> Any:
    try:
        return mp.mpmathify(compiled(text, f.symbols)(*(point[x.name] for x in f.symbols)))
    except (ZeroDivisionError, TypeError, KeyError, NameError):
        return mp.nan


def is_equal(text: str, f: rs.Formula, rng: random.Random) -> bool | None:
    """None if the text has no value anywhere, as after a division by 0."""
    found = None
    with mp.workdps(90):
        for _ in range(600 if "Piecewise" in text else 40):  # Two conditions may differ on a small region.
            point = {
                x.name: mp.mpf(4) ** rng.uniform(-1.5, 1.5) * (1 if x.is_nonnegative else rng.choice([1, -1]))
                for x in f.symbols
            }
            values = {x: sp.Float(point[x.name], 90) for x in f.symbols}
            if all(x.relation.xreplace(values) is sp.true for x in f.conditions):
                a, b = value(text, f, point), value(str(f.expr), f, point)
                if mp.isfinite(a) and mp.isfinite(b) and not (found := mp.almosteq(a, b, 1e-50, 1e-80)):
                    return False
    return found


def mutant(f: rs.Formula, rng: random.Random) -> tuple[str, str] | None:
    text, kind = str(f.expr), rng.choice([*SLIPS, *SLIPS, *THROUGHOUT, "hidden"])
    if kind == "hidden":
        scales = [x.name for x in f.symbols if x.is_positive and x.name in f.parameters]
        return (kind, rng.choice(HIDDEN).format(f=text, x=scales[0])) if scales else None
    if kind in THROUGHOUT:
        return kind, re.sub(rf"\b{THROUGHOUT[kind][0]}\b", THROUGHOUT[kind][1], text)
    if not (places := list(re.finditer(SLIPS[kind][0], text))):
        return None
    place = rng.choice(places)
    return kind, text[: place.start()] + SLIPS[kind][1](place[0], rng) + text[place.end() :]


def rewrite(f: rs.Formula, rng: random.Random) -> tuple[str, str]:
    x, e = next(x for x in f.symbols if x.name in f.parameters), f.expr
    forms = {
        "expanded": lambda: sp.expand(e),
        "one fraction": lambda: sp.together(e),
        "other functions": lambda: (
            e.replace(sp.erfc, lambda y: 1 - sp.erf(y))
            .replace(sp.acos, lambda y: sp.pi / 2 - sp.asin(y))
            .replace(sp.asin, lambda y: 2 * sp.atan(y / (1 + sp.sqrt(1 - y**2))))
            .replace(sp.exp, lambda y: sp.cosh(y) + sp.sinh(y) if y.is_number else sp.exp(y))
        ),
        "times one": lambda: e * (sp.sin(x) ** 2 + sp.cos(x) ** 2),
        "plus zero": lambda: e + sp.log(1 + 2 * x**2 + x**4) - 2 * sp.log(1 + x**2),
    }
    kind = rng.choice([*forms, "LaTeX"])
    return kind, sp.latex(e, inv_trig_style="full") if kind == "LaTeX" else str(forms[kind]())


def outcomes(count: int = 600, seed: int = 0) -> Iterator[Outcome]:
    """`count` false claims, and half as many true ones."""
    rng, formulas, seen, false = random.Random(seed), library(), set(), 0
    while false < count:
        f = rng.choice(formulas)
        is_rewrite = len(seen) % 3 == 2
        made = (rewrite if is_rewrite else mutant)(f, rng)
        if made is None or (made[1], id(f)) in seen or (not is_rewrite and made[1] == str(f.expr)):
            continue
        kind, claim = made
        if (is_true := is_rewrite or (kind != "hidden" and is_equal(claim, f, rng))) is None:
            continue
        seen.add((claim, id(f)))
        false += not is_true
        start = time.perf_counter()
        try:
            verdict = rs.check(claim, f)
        except rs.RmtsymError:
            verdict = None
        seconds, repair = time.perf_counter() - start, getattr(verdict, "repair", None)
        is_repaired = repair is not None and bool(is_equal(str(rs.formula(repair).expr), f, rng))
        yield Outcome(
            kind, claim, is_true, "unread" if verdict is None else verdict.status, is_repaired, seconds
        )


def summary(found: list[Outcome]) -> dict[str, float]:
    slips = [x for x in found if not x.is_true and x.kind != "hidden"]
    return {
        "false claims": sum(not x.is_true for x in found),
        "true claims": sum(x.is_true for x in found),
        "false claims accepted": sum(not x.is_true and x.status in ("proved", "agrees") for x in found),
        "true claims refuted": sum(x.is_true and x.status == "refuted" for x in found),
        "share with a verdict": statistics.mean(x.status in ("proved", "agrees", "refuted") for x in found),
        "share of single slips repaired": statistics.mean(x.is_repaired for x in slips),
        "median seconds": statistics.median(x.seconds for x in found),
        "most seconds": max(x.seconds for x in found),
    }


if __name__ == "__main__":
    results = list(outcomes(*map(int, sys.argv[1:])))
    for name, figure in summary(results).items():
        print(f"{name:32}{figure:.4g}")
    for (kind, status), number in sorted(Counter((x.kind, x.status) for x in results).items()):
        repaired = sum(x.is_repaired for x in results if (x.kind, x.status) == (kind, status))
        print(f"  {kind:18}{status:14}{number:4}{f'  repaired {repaired}' * (status == 'refuted')}")
