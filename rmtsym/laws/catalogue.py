"""The functions that make laws from users' arguments."""

from typing import Any

import numpy as np
import sympy as sp

from rmtsym.core import parameters, printing
from rmtsym.core.errors import RmtsymError
from rmtsym.core.parsing import read_expression
from rmtsym.laws import algebraic
from rmtsym.laws.arguments import positive, read_atoms, read_population, stacked, taken_positive
from rmtsym.laws.law import Law, checked
from rmtsym.laws.models import basic, composite, nonlinear
from rmtsym.laws.models.base import M, Model, Numbers, Z

MAX_CLASSES = 10


def _model(law: Any, name: str) -> Model:
    if not isinstance(law, Law):
        raise RmtsymError(
            f"{name} is a {type(law).__name__}, but must be a law; for eigenvalues use discrete(values)"
        )
    return law.model


def discrete(values: Any, weights: Any = None) -> Law:
    """Atoms at the values, with weights that are divided by their sum. By default they are equal."""
    return checked(read_atoms(values, weights, "values"))


def _population(law: Law) -> Model:
    """The symbols in a discrete law are taken to be positive."""
    model = law.model
    if isinstance(model, basic.Discrete) and law.symbols:
        model = taken_positive(model)
    elif not model.is_positive_law and (law.symbols or law.solver.ends[0] < 0):
        raise RmtsymError(
            f"the population, {model.describe()}, {'may have' if law.symbols else 'has'} negative "
            "eigenvalues, but a covariance has none; shift it by a number or a positive symbol"
        )
    return model


def sample_covariance(population: Any, c: Any = None, weights: Any = None) -> Law:
    """The spectrum of XX'/n with p/n = c. The population is eigenvalues, a covariance matrix, or a law.

    >>> len(sample_covariance([1, 3, 7], c=0.1).support())
    3
    """
    if isinstance(population, Law) and weights is None:
        return checked(composite.Covariance(_population(population), positive(c, "c")))
    if isinstance(population, Law):
        raise RmtsymError("a law has its own weights; leave weights out")
    return checked(composite.Covariance(read_population(population, weights), positive(c, "c")))


def marchenko_pastur(c: Any = None, variance: Any = 1) -> Law:
    """The spectrum of XX'/n for independent entries of this variance, with p/n = c.

    >>> print(marchenko_pastur().moment(3).expr)
    c**2 + 3*c + 1
    """
    atom = basic.Discrete(sp.Tuple(positive(variance, "variance")), sp.Tuple(1))
    return checked(composite.Covariance(atom, positive(c, "c")))


def covariance_mixture(covariances: Any, c: Any = None, shares: Any = None) -> Law:
    """The spectrum of XX'/n when the columns come from classes with these shares, equal by default.

    Each covariance is a matrix, the diagonal of one, or a multiple of the identity.
    """
    if not np.iterable(covariances):
        raise RmtsymError(
            f"covariances is {covariances!r:.40}; pass a list with one covariance for each class"
        )
    parts = [parameters.as_array(C, "covariances") for C in covariances]
    if not 0 < len(parts) <= MAX_CLASSES or len(sizes := {len(C) for C in parts if C.ndim}) > 1:
        raise RmtsymError(f"pass from 1 to {MAX_CLASSES} covariances, all of one dimension")
    stack = stacked(parts, max(sizes, default=1))
    weights = [positive(x, "shares") for x in ([1] * len(parts) if shares is None else shares)]
    if len(weights) != len(parts):
        raise RmtsymError(
            f"there are {len(parts)} covariances and {len(weights)} shares; give one share for each"
        )
    return checked(
        basic.Mixture(Numbers(stack), sp.Tuple(*(w / sum(weights) for w in weights)), positive(c, "c"))
    )


def semicircle(variance: Any = 1) -> Law:
    """The spectrum of a Wigner matrix over sqrt(n), whose entries have this variance."""
    return checked(basic.Semicircle(positive(variance, "variance")))


def kesten_mckay(d: Any = None) -> Law:
    """The spectrum of a random d-regular graph."""
    return checked(basic.KestenMcKay(positive(d, "d")))


def wachter(a: Any = None, b: Any = None) -> Law:
    """The spectrum of A (A + B)^-1 for Wishart matrices of size p with a p and b p samples."""
    return checked(basic.Wachter(positive(a, "a"), positive(b, "b")))


def _statistics(function: Any) -> tuple[sp.Expr, ...]:
    """Lambda(t, f), then a0, a1, nu and a2 at unit variance."""
    from rmtsym.gaussian.activation import TAU, activation

    act = activation(function)
    a0, a1, nu, a2 = (f.substituted({TAU: sp.S.One}).unfolded for f in (act.mean, act.a1, act.nu, act.a2))
    if nu == 0:
        raise RmtsymError(f"{printing.text(act.expr)} is constant, so once centred it gives the zero matrix")
    return sp.Lambda(act.variable, act.expr.xreplace({TAU: sp.S.One})), a0, a1, nu, a2


def inner_product_kernel(function: Any, c: Any = None) -> Law:
    """The spectrum of f(x_i.x_j/sqrt(p))/sqrt(p) with a zero diagonal, for f centred and p/n = c."""
    return checked(nonlinear.InnerProductKernel(*_statistics(function), positive(c, "c")))


def random_feature_spectrum(function: Any, c: Any = None, width: Any = None) -> Law:
    """The spectrum of YY'/n for Y = f(WX), f centred, with W of size N by p, p/n = c and N/p = width."""
    return checked(
        nonlinear.RandomFeatures(*_statistics(function)[:4], positive(c, "c"), positive(width, "width"))
    )


def _single(model: Model) -> sp.Expr | None:
    return model.pairs[0][0] if isinstance(model, basic.Discrete) and model.size == 1 else None


def free_add(a: Law, b: Law) -> Law:
    """The spectrum of A + B for matrices in generic position."""
    first, second = _model(a, "a"), _model(b, "b")
    for law, other in ((a, second), (b, first)):
        if (shift := _single(other)) is not None:
            return law.affine(1, shift)
    return checked(composite.FreeSum(first, second))


def free_multiply(a: Law, b: Law) -> Law:
    """The spectrum of AB for matrices in generic position, one of which has no negative eigenvalue."""
    first, second = _model(a, "a"), _model(b, "b")
    for law, other in ((a, second), (b, first)):
        if (scale := _single(other)) is not None:
            return law.affine(scale, 0) if scale != 0 else Law(other)
    for model, factor in ((first, b), (second, a)):
        if factor.model.is_positive_law or (not factor.symbols and factor.solver.ends[0] >= 0):
            return checked(composite.FreeProduct(model, factor.model))
    raise RmtsymError(
        "both laws may have negative eigenvalues, so their product's need not be real; shift one of them"
    )


def law(equation: Any) -> Law:
    """The law whose Stieltjes transform m solves a polynomial or rational equation in m and z.

    >>> law("m^2 + z*m + 1 = 0").support()
    [(-2.0, 2.0)]
    """
    sides = list(equation.args) if isinstance(equation, sp.Eq) else [equation]
    if isinstance(equation, str):
        sides = equation.replace("==", "=").strip("$ ").split("=")
    read = sp.Tuple(*map(read_expression, [*sides, 0][:2]))
    read = read.xreplace(
        {x: {"m": M, "z": Z}.get(x.name, sp.Symbol(x.name, positive=True)) for x in read.free_symbols}
    )
    if len(sides) > 2 or not (read.has(M) and read.has(Z) and (read[0] - read[1]).is_rational_function(M, Z)):
        raise RmtsymError(f"{equation} must be one polynomial or rational equation that holds both m and z")
    found = checked(basic.Equation(*read))
    if algebraic.polynomial(found.model) is None:
        raise RmtsymError(
            f"the equation has degree {found.model.degree} in m, past the limit of {algebraic.MAX_DEGREE}"
        )
    if not found.symbols:
        _ = found.solver  # refuses an equation that is not that of a probability law
    return found
