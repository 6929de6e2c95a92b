"""The symbol table: one ASCII spelling, and one SymPy symbol, for each name."""

import re
from types import MappingProxyType

import sympy as sp

from rmtsym.core.errors import RmtsymError

VARIABLES = ("t", "x")

_LETTERS = (
    "α alpha, β beta, γ gamma, δ delta, εϵ epsilon, ζ zeta, η eta, θϑ theta, ι iota, κϰ kappa, λ lambda, "
    "μµ mu, ν nu, ξ xi, π pi, ρϱ rho, σ sigma, τ tau, υ upsilon, φϕ phi, χ chi, ψ psi, ω omega, ℓ ell, "
    "Γ Gamma, Δ∆ Delta, Θ Theta, Λ Lambda, Ξ Xi, Π Pi, Σ Sigma, Υ Upsilon, Φ Phi, Ψ Psi, Ω Omega"
)
GREEK = MappingProxyType({c: name for chars, name in map(str.split, _LETTERS.split(",")) for c in chars})
GREEK_NAMES = frozenset(GREEK.values())
VARIANTS = MappingProxyType({"var" + name: name for name in ("epsilon", "theta", "kappa", "rho", "phi")})
SUBSCRIPTS = MappingProxyType(dict(zip("₀₁₂₃₄₅₆₇₈₉₊₋ₐₑᵢⱼₖₘₙₚₜₓ", "0123456789+-aeijkmnptx", strict=True)))

_FONT = re.compile(r"\\(?:text|textrm|mathrm|mathit|operatorname|rm)(?![A-Za-z])")
_SUBSCRIPT = re.compile(f"[{''.join(SUBSCRIPTS)}]+")


def canonical_name(name: str) -> str:
    r"""The one spelling of a name.

    >>> [canonical_name(name) for name in ("τ", r"\varphi", "α₁", r"\zeta_{+}", "lambda_")]
    ['tau', 'phi', 'alpha_1', 'zeta_+', 'lambda']
    """
    if not isinstance(name, str) or not name.strip():
        raise RmtsymError(f"A name must be a non-empty string, not {name!r}. Try one such as 'alpha'.")
    if not (name.isascii() and name.isalnum()):
        name = _SUBSCRIPT.sub(lambda run: "_" + "".join(SUBSCRIPTS[c] for c in run[0]), _FONT.sub("", name))
        name = "".join(GREEK.get(c, c) for c in name.replace(",", "_") if c not in "\\{}$ ")
    return "_".join(VARIANTS.get(part, part) for part in name.removesuffix("_").split("_"))


def symbol(name: str) -> sp.Symbol:
    """The symbol of that name: real, and for the variance `tau` also positive.

    >>> symbol("τ").is_positive, symbol("a").is_positive
    (True, None)
    """
    name = canonical_name(name)
    return sp.Symbol(name, positive=True) if name == "tau" else sp.Symbol(name, real=True)


def unified(*exprs: sp.Expr) -> list[sp.Expr]:
    """Expressions that were read apart, with one symbol for each name: the last that bears it.

    One whose sign is known comes first, since SymPy may already have used that sign.
    """
    symbols = (x for expr in exprs for x in expr.free_symbols)
    by_name = {x.name: x for x in sorted(symbols, key=lambda x: bool(x.is_nonnegative or x.is_nonpositive))}
    # Putting a symbol for itself would make SymPy evaluate all that holds it.
    others = {x: by_name[x.name] for expr in exprs for x in expr.free_symbols if x != by_name[x.name]}
    return [expr.xreplace(others) for expr in exprs]
