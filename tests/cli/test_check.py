"""`rmtsym check`."""

import json

import pytest

from rmtsym.cli import main

PAPER = r"""\documentclass{article}
\newcommand{\E}{\mathbb{E}} \newcommand\mean[1]{\E\left[#1\right]}
\def\be{\begin{equation}} \def\ee{\end{equation}} \DeclareMathOperator{\erf}{erf}
\begin{document}
Let $\sigma(t) = \max(t, 0)$, at 5\% of the cost. % \[ 1 = 2 \]
\begin{align}
  d_1 &= \mean{\xi\,\sigma(\sqrt\tau\xi)}^2/\tau \label{a} \\
      &= \frac14, \\
  \tau d_1 &= \frac{\tau}{2}.
\end{align}
\begin{verbatim} \[ 1 = 3 \] \end{verbatim}
\be \mean{\erf(\sqrt\tau\xi)^2} = \frac2\pi\arcsin v, \quad\text{where } v = \frac{2\tau}{1+2\tau} \ee
$$ f(x + y) = f(x) + f(y) $$
\input{appendix}
% rmtsym: skip
\[ 1 = 4 \]
% rmtsym: assume c > 1
\[ |1 - c| = c - 1 \le c \]
\end{document}
\[ 1 = 5 \]
"""


@pytest.fixture
def run(tmp_path, capsys):
    def check(text, *options):
        (path := tmp_path / "notes.tex").write_bytes(text.encode() if isinstance(text, str) else text)
        status = main(["check", str(path), "--json", *options])
        out = capsys.readouterr().out
        return status, [(x["line"], x["status"]) for x in json.loads(out)["steps"]] if out else None

    return check


@pytest.mark.parametrize("saved", [PAPER, "\ufeff" + PAPER.replace("\n", "\r\n")])
def test_a_paper_is_reported_by_line(run, saved):
    status, steps = run(saved)
    assert status == 1
    assert steps[:-2] == [
        *[(7, "definition"), (8, "proved"), (9, "refuted"), (12, "proved"), (12, "definition")],
        *[(13, "unread"), (14, "unread"), (16, "skipped")],
    ]
    assert steps[-2:] in ([(18, x), (18, "not checked")] for x in ("proved", "agrees"))


@pytest.mark.parametrize(
    "display",
    [
        "c z m^2 - (1-c-z) m + 1 = 0",
        r"z = -\frac1m + \frac{1}{1+cm}",
        r"\frac1m = -z + \frac{1}{1+cm}",
        r"m(z) = \frac{1}{1-c-z-czm(z)}",
        r"q = \mathbb{E}[|\sqrt q\,\xi|]",
        "x^2 + y^2 = 1",
        r"\frac{d}{dx}(x^2 - a x) = 0",
        r"(1+\ell)(1+c/\ell) = 4",
        r"\mathbf U^\top \mathbf U = \mathbf I",
        r"\mathbb{E}[\phi(\xi)] = 0",
        r"\mathbb{E}[(a + b\xi)^2] = 1",
        r"\int_0^a x\,dx = \frac12",
        r"(1 + c)^2 = 1 + 2\gamma + c^2 \] where $\gamma$ is the ratio too \[ c \le 1",
        "(A+B)^2 = A^2 + 2AB + B^2",
        r"\begin{aligned} d &= 1/4 && \text{for ReLU} \\ d &= 1 && \text{for the identity} \end{aligned}",
        r"(I + UDU^\top)^{-1} U = U (I + D)^{-1}",
        r"d = \mathbb{E}[\xi^2] \] \[ d = \mathbb{E}[\xi^4]",
    ],
)
def test_an_equation_is_neither_refuted_nor_passed(run, display):
    status, steps = run(rf"\[ {display} \]")
    assert status == 1  # Nothing could be checked.
    assert not {"refuted", "proved", "agrees"} & {x for _, x in steps}


@pytest.mark.parametrize(
    "display",
    [
        "(a+b)^2 = a^2 + b^2",
        r"\frac{d}{dx}x^2 = 2",
        r"\frac{d}{dm}m^2 = 3m",
        r"\frac{\mathrm d}{\mathrm dx}x^2 = 1",
        r"\sum_{k=1}^{n} k = 3",
        r"(1+\ell)(1+c/\ell) = 1+\ell",
        r"(a+b)^2 \] that is \[ = a^2 + b^2",
        r"\mathbb{E}[|\sqrt\tau\xi|^2] = 1",
        r"d = \mathbb{E}[\xi^4] \] \[ d = 6",
        "(a+b)^2 = a^2 + 2ac + b^2",
        r"\mathbb{E}[(a + b\xi)^2] = a^2",
        "(AB)^{-1} = A^{-1} B^{-1}",
        r"1 = 1 \] Take matrices $A$ and $B$. \[ (A+B)^2 = A^2 + 2AB + B^2",
        r"(A + UV^\top)^{-1} = A^{-1} - A^{-1} U V^\top A^{-1}",
        r"\begin{aligned} \nu &= \tau - \tau/\pi \\ \nu &= \tau (\pi + 1)/\pi \end{aligned}",
        "% rmtsym: identity\n x^2 + y^2 = 1",
    ],
)
def test_a_false_identity_is_refuted(run, display):
    assert run(rf"\[ {display} \]")[1][-1][1] == "refuted"


def test_strict_fails_on_what_was_not_decided(run):
    text = r"\[ 1 + 1 = 2 \] \[ \foo = 1 + x \]"
    assert (run(text)[0], run(text, "--strict")[0], run(r"\[ 1 + 1 = 2 \]", "--strict")[0]) == (0, 1, 0)


def test_a_display_that_never_ends_or_a_macro_that_never_does_is_listed(run):
    assert run("\\def\\a{\\a\\a}\n\\[ \\a = 1 \\]\n\\begin{align} 1 = 1")[1] == [(2, "unread"), (3, "unread")]


@pytest.mark.parametrize("text", ["% rmtsym: asume c < 1", "% rmtsym: assume c", "é".encode("latin-1")])
def test_a_bad_directive_or_encoding_is_bad_input(run, text):
    assert run(text) == (2, None)


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        (["tau/2", "E[sigma(t)^2]", "--where", "sigma=relu"], 0),
        (["s^2/2", "E[relu(t)^2]", "--symbol", "s=sqrt(tau)"], 0),
        ([r"\int x^2 \mu(dx) = 3/2", "--law", "mp(c=1/2)"], 0),
        (["-0.3989", "-E[relu(xi)]"], 0),
        (["tau", "E[relu(t)^2]"], 1),
        (["s/2", "E[relu(t)^2]"], 1),
        (["1 + 1 = 2 = 3"], 1),
        (["tau"], 2),
        (["1 +", "1"], 2),
        (["missing.tex"], 2),
        (["1 = 1", "--where", "sigma"], 2),
    ],
)
def test_the_exit_status(arguments, status):
    assert main(["check", *arguments]) == status


def test_json_holds_the_counterexample(capsys):
    main(["check", "AB = BA", "--json"])
    found = json.loads(capsys.readouterr().out)
    assert (found["status"], sorted(found["counterexample"]["point"])) == ("refuted", ["A", "B"])


def test_a_directive_may_hold_any_white_space(tmp_path):
    (tmp_path / "a.tex").write_text("% rmtsym: assume\u00a0c\t< 1\n\\[ |1 - c| = 1 - c \\]\n", "utf-8")
    assert main(["check", str(tmp_path / "a.tex")]) == 0
