"""Spectral clustering of two classes by an inner-product kernel: an additive spike of the kernel's law."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import sympy as sp

from rmtsym.core.errors import RmtsymError
from rmtsym.core.formula import Formula
from rmtsym.core.notation import Written
from rmtsym.core.special import Phi
from rmtsym.gaussian.activation import TAU, Activation, activation
from rmtsym.gaussian.linearisation.derivatives import vanishes
from rmtsym.laws.abbreviation import abbreviated
from rmtsym.laws.catalogue import inner_product_kernel
from rmtsym.laws.determinants import ELL
from rmtsym.laws.spike_forms import closed_form
from rmtsym.models.functions import on_arrays
from rmtsym.models.mixture import Mixture
from rmtsym.models.model import C, Experiment, Model, Point, doublings
from rmtsym.models.results import Predictions, predictions
from rmtsym.models.sheet import Sheet

SNR = Written("snr", r"\lVert \mu \rVert^2", "‖μ‖²", True, nonnegative=True)
_SETTING = (
    "Two equal classes have x ~ N(±μ, I), and c = p/n. K has the entries f(xᵢᵀxⱼ/√p)/√p, "
    "with f centred, and a zero diagonal. A is the squared alignment of an eigenvector with the unit "
    "vector of labels, and E the error of clustering by its signs."
)
_UNINFORMATIVE = (
    "As a₂ ≠ 0, K may have larger outliers that carry no labels. Their eigenvectors are spanned by the "
    "ones and the squared norms, so project those two out first."
)


@dataclass(frozen=True, eq=False)
class Clustering(Model):
    function: Activation

    headline = ("error", "alignment", "location")
    examples = {"c": 0.5, "snr": 3}

    def derive(self) -> dict[str, Formula]:
        f, law = self.function, inner_product_kernel(self.function, C)
        a1, _, a2 = law.model.args[2:5]
        given = ((sp.Function("f")(f.variable), f.expr),)
        remarks = (_SETTING,) if vanishes(a2) else (_SETTING, _UNINFORMATIVE)
        sheet = Sheet([C, SNR], set(law.symbols) - {C}, given, remarks, law.conditions)
        sheet.steps += [(step, step.before) for step in law.steps]
        upper, lower = law.edges.upper.unfolded, law.edges.lower.unfolded
        edge = upper if vanishes(a1) else sp.Piecewise((upper, a1 >= 0), (lower, True))
        if vanishes(a1):
            rule = "as a₁ = 0, the kernel does not see the means"
            location, A = sheet.result("rho", edge, rule), sheet.result("A", sp.S.Zero, rule)
        else:
            location, A = _spike(sheet, law.model, a1, edge)
        rule = "the rest of the eigenvector is isotropic, so each entry is Gaussian about its label"
        share = sp.S(A.name)
        error = sheet.result("E", Phi(-sp.sqrt(share / (1 - share))), rule)
        return {"error": error, "location": location, "alignment": A}

    def experiments(self, point: Point, keys: Sequence[str]) -> Iterator[Experiment]:
        c, values = point[C], {x.name: y for x, y in point.items() if x.name in self.function.parameters}
        a0, a1 = (float(x(tau=1, **values)) for x in (self.function.mean, self.function.a1))
        n = 2 * round(min(max(150, 80 / c), 1500) / max(1, c / 4) ** 0.5)
        work = n * (n * (c * n + 400) + 150 * c * n)
        for k in doublings(work):
            p = max(2, round(c * n * k))
            trial = partial(
                _cluster, on_arrays(self.function, {**point, TAU: 1}), a0, a1 >= 0, n * k, p, point[SNR]
            )
            yield Experiment(n * k, self, {**point, C: p / (n * k)}, trial, work * k**2.3)


def _spike(sheet: Sheet, law: Any, a1: sp.Expr, edge: sp.Expr) -> tuple[Formula, Formula]:
    if (closed := closed_form(law, "additive")) is None:
        raise RmtsymError("the spike of this kernel has no closed form; give its parameters values")
    names = {value: sheet.let(name, value) for name, value in abbreviated(law).definitions}
    rule = "only v = ‖μ‖y + z, the coordinate along μ, holds the labels y; it adds (a₁/p)vvᵀ to K"
    ell = sheet.let("ell", names.get(a1, a1) * (1 + SNR) / C, rule, "Liao 2019, Theorem 3.4")
    source = "Benaych-Georges and Nadakuditi 2011"
    outlier, share = (x.xreplace({ELL: ell}) for x in (closed.location, closed.alignments["alignment"]))
    outlier = sheet.let("rho_v", outlier, "the outlier of an additive spike solves 1 + ℓm = 0", source)
    share = sheet.let("A_v", share, "the residue there is its alignment with v", source)
    separates = (share > 0) if a1.is_nonzero or not a1.free_symbols else sp.Ne(a1, 0) & (share > 0)
    separates = (SNR > 0) & separates  # Without a signal, ℓ is a pole of the share.
    rule = "it separates if that is positive, and else the end of the spectrum stays at the edge"
    location = sheet.result("rho", sp.Piecewise((outlier, separates), (edge, True)), rule)
    rule = "the labels make up the share ‖μ‖²/(1 + ‖μ‖²) of v"
    return location, sheet.result("A", sp.Piecewise((share * SNR / (1 + SNR), separates), (0, True)), rule)


def _cluster(
    f: Any, a0: float, is_top: bool, n: int, p: int, snr: float, rng: np.random.Generator
) -> Mapping[str, float]:
    """The noise along μ is given its exact sample moments, which removes most of the scatter between runs."""
    from scipy.sparse.linalg import eigsh

    X, y = rng.standard_normal((n, p)), np.repeat([-1.0, 1.0], n // 2)
    z = X[:, 0] - X[:, 0] @ y * y / n
    X[:, 0] = np.sqrt(snr) * y + z / np.sqrt(np.mean(z * z))
    K = (f(X @ X.T / p**0.5) - a0) / p**0.5
    np.fill_diagonal(K, 0)
    U = np.linalg.qr(np.column_stack([np.ones(n), np.vecdot(X, X)]))[0]
    K -= U @ (U.T @ K)
    K -= (K @ U) @ U.T
    (location,), vectors = eigsh(K, 1, which="LA" if is_top else "SA", v0=rng.standard_normal(n), tol=1e-6)
    wrong = np.mean(vectors[:, 0] * y < 0)
    return {"error": min(wrong, 1 - wrong), "alignment": (vectors[:, 0] @ y) ** 2 / n, "location": location}


def kernel_clustering(function: Any, c: Any = None, snr: Any = None) -> Predictions:
    """Spectral clustering of x ~ N(±μ, I) by the kernel f(xᵢᵀxⱼ/√p)/√p, where snr = ‖μ‖² and c = p/n.

    `location` is the informative eigenvalue, or the edge if none separates. `alignment` is squared, and
    `error` is the share of labels that the eigenvector's signs get wrong. `c` may be such a `mixture`.

    >>> print(kernel_clustering("t", c=1, snr=2).alignment.expr)
    1/2
    """
    if isinstance(c, Mixture):
        if len(set(c.sizes)) > 1:
            raise RmtsymError(f"this model needs two classes of equal size, and they have {c.sizes}")
        snr, c = c.isotropic("this model of clustering")
    table: Predictions = predictions(Clustering(activation(function)), {C: c, SNR: snr})
    return table
