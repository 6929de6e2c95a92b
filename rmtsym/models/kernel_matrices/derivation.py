"""The formulas of the four kinds of kernel matrix."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from types import MappingProxyType
from typing import Any

import numpy as np
import sympy as sp

from rmtsym.core import display
from rmtsym.core.errors import RmtsymError
from rmtsym.core.formula import Formula
from rmtsym.core.notation import Written, mean_of, variance_of
from rmtsym.core.numeric import Equations
from rmtsym.gaussian.activation import TAU, Activation
from rmtsym.models.functions import parameters_of
from rmtsym.models.kernel_matrices import counting, smoothness
from rmtsym.models.kernel_matrices.counting import COLUMN, DEGREE, PAIR, ROW
from rmtsym.models.kernel_matrices.symbols import (
    EQUIVALENT,
    NULL,
    ONES,
    H,
    J,
    M,
    S,
    T,
    U,
    V,
    X,
    Z,
    dot,
    indexed,
    overlap,
)
from rmtsym.models.mixture_model import MixtureModel, example_matrices
from rmtsym.models.model import N, P
from rmtsym.models.sheet import Sheet
from rmtsym.resolvent.calculus.nodes import product
from rmtsym.resolvent.matrices import symmetric_matrix

_KERNELS = MappingProxyType(
    {
        "inner-product": "K has the entries f(xᵢᵀxⱼ/p), where f is three times differentiable near 0 and "
        "continuous at τ.",
        "distance": "K has the entries f(‖xᵢ − xⱼ‖²/p), where f is three times differentiable near τ. It "
        "does not depend on the origin, which is put at the average of the class means over the samples.",
        "scaled": "K has the entries f(xᵢᵀxⱼ/√p)/√p and a zero diagonal. The covariance of each class is "
        "I + E, with its own E. The columns of M are the class means. Those of Z are the samples, centred "
        "and whitened by the symmetric root of their covariance, and K₀ is the same kernel on Z.",
        "features": "K has the entries E[s(w·xᵢ)s(w·xⱼ)] for w ~ N(0, I/p).",
    }
)
_NEAR_EACH_OTHER = "the covariances have bounded norms, and their traces differ by O(√p)"
_NEAR_IDENTITY = "and p‖E‖⁴, Tr[E]/√p and Tr[E²]/√p are bounded"
KINDS = tuple(_KERNELS)
_GLOSSARY = (
    (X, "the columns of X are the samples xᵢ"),
    (V, "zᵢ is xᵢ less the mean of its class"),
    (J, "the columns of J indicate the classes"),
    (ONES, "ι is the vector of ones"),
)


def _hypotheses(kind: str) -> str:
    error = "‖P(K − K̃)P‖ → 0, where P centres the samples" if kind == "features" else "‖K − K̃‖ → 0"
    return (
        "Let n and p grow in proportion. If the class means have bounded norms, "
        f"{_NEAR_IDENTITY if kind == 'scaled' else _NEAR_EACH_OTHER}, then {error}."
    )


def _require_possible(sheet: Sheet) -> None:
    """Classes with a fixed τ may break a condition whatever the parameters are."""
    for condition in sheet.conditions:
        relation = condition.relation
        for name, value in reversed(sheet.names.items()):
            relation = relation.xreplace({name: value} if value.is_number else {})
        if relation is sp.false:
            at = display.assignments({x: y for x, y in sheet.names.items() if condition.relation.has(x)})
            raise RmtsymError(f"at {at}, {condition.reason}; rescale the data or change the function")


def _derivative(k: int, at: sp.Expr) -> sp.Symbol:
    tex, text = ("0", "0") if at == 0 else (r"\tau", "τ")
    return Written(f"f{k}", "f" + "'" * k + f"({tex})", f"f{['', '′', '″'][k]}({text})")


def _diagonal_value(at: sp.Expr) -> sp.Symbol:
    named = _derivative(0, at)
    return Written("fd", named.tex, named.text)


def _entries(level: sp.Expr) -> dict[sp.MatrixSymbol, tuple[sp.Expr, sp.Expr]]:
    return {
        S: (indexed("S", "ab"), overlap("C") / P),
        U: (indexed("u", "i"), dot("x_i", "x_i") / P - level),
        V: (indexed("v", "i"), dot("z_i", "z_i") / P - level),
        H: (indexed("h", "i"), indexed("v", "i") ** 2),
    }


@dataclass(frozen=True, eq=False)
class KernelModel(MixtureModel):
    function: Activation | None  # None for any function with the given coefficients
    kind: str

    examples = {"p": 100, **{f"n_{a}": 30 + 10 * a for a in range(1, 11)}}

    @property
    def headline(self) -> tuple[str, ...]:  # type: ignore[override]
        return tuple(self.formulas)[1:]

    def example_matrices(self, dimension: int = 0) -> dict[sp.MatrixSymbol, Any]:
        p = dimension or self.examples["p"]
        found = example_matrices(self.mixture.symbols, p)
        near = {x: (3 * np.eye(p) + y) / 4 for x, y in found.items() if x in self.mixture.covariance_terms}
        return found | near if self.kind == "scaled" else found

    def derive(self) -> dict[str, Formula]:
        f, tau = self.function, sp.Symbol("tau", positive=True)
        others = {*self.mixture.symbols, *parameters_of(f)}
        reserved = [tau, X, Z, J, S, ONES, *([M, T] if self.kind == "scaled" else [U, V, H])]
        sheet = Sheet([P, *self.mixture.size_symbols], others, reserved=reserved)
        if f is not None:
            sheet.given = ((sp.Function("s" if self.kind == "features" else "f")(f.variable), f.expr),)
        route = {"scaled": self._spiked, "features": self._features}.get(self.kind, self._taylor)
        names, definitions = route(sheet)
        _require_possible(sheet)
        body = sheet.names[EQUIVALENT]
        glossary = "; ".join(words for x, words in _GLOSSARY if body.has(x))
        sheet.remarks = (
            _KERNELS[self.kind],
            _hypotheses(self.kind),
            f"{glossary[0].upper()}{glossary[1:]}.",
            *self.mixture.remarks,
        )
        found = {key: sheet.formula(x) for key, x in names.items()}
        whole = sheet.formula(EQUIVALENT)
        about_tau = (*found["tau"].definitions, (names["tau"], found["tau"].body)) if "tau" in found else ()
        stated = dict([*about_tau, *whole.definitions, *definitions])
        return {"equivalent": replace(whole, definitions=tuple(stated.items())), **found}

    def _limits(self, sheet: Sheet, factor: int) -> tuple[dict[str, Any], sp.MatrixExpr]:
        """τ, which is a multiple of the limit of xᵢᵀxᵢ/p, and the matrix of p·E[wᵢⱼ²]."""
        C, sizes = self.mixture.covariance_terms, self.mixture.size_symbols
        traces = [self.statistic(sp.Trace(x), {}) / P for x in C]
        if len(set(C)) > 1:
            average = sum(n * x for n, x in zip(sizes, traces, strict=True)) / sum(sizes)
            return {"tau": sheet.let("tau", factor * average, positive=True)}, product(J, S, J.T)
        names = {"tau": sheet.let("tau", factor * traces[0], positive=True)}
        if self.kind == "features":  # Centring removes a constant matrix.
            return names, product(ONES, ONES.T)
        names["variance"] = sheet.let("q", self.statistic(sp.Trace(C[0] ** 2), {}) / P, positive=True)
        return names, product(names["variance"], ONES, ONES.T)

    def _coefficients(self, sheet: Sheet, symbols: Mapping[str, sp.Symbol], variance: sp.Expr) -> None:
        """Gaussian statistics of the function, or parameters if there is none."""
        if self.function is None:
            sheet.symbols = (*sheet.symbols, *symbols.values())
            return
        for key, x in symbols.items():
            found = getattr(self.function, key).substituted({TAU: variance})
            sheet.conditions += tuple(y for y in found.conditions if y not in sheet.conditions)
            sheet.let(x, found.unfolded, "take the Gaussian means")

    def _taylor(self, sheet: Sheet) -> tuple[dict[str, Any], Equations]:
        """The kernel's argument is linear in xᵢᵀxᵢ/p, xⱼᵀxⱼ/p and xᵢᵀxⱼ/p, with these weights."""
        own, cross = (1, -2) if self.kind == "distance" else (0, 1)
        names, variances = self._limits(sheet, abs(cross))
        level = names["tau"] / abs(cross)
        centre, diagonal = 2 * own * level, (2 * own + cross) * level
        f, at_diagonal = [_derivative(k, centre) for k in range(DEGREE + 1)], _diagonal_value(diagonal)
        if self.function is None:
            sheet.symbols = (*sheet.symbols, *f, at_diagonal)
        else:
            values, smooth = smoothness.off_diagonal(self.function, centre, DEGREE)
            value, defined = smoothness.on_diagonal(self.function, diagonal)
            sheet.conditions = (*smooth, *defined)
            for x, y in zip([*f, at_diagonal], [*values, value], strict=True):
                sheet.let(x, y)
        step = own * (ROW + COLUMN) + cross * PAIR
        series = sum(x * step**k / sp.factorial(k) for k, x in enumerate(f))
        found = counting.expand(series, "expand f about the limit of its argument", level, variances)
        sheet.steps += [(x, EQUIVALENT) for x in found.steps]
        rule = "treat the diagonal apart: there wᵢⱼ does not vanish, so add what the kept terms lack"
        shift = sheet.let(sheet.letter("beta"), at_diagonal - found.diagonal, rule)
        body = counting.collected(found.matrix + shift * sp.Identity(N))
        sheet.let(EQUIVALENT, body, "add up what was kept")
        names = {"shift": shift, **dict(zip(("value", "slope", "curvature"), f, strict=True))} | names
        return names | {"diagonal": at_diagonal}, tuple(y for x, y in _entries(level).items() if body.has(x))

    def _features(self, sheet: Sheet) -> tuple[dict[str, Any], Equations]:
        """By Price's theorem, a derivative in a variance or in the covariance is two derivatives of s."""
        names, variances = self._limits(sheet, 1)
        d = {key: sheet.letter(key) for key in ("d0", "d1", "d2")}
        e, (left, right) = (
            [sheet.letter(f"g{k}") for k in range(2 * DEGREE + 1)],
            sp.symbols("l r", cls=sp.Dummy),
        )
        generator = ROW * left**2 / 2 + COLUMN * right**2 / 2 + PAIR * left * right
        powers = sp.Poly(sum(generator**k / sp.factorial(k) for k in range(DEGREE + 1)), left, right)
        series = sum(c * e[j] * e[k] for (j, k), c in powers.terms())
        rule = (
            "let g₀, g₁, g₂ and so on be the means of s and its derivatives over N(0, τ); expand in the two "
            "variances and the covariance by Price's theorem"
        )
        found = counting.expand(series, rule, names["tau"], variances)
        sheet.steps += [(x, EQUIVALENT) for x in found.steps]
        square = mean_of(sheet.letter("s") ** 2)
        rule = "treat the diagonal apart: add what the kept terms lack there"
        sheet.step(rule, d["d0"], square - found.diagonal, about=EQUIVALENT)
        weights = {e[1]: sp.sqrt(d["d1"]), e[2]: 2 * sp.sqrt(d["d2"])}
        sheet.step("name the weight of the inner products", d["d1"], e[1] ** 2, about=EQUIVALENT)
        sheet.step("name the weight of the norms", d["d2"], e[2] ** 2 / 4, about=EQUIVALENT)
        self._coefficients(sheet, d, names["tau"])
        body = counting.collected(found.matrix.xreplace(weights) + d["d0"] * sp.Identity(N), centred=True)
        sheet.let(EQUIVALENT, body, "add up what was kept, less what is constant along rows or columns")
        return d | names, tuple(y for x, y in _entries(names["tau"]).items() if body.has(x))

    def _spiked(self, sheet: Sheet) -> tuple[dict[str, Any], Equations]:
        a = {key: sheet.letter(key) for key in ("a1", "a2", "nu")}
        self._coefficients(sheet, a, sp.S.One)
        t, s, root = indexed("T", "ab"), indexed("S", "ab"), sp.sqrt(P)
        rule = "the covariances change the variance of the kernel's argument"
        change = (t + s) / root
        sheet.step(rule, variance_of(dot("x_i", "x_j") / root), 1 + change, relation="≃", about=EQUIVALENT)
        # The mean of f(σξ) has the slope E[f″]/2 in σ², and E[f″] = E[(ξ² − 1)f] = √(2!)·a₂.
        slope = sp.sqrt(sp.factorial(2)) * a["a2"] / 2
        rule = "the mean of f has the slope a₂/√2 in that variance, by Stein's lemma used twice"
        shifted = mean_of(Written("K_0", "(K_0)_{ij}", "(K₀)ᵢⱼ")) + slope * change / root
        before = mean_of(indexed("K", "ij"))
        sheet.step(f"for centred classes, {rule}", before, shifted, relation="≃", about=EQUIVALENT)
        means = sp.MatAdd(product(J, M.T, M, J.T), product(J, M.T, Z), product(Z.T, M, J.T))
        body = sp.MatAdd(NULL, product(a["a1"] / P, means), product(slope / P, J, sp.MatAdd(T, S), J.T))
        rule = (
            "the means shift the argument, which f passes on with the slope E[f′] = a₁, and the rest vanishes"
        )
        sheet.let(EQUIVALENT, body, rule, "Liao 2019, Theorem 3.4, with its last term divided by √2")
        traces = sum(sp.Trace(symmetric_matrix(f"E_{x}", P)) for x in "ab")
        return a, ((t, traces / root), (s, overlap("E") / root))
