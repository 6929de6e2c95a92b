"""Names and text keep their identity, and cannot stop pdflatex."""

import pytest
import sympy as sp

from rmtsym.core.printing import escape, latex, text

HOSTILE = [
    "a%b",
    "a&b",
    "#1",
    "\\input{x}",
    "$",
    "x^2",
    "a+b",
    "{",
    "_",
    "a b",
    "a\nb",
    "漢",
    "é",
    "~",
    "a__b",
    "",
]


def article(body):
    return rf"\documentclass{{article}}\usepackage{{amsmath,amssymb}}\begin{{document}}{body}\end{{document}}"


@pytest.mark.parametrize(
    ("name", "unicode", "tex"),
    [
        ("tau", "τ", r"\tau"),
        ("τ", "τ", r"\tau"),
        ("lam", "λ", r"\lambda"),
        ("ell", "ℓ", r"\ell"),
        ("Sigma", "Σ", r"\Sigma"),
        ("q12", "q₁₂", "q_{12}"),
        ("a_1", "a₁", "a_{1}"),
        ("ξ₁", "ξ₁", r"\xi_{1}"),
        ("zeta_+", "ζ₊", r"\zeta_{+}"),
        ("sigma_w_init", "σ_w_init", r"\sigma_{w,\mathrm{init}}"),
        ("gain", "gain", r"\mathrm{gain}"),
        ("m1'", "m₁'", "m_{1}'"),
    ],
)
def test_a_name_is_set_as_in_a_paper(name, unicode, tex):
    for symbol in (sp.Symbol(name), sp.Dummy(name)):
        assert (text(symbol), latex(symbol)) == (unicode, tex)


@pytest.mark.parametrize("printer", [text, latex])
@pytest.mark.parametrize(
    "pair",
    [sp.symbols("a1 a_1"), sp.symbols("lam lambda"), (sp.Symbol("pi"), sp.pi), (sp.Symbol("e"), sp.E)],
)
def test_two_things_in_one_formula_never_look_alike(printer, pair):
    first, second = printer(sp.Tuple(*pair))[1:-1].split(", ")
    assert first != second


def test_a_name_is_not_read_as_mathematics():
    assert text(sp.Symbol("a+b") ** 2) == "‘a+b’²"


def test_hostile_names_compile(pdflatex):
    formulas = [latex(sp.Symbol(name) ** 2 + sp.Function(name)(1)) for name in [*HOSTILE, "x_1''"]]
    assert all(formula.isascii() for formula in formulas)
    pdflatex(article("\n".join(rf"\[{formula}\]" for formula in formulas)))


def test_escaped_text_stays_text():
    assert escape("50% of a_b & #1") == r"50\% of a\_b \& \#1"
    assert escape("Marčenko") == r"Mar\v{c}enko"
    assert escape("--steps") == "-{}-steps"
    assert "U+6F22" in escape("漢")


def test_any_character_compiles(pdflatex):
    points = [*range(0x400), *range(0x2000, 0x2310), 0x1D7D9, 0x1F600, 0xD800]
    body = escape(" ".join([*map(chr, points), *HOSTILE]))
    assert body.isascii()
    pdflatex(article(rf"\raggedright {body}"))
