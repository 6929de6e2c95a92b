"""Text that is wrong, ambiguous or too large gets a message that names the cause."""

import random
import re

import pytest
import sympy as sp

from rmtsym.core.errors import RmtsymError
from rmtsym.core.parsing import parse, read_function

# Words of the message, with the texts that must get it.
REFUSALS = {
    "could be one name or": [
        "at",
        "2at",
        "exp(-at)",
        "sint",
        "alphat",
        "te^-t",
        "a1t",
        "erf(t/sqrt2)",
        "t/ln2",
        "t/sqrt2pi",
        r"slope\cdot t",
    ],
    "above or below": ["1/2t", r"t/2\pi", r"e^{-t^2/2\sigma^2}", "1/2(1+t)"],
    "exponent ends": ["e^2t", "e^-2t", r"e^-\alpha t", "$e^at$"],
    "inside the exponent": ["e^-t^2/2", "t^1/2"],
    "argument of sin ends": ["sin t/2", "sin 2*t", r"\sin t\,e^{-t}", r"\sin t (1+t)", r"\sin{t}^2"],
    "root ends": ["√2t"],
    "Did you mean 'relu'": ["rleu(t)", "rellu", r"\frac{rleu(t)}{2}", r"\operatorname{rleu}(t)", "F.rleu"],
    "misspelt function": ["tnah t", "sigmod|t|"],
    "Unknown function": [r"\operatorname{foo} t", "foo(t)_+", "foo(t)", "len(t)*t", "slope(t+1)"],
    "unknown function or a product": [
        r"\sigma(t)",
        r"\sigma(t-1)",
        "f(t+1)",
        "f(t)_+",
        "a(t)",
        "H_2(t)",
        "E[t^2]",
        r"\sigma{\left(t\right)}",
        r"\sigma^{-1}(2t)",
        "x[0]",
    ],
    "Gamma(...) or gamma*": ["gamma(t+1)"],
    "argument or a factor": [r"\mathbb{1}_{t>0}(t)"],
    "both the normal density and a parameter": [r"\phi(1-\phi)t"],
    "paired in two ways": ["|2|t|-1|"],
    "not 1,5": ["1,5*t", "(1,5)*t", "tanh(1,5*t)"],
    "no operator": ["t 2", "2 3 t", "1.2.3*t", "t\nt^2"],
    "mixed number": [r"2\frac12 t"],
    "negative part": ["t_-", "(t)_{-}", "t^- + t^+", "t^{-}"],
    "label or start": ["a^+ t"],
    "Put it in braces": [r"\sigma_wt"],
    "Derivatives": [r"\frac{d}{dt} t^2", "tanh'(t)", r"\tanh^{(2)}(t)", r"\int t"],
    "inverse of Phi": [r"\Phi^{-1}(t)"],
    "control character": ["t*\tau", "\frac{t}{2}", "t*\nu", "\alpha t"],
    "not elementwise": ["softmax", "nn.GLU()", "F.log_softmax(t)"],
    "no variable": ["z^2", "alpha"],
    "declared in u": ["f(u) = t^2"],
    "which argument": ["f(a, t) = a*t"],
    "no 'else'": ["t if t > 0"],
    "condition is needed": ["t if t else 0", "t & 1"],
    "needs 1 argument": ["relu - t"],
    "no argument 'slop'": ["leaky_relu(t, slop=1)"],
    "empty": ["", " $$ "],
    "closes nothing": ["t)"],
    "Division by zero": ["t/0", "1/(t-t)", "0^-1", "celu(t, 0)"],
    "not a finite": ["t*inf", "nan", "log(0)*t", "log(-1)*t", "asin(2)*t", "tan(pi/2)", "1/step(t)"],
    "not real": ["sqrt(-1)*t", "(-8)^(1/3)"],
    "too close to 0": ["t*(cos(1)^2 + sin(1)^2 > 1)"],
    "limit": [
        "exp(t*(t + 1e9*log(9)))",
        "+".join(["elu(elu(elu(elu(elu(t)))))"] * 300),
        *("9**9**9", "1e999999999", "1e-999999999", "1000000!", "(t^1000)^1000", "(1e300*t)^1000"),
        *("exp(1e9*log(9))", "exp(exp(exp(exp(9))))", "54^0.999999999", "9" * 9000, "t+" * 6000 + "t"),
        *("gelu(" * 30 + "t" + ")" * 30, "elu(" * 30 + "t" + ")" * 30, "mish(" * 30 + "0.3" + ")" * 30),
        *("(" * 999 + "t" + ")" * 999, "t^" * 999 + "t", "sin " * 999 + "t", "√" * 999 + "t"),
    ],
}


@pytest.mark.parametrize(
    ("text", "words"),
    [pytest.param(text, words, id=ascii(text[:30])) for words, texts in REFUSALS.items() for text in texts],
)
def test_the_refusal_names_its_cause(text, words):
    with pytest.raises(RmtsymError, match=re.escape(words)):
        read_function(text)


def test_an_unclosed_bracket_is_pointed_at():
    with pytest.raises(RmtsymError, match="never closed") as refusal:
        parse("t + (1 - t")
    assert str(refusal.value).splitlines()[1:] == ["  t + (1 - t", "      ^"]


def test_nesting_just_within_the_limit_is_read():
    assert parse("tanh(" * 39 + "t" + ")" * 39).count(sp.tanh) == 39


PIECES = (
    "t t t x a 0 1 2 0.5 1e9 e pi tau at + + - - * / ^ ** ( ( ) ) [ ] { } | , < >= == = ! _ _+ ^+ . ; : & "
    "if else not or relu( elu( max( log( sqrt( Gamma( where( clip( Piecewise( sin phi I nn. min= None inf "
    r"True 'tanh' \frac \sqrt \left( \right) \{ \} \sigma \mathbb{1} \text{ \begin{cases} \end{cases} \\ \ "
    "² ₁ √ ½ α lambda"
)


def test_random_text_is_read_or_refused_on_purpose():
    rng, pieces = random.Random(0), PIECES.split()
    for _ in range(4000):
        text = "".join(rng.choice(pieces) + rng.choice(["", " "]) for _ in range(rng.randint(1, 8)))
        try:
            assert isinstance(read_function(text)[0], sp.Expr), text
        except RmtsymError as error:
            # A cause would be an accident that only the last safety net caught.
            assert error.__cause__ is None, text
