"""A .tex file: every display is listed, and none is judged by a meaning that the text has replaced."""

import pytest

import rmtsym as rs
from rmtsym.checking.paper import check_paper
from rmtsym.checking.reading.context import Context


def steps(text):
    return check_paper(text.replace(r"\E", r"\mathbb{E}"), Context())


def statuses(text):
    return [x.status for x in steps(text)]


@pytest.mark.parametrize("earlier", ["", r"Let $\xi \sim \mathcal N(0,1)$. "])
@pytest.mark.parametrize(
    "words",
    [
        r"Now take $\xi \sim \mathcal{U}[-1,1]$.",
        r"Let $\xi \sim \mathrm{Unif}(0,1)$.",
        r"Let $\xi \sim \mathcal{CN}(0,1)$.",
        r"Let $\xi \sim \mathcal N_{\mathbb C}(0,1)$.",
        r"Let $\xi \sim \chi^2_1$.",
        r"Let $\xi \sim t_5$.",
        r"Let $\xi \sim \mu$.",
        r"Let $\xi \sim \frac12\delta_1 + \frac12\delta_{-1}$.",
        r"Let $\xi \sim \mathcal N(0,1)/2$.",
        r"Let $\xi \sim \mathcal N(0, I_p)$.",
        r"Let $\xi \sim \mathcal N(0, \unknown)$.",
        r"Let $\boldsymbol\xi \sim \mathcal N(0, 2C)$.",
        r"Let $2\xi \sim \mathcal N(0,1)$.",
        r"Let $\xi \mid y \sim \mathcal N(y,1)$.",
        r"Let $(\xi, \eta) \sim \mathcal N(0,\Lambda)$.",
        r"Let $\xi, \eta \stackrel{\text{i.i.d.}}{\sim} \mathrm{Rad}$.",
        r"Let $\xi$ and $\eta \sim \mathrm{Rad}$.",
        r"Let $\xi \overset{d}{=} 2\eta$.",
        r"Let $\xi \in \{\pm 1\}$.",
        r"Let $\xi = 2\eta$.",
        r"Let $\xi$ be uniform on $[0, 1]$.",
        r"Let $\xi$ and $\eta$ be i.i.d. Rademacher.",
        r"Let $\xi$ be a standard complex Gaussian.",
        r"Let $\xi$ $\sim U(0,1)$.",
        r"Let $\xi \iid U(0,1)$.",
        r"Let $\xi \in \mathbb R \sim U(0,1)$.",
        r"Let $P(\xi = \pm 1) = 1/2$.",
        r"\newcommand{\law}{\ensuremath{\xi \sim U(0,1)}} Let \law.",
        r"\newcommand{\m}[1]{$#1$} Let \m{\xi \sim U(0,1)}.",
        r"\begin{align} \xi &\sim N(0,2) \\ \xi &\sim N(0,1) \end{align}",
        r"Take a Rademacher variable $\xi$.",
        r"\def\U#1.{U} Let $\xi \sim \U 1.$.",
        r"\[ \xi \sim \mathrm{Unif}(0,1). \]",
        r"\[ \xi = 2\eta. \]",
        "\n% rmtsym: skip\n" r"\[ \xi \sim \mathrm{Unif}(0,1). \]",
    ],
)
def test_a_law_that_is_not_read_cancels_the_earlier_one_and_the_default(earlier, words):
    last = steps(earlier + words + r" \[ \E[\xi^4] = 3 \]")[-1]
    assert last.status == "not checked"
    assert "the law of ξ is not known after" in last.verdict.reason
    assert "on line" in last.verdict.reason


@pytest.mark.parametrize(
    "text",
    [
        r"Let $(z_1,z_2)\sim\mathcal N(0,\Lambda)$. \[ \E[z_1 z_2] = 0 \]",
        r"Let $z_1, z_2 \sim N(0,1)$ have correlation $\rho$. \[ \E[z_1 z_2] = 0 \]",
        r"Let $z_i \sim \mathcal N(0,2)$. \[ \E[z_1^2] = 1 \]",
        r"Let $z_1 \sim N(0,1)$. Let $z_1, \dots, z_n \sim \mathrm{Exp}(1)$. \[ \E[z_2^2] = 1 \]",
        r"Let $\mathbf z \sim \mathcal N(0,\Sigma)$. \[ \E[z_1^2] = 1 \]",
        r"Let $z_1, z_2 \sim N(0,1)$ with $\E[z_1 z_2] = \rho$. \[ \E[z_1 z_2] = 0 \]",
        r"\[ \E[\xi^2] = 1 \quad \text{for $\xi \sim U(0,1)$} \]",
        r"Let $y = 2\xi$. \[ \E[y \xi] = 0 \]",
        r"Let $y \sim \mathrm{Exp}(1)$. \[ \E[y \xi^2] = y \]",
        r"Let $a \sim N(0,1)$ and $y \sim N(a, 1)$. \[ \E[y^2] = 2 \]",
        r"Let $t \sim U(0,1)$. \[ \E[t^2] = \tau \]",
        r"\[ \E[\xi^2] = 1, \quad \xi \sim \mathrm{Unif}(0,1) \]",
        r"\[ \E[\xi^2] = 1, \] where $\xi \sim \mathrm{Unif}(0,1)$.",
    ],
)
def test_a_mean_with_an_unknown_law_is_not_checked(text):
    assert statuses(text) == ["not checked"]


def test_a_chain_heeds_a_law_that_is_not_read():
    assert (
        rs.check_steps(r"\mathbb{E}[\xi^2] = 1, \quad \xi \sim \mathrm{Unif}(0,1)").status == "inconclusive"
    )


@pytest.mark.parametrize(
    "law",
    [
        *(r"\sim " + x + "(0,2)" for x in ("N", r"\mathsf{N}", r"\mathrm{Normal}", r"\operatorname{N}")),
        *(
            r"\sim " + x + "(0,2)"
            for x in (r"{\cal N}", r"{\mathcal{N}}", r"\text{Gaussian}", r"\mathrm N\!")
        ),
        r"\sim \mathscr{N}(0;2)",
        r"\sim \mathcal{N}(0$, $2)",
        r"\sim \mathcal{N}\bigl(0,2\bigr)",
        r"~\sim~\mathcal N(0,2)",
        r"\sim_{\text{i.i.d.}} \mathcal N(0,2)",
        r", \eta \overset{\text{i.i.d.}}{\sim} \mathcal N(0,2)",
    ],
)
def test_the_normal_law_has_many_spellings(law):
    assert statuses(rf"Let $\xi {law}$. \[ \E[\xi^2] = 2 \] \[ \E[\xi^2] = 1 \]") == ["proved", "refuted"]


@pytest.mark.parametrize(
    "text",
    [
        r"\[ \E[\xi^2] = 2, \] where $\xi\sim\mathcal N(0,2)$.",
        r"\[ \E[\xi^2] = 2 \] for any $a$ and i.i.d. $\xi\sim N(0,2)$.",
        r"\[ \E[\xi^2] = 2. \] Here $\xi\sim N(0,2)$.",
        r"\[ \E[\xi^2] = 2, \] since $\xi\sim N(0,2)$.",
        r"\[ \E[\xi^2] = 2 \] for $\xi\sim N(0,2)$, and \[ \E[\xi^2] = 3 \] for $\xi\sim N(0,3)$.",
        r"\[ \E[\xi^2] = 2 \] if $\xi\sim N(0,2)$, and if $\xi\sim N(0,3)$ then \[ \E[\xi^2] = 3 \]",
        r"\[ \E[\xi^2] = 1 \] Now take $\xi\sim N(0,2)$. \[ \E[\xi^2] = 2 \]",
        r"\[ \E[\xi^2] = 1, \] and for $\xi\sim N(0,2)$, \[ \E[\xi^2] = 2 \]",
        r"\[ \E[\xi^2] = 1, \] but not if $\xi\sim N(0,2)$.",
        r"Let $f(x) = x$. \[ \E[f(\xi)] = 1, \] where $f(x) = x^2$.",
        "% rmtsym: assume xi ~ N(0, 2)\n" r"\[ \E[\xi^2] = 2, \] where $\xi \sim P$.",
        r"Let $z \sim N(0, q)$. Now let $z$ be standard Gaussian. \[ \E[z^2] = 1 \]",
        r"Let $\xi \sim U(0,1)$. Now let $\xi \sim N(0,2)$. \[ \E[\xi^2] = 2 \]",
        r"Let $x \sim U(0,1)$. \[ (x + 1)^2 = x^2 + 2x + 1 \] \[ \E_{x \sim N(0,1)}[x^2] = \E[\xi^2] \]",
        r"Let $n \sim p$, $m(z) \sim -1/z$ and $z \in \mathbb R$. \[ \E[n z^2] = n \]",
        r"For a variance $\tau$, where $\tau$ is the variance of the input, \[ \E[t^2] = \tau \]",
        r"\[ \E[\Phi(\xi)] = 1/2, \] where $\Phi$ is the standard normal CDF and $\xi$ is standard normal.",
        r"\[ \E[\xi^2] = 2 \quad \text{for $\xi \sim N(0,2)$.} \]",
        r"Since $\E[\xi^2] = 1$ and $\E[\sigma(\xi)] = 0$, \[ \E[\xi^4] = 3 \]",
        r"Let $\tilde\xi \sim N(0,2)$. \[ \E[\tilde\xi^2 \xi^2] = 2 \]",
        r"Let $f(x) = x^2$. \[ f(2) = 4, \] where $f$ is the square.",
        r"Let $w$ be a standard Gaussian variable. \[ \E[w^2] = 1 \]",
        r"Let $z_i \sim N(0,1)$. \[ \E[z_1^2 z_2^2] = 1 \]",
    ],
)
def test_each_display_gets_the_law_that_belongs_to_it(text):
    assert set(statuses(text)) == {"proved"}


def test_a_verdict_names_the_declaration_that_it_used():
    (step,) = steps("\n" r"Let $x \sim N(0, 2)$. \[ \E[x^2] = 2 \]")
    assert step.verdict.notes == ("x ∼ N(0, 2) on line 2",)


@pytest.mark.parametrize(
    "words",
    [
        r"Now let $f$ be the sigmoid.",
        r"From now on $f$ is the sigmoid.",
        r"Take $f : x \mapsto x^3$.",
        r"Take $h = f = \tanh$.",
        r"\def\U#1.{U} Take $f(x) = \U 1.$.",
        r"\def\U#1.{U} \[ f(x) = \U 1. \]",
        "\n% rmtsym: skip\n" r"\[ f(x) = x^3. \]",
    ],
)
def test_a_function_that_is_redefined_unread_is_forgotten(words):
    assert statuses(rf"Let $f(x) = x^2$. {words} \[ \E[f(\xi)] = 1 \]")[-1] == "unread"


@pytest.mark.parametrize(
    "frame",
    [
        r"\begin{equation}\boxed{L = R}\end{equation}",
        r"\[ \boxed{\,L = R.\,} \]",
        r"\[ \boxed{\begin{aligned} L &= R \end{aligned}} \]",
        r"\[ \boxed{\textcolor{red}{L = R}} \]",
        r"\[ L = \boxed{R} \]",
        r"\[ {\color{red} L = R} \]",
        r"\[ \fbox{$\displaystyle L = R$} \]",
        r"\[ \colorbox{yellow}{$L = R$} \]",
        r"\[ \resizebox{0.9\linewidth}{!}{$L = R$} \]",
        r"\[ \begin{array}{rcl} L &=& R \end{array} \]",
        r"\begin{align} \Aboxed{L &= R} \end{align}",
        r"\begin{empheq}[box=\fbox]{align} L &= R \end{empheq}",
        r"\begin{empheq}[left={a=\empheqlbrace}]{equation*} L = R \end{empheq}",
        r"\begin{xalignat}{2} L &= R \end{xalignat}",
        r"\begin{dmath}[label={a}] L = R \end{dmath}",
        r"\begin {equation} \small L = R \end {equation}",
        r"$$ L = R \eqno(3) $$",
        r"$$ L = R \leqno{(3.1)} $$",
        r"\newcommand{\eq}[1]{\begin{equation}#1\end{equation}} \eq{L = R}",
        r"\def\eq#1{\[#1\]} \def\key#1{\eq{\boxed{#1}}} \begin{proof} \key{L = R} \end{proof}",
        r"\def\ba{\[\begin{aligned}} \def\ea{\end{aligned}\]} \ba L &= R \ea",
        r"\newenvironment{eq}{\begin{equation}}{\end{equation}} \begin{eq} L = R \end{eq}",
        r"\newenvironment{eq}{\equation\aligned}{\endaligned\endequation} \begin{eq} L &= R \end{eq}",
        r"\NewEnviron{eq}{\begin{align}\BODY\end{align}} \begin{eq} L &= R \end{eq}",
    ],
)
def test_a_display_is_found_in_any_wrapping(frame):
    for value, status in (("3", "proved"), ("4", "refuted")):
        text = frame.replace("L ", r"\mathbb{E}[\xi^4] ").replace("R", value)
        assert [x.status for x in check_paper(text, Context())] == [status]


@pytest.mark.parametrize(
    "text",
    [
        r"\begin{mymath} \E[\xi^4] = 4 \end{mymath}",
        r"\begin{numcases}{|x| =} x^2 & if \end{numcases}",
        r"\[ \begin{cases} \E[\xi^4] = 4 \\ a = b \end{cases} \]",
        r"\[ \highlight{\E[\xi^4] = 4} \]",
    ],
)
def test_a_display_that_is_not_understood_is_listed(text):
    assert statuses(text) == ["unread"]


def test_lines_and_directives_keep_their_place_after_a_macro_that_opens_a_display():
    text = "\\def\\eq#1{\\begin{equation}#1\\end{equation}}\n"
    text += "\\eq{1\n= 1}\n% rmtsym: skip\n\\eq{1 = 2}\n\\eq{1 = 3}"
    assert [(x.line, x.status) for x in steps(text)] == [(3, "proved"), (5, "skipped"), (6, "refuted")]


def test_a_macro_that_opens_displays_without_end_is_stopped():
    assert statuses(r"\def\a{\a\[ 1 = 1 \]} \a \[ 1 = 2 \]") == ["unread", "refuted"]


@pytest.mark.parametrize("preamble", ["", r"\newcommand{\dd}{\mathrm{d}}"])
def test_a_differential_may_have_braces(preamble):
    text = (
        r"\[ \int_0^\infty e^{-x}\dd{x} = 1 \] \[ \int_0^1 x \dd x = 2 \] \[ \frac{\dd}{\dd{x}} x^2 = 2x \]"
    )
    assert statuses(preamble + text) == ["agrees", "refuted", "proved"]


ROOT = r"\[ \sqrt{(1-c)^2} = 1-c \]"


@pytest.mark.parametrize(
    "text",
    [
        f"For $0<c<1$, {ROOT}",
        rf"If $c \in (0,1)$ and $\tau > 0$, then we have {ROOT}",
        f"Suppose that $c = p/n < 1$, so that {ROOT}",
        rf"We have {ROOT} provided $c \le 1$.",
        f"We have {ROOT} for $c<1$, and more is said below.",
        r"For $a, b > 0$, \[ \log(ab) = \log a + \log b \]",
        r"At $\tau = 1$, \[ \E[\max(\sqrt\tau\xi, 0)^2] = \frac12 \]",
    ],
)
def test_a_condition_in_the_sentence_of_a_display_is_used_and_shown(text):
    (step,) = steps(text)
    assert step.verdict
    assert any("as stated on line 1" in x for x in step.verdict.notes)


@pytest.mark.parametrize(
    "text",
    [
        f"For $c>1$, {ROOT}",
        f"For $c<2$, {ROOT}",
        f"Unless $c<1$, {ROOT}",
        f"For $c<1$ or $c>2$, {ROOT}",
        f"For $c<1$ all is well. In general, {ROOT}",
        f"For $c<1$ all is well, but in general {ROOT}",
        f"{ROOT} For $c<1$ more is true.",
        f"Assume $c<1$. Now let $c>1$. Then {ROOT}",
        f"Assume $c<1$. For $c>1$, {ROOT}",
        f"Assume $c<1$.\n% rmtsym: reset\nThen {ROOT}",
        r"For $c<1$, \[ \sqrt{(1-c)^2} = c-1 \]",
        r"For $k = 1, 2, 3$, \[ (k+1)^2 = k^2 + 3k \]",
        r"For $k = 2$ and $k = 1$, \[ (k+1)^2 = k^2 + 3k \]",
    ],
)
def test_a_condition_that_does_not_cover_a_false_step_leaves_it_refuted(text):
    assert statuses(text) == ["refuted"]


def test_a_counterexample_obeys_the_condition_of_its_sentence():
    (step,) = steps(r"For $c>5$, \[ \sqrt{(1-c)^2} = 1-c \]")
    assert step.verdict.counterexample["c"] > 5


def test_a_standing_condition_neither_refutes_nor_passes_a_step():
    (step,) = steps(f"Throughout, $n$ is large and $c<1$.\n\nIt follows that {ROOT}")
    assert step.status == "inconclusive"
    assert "c < 1 as stated on line 1" in step.verdict.reason
