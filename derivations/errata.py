"""Slips in our copies of Liao (2019) and of Liao and Mahoney (2025), each put to the checker twice."""

import numpy as np
import sympy as sp
from _publish import figure, publish, require, text

import rmtsym as rs


def slip(place, words, printed, corrected, target, **options):
    """The target is a definition, or is derived by rmtsym. It is never the corrected formula typed again."""
    wrong, right = (rs.check(claim, target, **options) for claim in (printed, corrected))
    require(wrong.status == "refuted", f"{place}, as printed:\n{wrong}")
    require(right, f"{place}, as corrected:\n{right}")
    point, *values = wrong.counterexample
    at = ", ".join(f"{text(sp.Symbol(x))} = {text(sp.S(_scalar(y)))}" for x, y in point.items())
    found, true = (f"{float(_scalar(x)):.4g}".replace("-", "−") for x in values)
    outcome = "is proved" if right.status == "proved" else "agrees numerically"
    return (
        f"{place}. {words} As printed it is refuted{at and ' at '}{at}: it gives {found} in place of {true}. "
        f"The same instance, corrected, {outcome}."
    )


def _scalar(x):
    return x[0] if isinstance(x, sp.MatrixBase) and len(x) == 1 else x


law, flow = rs.marchenko_pastur(), rs.gradient_flow()
transform = law.subs(c="1/4").stieltjes.expr
P2 = "(t^2 - 1)/sqrt(2)"
rho = rs.spike(law, "multiplicative").location.subs(c="1/2", ell=2)
outlier = {"where": {"rho": rho, "ell": "2", "c": "1/2"}, "law": law.subs(c="1/2")}

SPECTRA = [
    slip(
        "The Neyman-Pearson test",
        "For equal covariances C, the variance of the test has C⁻¹ twice between the differences of the "
        "means, and should have it once. Take N(0, v) and N(d, v), against the variance of the log-ratio.",
        "4 d^2/v^2",
        "4 d^2/v",
        "Var[((x - d)^2 - x^2)/v]",
        assume="x ~ N(0, v)",
    ),
    slip(
        "The same passage",
        "The squared Frobenius norm of C⁻¹Δ should be the trace of its square. Take C = diag(1, 5), and let "
        "Δ have ε off the diagonal and 0 on it.",
        "2 (epsilon^2 + (epsilon/5)^2)",
        "4 epsilon^2/5",
        "Var[x^2 + y^2/5 - (5 x^2 - 2 epsilon x y + y^2)/(5 - epsilon^2)]",
        assume="(x, y) ~ N(0, [[1, epsilon], [epsilon, 5]])",
    ),
    slip(
        "Sketch of Theorem 1.1",
        "The term in f″(0) lacks the factor 1/2 that the theorem has. Take the bias of the exponential.",
        "1/p",
        "1/(2 p)",
        rs.taylor("exp", "z.w/p").bias,
    ),
    slip(
        "Theorem 2.1",
        "The mass of an atom is the limit of −iy·m(x + iy), not of −y·m(x + iy)/π. Take the real part, for "
        "one atom of mass w.",
        "-(1/pi) y m(x + i y)",
        "-i y m(x + i y)",
        "w",
        where={"m(z)": "w/(x - z)"},
    ),
    slip(
        "The spiked model",
        "It is x·m(x), and not m(x), that equals −(1 + √c)/√c at the top edge. Take c = 1/4.",
        "m",
        "(1 + sqrt(c))^2 m",
        "-(1 + sqrt(c))/sqrt(c)",
        where={"c": "1/4", "m": transform.subs(*transform.free_symbols, sp.Rational(9, 4))},
    ),
    slip(
        "Proof of Theorem 2.7",
        "The denominator of m′(ρ) has ℓ − c for ℓ² − c. Take c = 1/2 and ℓ = 2.",
        "ell^2/((c + ell)^2 (ell - c))",
        "ell^2/((c + ell)^2 (ell^2 - c))",
        "int mu(dx)/(x - rho)^2",
        **outlier,
    ),
    slip(
        "The same proof",
        "The factor that vanishes at ρ is 1 + ℓzm/(1 + ℓ), not 1 − ℓzm. Take the same values.",
        "1 - rho ell int mu(dx)/(x - rho)",
        "1 + (rho ell/(1 + ell)) int mu(dx)/(x - rho)",
        "0",
        **outlier,
    ),
    slip(
        "Other spiked models",
        "With Y = XXᵀ/n, the factor I + L on both sides adds LY + YL + LYL, not (XLᵀ + LX + LLᵀ)/n. The "
        "printed shapes conform only if X is square.",
        "(X L' + L X + L L')/n",
        "(L X X' + X X' L + L X X' L)/n",
        "((I + L) X X' (I + L) - X X')/n",
        where={"L": "symmetric"},
    ),
    slip(
        "Theorem 3.4",
        "The coefficient a₂ of the covariances should be a₂/√2. Take the mean of the Hermite polynomial of "
        "degree 2 at the variance 1 + ε.",
        "a_2 epsilon",
        "a_2 epsilon/sqrt(2)",
        rs.expect(P2, variance="1 + epsilon"),
        where={"a_2": rs.hermite_expansion(P2, tau=1).a2},
    ),
]

# Linear features of orthonormal data, with N = 2n: the scaled kernel is k I, and its resolvent g I.
# The test data and labels are a and b times those of training.
features = {
    "target": rs.equivalent("W = gaussian(2 n, n); M = 3 I - inv(W'W/n + (2/3) I) W'W/(2 n); tr(M M)/n"),
    "where": {"k": "4/3", "g": "1/2", "lam": "2/3", "a": "1/2", "b": "3"},
}


def error(bias="b - a k g", scale="a^2", weight="1"):
    return f"({bias})^2 + {scale} * k g^2 * (k - (1 + {weight} lam g) k^2 g)/(2 - k^2 g^2)"


# The square loss in one dimension, with n infinite: kappa = 0 and tau = 2.
minimiser = {
    "target": "b",
    "where": {"b": "2 E[x]/(2 E[x^2] + lam)", "eta": "-E[2 (b x - 1)]", "tau": "2"},
    "assume": ["x ~ N(mu, 1)", "lam > 0"],
}
prox, r, kappa = rs.proximal_map("square"), sp.Symbol("r", real=True), sp.Symbol("kappa", positive=True)
f = (r - prox.expr) / kappa

REGRESSION = [
    slip(
        "Theorem 3.6",
        "The prediction in the test error is made from the test labels, and should be made from the training "
        "labels. Take linear features of orthonormal data, with N = 2n and λ = 2/3. Let the test data be "
        "half the training data, with three times their labels. The target is a deterministic equivalent.",
        error(bias="b - b a k g"),
        error(),
        **features,
    ),
    slip(
        "The same formula",
        "Each kernel is that of the training data, where some should involve the test data.",
        error(bias="b - k g", scale="1"),
        error(),
        **features,
    ),
    slip("The same formula", "The factor N/n before λ should go.", error(weight="2"), error(), **features),
    slip(
        "Table 3.4",
        "The coefficient d₀ of erf has arccos for arcsin.",
        "(2/pi) (arccos(v) - v)",
        "(2/pi) (arcsin(v) - v)",
        rs.activation("erf").d0,
        where={"v": "2 tau/(2 tau + 1)"},
    ),
    slip(
        "The text on Figure 3.16",
        "With the table's leaky ReLU, the slopes 1 and −1 give t, not |t|.",
        "|t|",
        "t",
        "max(t, 0) - max(-t, 0)",
    ),
    slip(
        "Lemma 3.5",
        "It is L′ at the fitted margin prox(r) that equals f(r), not L′ at r. Take the square loss.",
        "L'(r)",
        "L'(q)",
        f,
        where={"L(t)": "(t - 1)^2", "q": prox},
    ),
    slip(
        "Theorem 3.8",
        "The second expression for τ is the mean of f′, not of −f′. Take the square loss, against the first.",
        "E[-f'(r)]",
        "E[f'(r)]",
        "E[f(r) (r - m)]/v",
        where={"f(r)": f},
        assume="r ~ N(m, v)",
    ),
    slip(
        "The same theorem",
        "The matrix τC + λI multiplies β, and is printed inverted. Take the square loss for N(μ, 1) and an "
        "infinite sample, against the minimiser.",
        "(tau + lam) eta mu",
        "eta mu/(tau + lam)",
        **minimiser,
    ),
    slip(
        "Its derivation",
        "The mean of β lacks its factor η.",
        "mu/(tau + lam)",
        "eta mu/(tau + lam)",
        **minimiser,
    ),
    slip(
        "The case λ = 0",
        "The covariance of √n β is γC⁻¹/τ², not γI/τ. Take the square loss for N(0, v), where γ = 4 and τ = "
        "2, against the variance of least squares.",
        "gamma/tau",
        "gamma/(tau^2 v)",
        "Var[x]/E[x^2]^2",
        where={"gamma": "4", "tau": "2"},
        assume="x ~ N(0, v)",
    ),
]

BULK = r"\int_{(1 - \sqrt c)^2}^{(1 + \sqrt c)^2} \frac{\sqrt{4c - (x - 1 - c)^2}}{%s} dx"
step = flow.subs(snr="s", init_variance="v", rate="alpha")

DYNAMICS = [
    slip(
        "Section 4.1",
        "A test point whose negative margin counts as an error has the mean μ, not −μ. Take one dimension, "
        "against the error over both classes.",
        r"\mathbb{P}(\xi - \mu < 0)",
        r"\mathbb{P}(\xi + \mu < 0)",
        r"(\mathbb{P}(\xi + \mu < 0) + \mathbb{P}(\xi - \mu > 0))/2",
    ),
    slip(
        "Theorem 4.2",
        "The training error has the second moment of the margins in place of their variance. Take margins "
        "that are N(a, v).",
        "Phi(-E[x]/sqrt(E[x^2]))",
        "Phi(-E[x]/sqrt(E[x^2] - E[x]^2))",
        r"\mathbb{P}(x < 0)",
        assume="x ~ N(a, v)",
    ),
    slip(
        "The limit μ → 0",
        "The density has 2π(c + 1) for 2π in its denominator. Its mass is the squared norm of the weights "
        "after one unit step from 0.",
        BULK % r"2\pi(c + 1)",
        BULK % r"2\pi",
        step.one_step_V.expr,
        assume=["s = 0", "v = 0", "alpha = 1", "t = 1"],
    ),
    slip(
        "The slope at small times",
        "It lacks a factor s = ‖μ‖². Here v is the initial variance.",
        "alpha v * (1 - alpha t)/V^(3/2)",
        "s alpha v * (1 - alpha t)/V^(3/2)",
        "d/dt (M/sqrt(V))",
        where={"M": step.one_step_E, "V": step.one_step_V},
    ),
    slip(
        "Equation 4.9",
        "As the limit of the flow for c > 1, it lacks the part v(1 − 1/c) of the start that never decays.",
        "Phi(-s sqrt(1 - 1/c)/sqrt(s + c))",
        "Phi(-s/sqrt((s + c) c/(c - 1) + v * (1 - 1/c) (s + c)^2))",
        step.final_test_error,
        assume="c > 1",
    ),
    slip(
        "Section 4.2",
        "With H hidden layers the loss has the degree 2(H + 1), not (H + 1)². Take its top term for scalar "
        "weights that all equal w, and use Euler's identity.",
        "(H + 1)^2",
        "2 (H + 1)",
        "w d/dw log((w^(H + 1))^2/2)",
        assume=["w > 0", "H > 0"],
    ),
    slip(
        "Proposition 4.2",
        "A critical value is half a sum of squared singular values. Take the largest, for 3, 2 and 1.",
        "3^2 + 2^2 + 1^2",
        "(3^2 + 2^2 + 1^2)/2",
        max(rs.deep_linear(2, [3, 2, 1]).critical_values),
    ),
]

MONOGRAPH = [
    slip(
        "Proposition 3.12",
        "The limit of √n(‖x‖² − 1) has variance 2, not 1. Take the mean of its cosine.",
        "E[cos(xi)]",
        "E[cos(sqrt(2) xi)]",
        rs.regime("sqrt(n) (x.x - 1)", "cos").mean,
    ),
    slip(
        "Proposition 3.18",
        "The error is said to be o(1/√(np)), but is of that order. Take √(np) times it for the exponential, "
        "with p = n and a = 1/√p in every entry.",
        "0",
        "1/2",
        "sqrt(n p) r",
        where={"r": rs.linear_equivalent("exp", "lln").error.subs(n="p", a_sum="sqrt(p)"), "n": "p"},
    ),
    slip(
        "Remark 6.11",
        "The inverse sample covariance is inverse Wishart with n degrees of freedom and the scale nC⁻¹, not "
        "with p and C⁻¹. Take the mean of its inverse for C = I, which is the first number over the second.",
        "p/1",
        "n/n",
        rs.equivalent("tr(X X'/n)/p"),
    ),
]

printed_d0 = rs.formula("(2/pi) (arccos(2 tau/(2 tau + 1)) - 2 tau/(2 tau + 1))")

publish(
    "Errata",
    "Our copies of the two texts were transcribed by machine, and we have not seen the typeset originals. So "
    "a slip below may not be the authors'. Each formula was given to the checker as printed and as "
    "corrected, against a definition or a derived result. Where a slip is in a matrix formula, one instance "
    "is tested. An instance is enough to refute a formula, but does not prove its correction in general.",
    "# The thesis: spectra and kernels",
    *SPECTRA,
    "# The thesis: random features and convex losses",
    *REGRESSION,
    figure(
        "The coefficient d₀ of erf, as derived and as printed.",
        rs.Table({"derived": rs.activation("erf").d0, "as printed": printed_d0}),
        tau=np.linspace(0.01, 3, 100),
    ),
    "# The thesis: gradient flow",
    *DYNAMICS,
    "# The monograph",
    *MONOGRAPH,
    "# Slips that are not formulas",
    "The checker decides equalities, so it was not asked about these four.",
    "Thesis, before Theorem 2.3: a rule for choosing a root. For real z, the condition zm < 0 picks the "
    "Marchenko-Pastur transform only if z < 0. Elsewhere off the support, take the root with m′(z) > 0.",
    "Thesis, equation 3.23: a claim of existence. Three-level kernels do not reach every a₁, a₂ and ν. The "
    "section on equivalent kernels finds none for ReLU.",
    "Thesis, before Theorem 3.5: a mode of convergence. The mean of the resolvent is close to its equivalent "
    "in operator norm, but one draw is not.",
    "Monograph, Theorem 5.7: a missing hypothesis. Isotropic sub-Gaussian columns do not give the "
    "Marchenko-Pastur law, unless their quadratic forms concentrate, as they do for independent entries.",
)
