"""What papers call the functions and constants that SymPy knows by other names."""

from types import MappingProxyType

import sympy as sp

from rmtsym.core import special
from rmtsym.core.mean import Mean
from rmtsym.core.printing.names import SHORT
from rmtsym.core.printing.tree import Atom, word

CONSTANTS = MappingProxyType(
    {
        sp.pi: Atom(r"\pi", "π", "letter"),
        sp.E: Atom("e", "e", "letter"),
        sp.I: Atom(r"\mathrm{i}", "i", "letter"),
        sp.EulerGamma: Atom(r"\gamma_{\mathrm{E}}", "γ_E", "letter"),
        sp.oo: Atom(r"\infty", "∞", "word"),
        sp.zoo: Atom(r"\tilde{\infty}", "zoo", "word"),
        sp.nan: Atom(r"\mathrm{NaN}", "nan", "word"),
        sp.true: Atom(r"\text{true}", "true", "word"),
        sp.false: Atom(r"\text{false}", "false", "word"),
    }
)
_BUILT_IN = ("sin", "cos", "tan", "cot", "sec", "csc", "sinh", "cosh", "tanh", "coth", "log")
ELEMENTARY = MappingProxyType(
    {getattr(sp, name): Atom(f"\\{name}", name, "word") for name in _BUILT_IN}
    | {getattr(sp, f"a{name}"): Atom(rf"\arc{name}", f"arc{name}", "word") for name in ("sin", "cos", "tan")}
    | {getattr(sp, f"a{name}"): word(f"arc{name}") for name in ("cot", "sinh", "cosh", "tanh")}
)
_GAMMA = Atom(r"\Gamma", "Γ", "head")
HEADS = MappingProxyType(
    ELEMENTARY
    | {
        special.Phi: Atom(r"\Phi", "Φ", "head"),
        special.Phi2: Atom(r"\Phi_{2}", "Φ₂", "head"),
        special.OwenT: Atom("T", "T", "head"),
        special.Dawson: Atom(r"\operatorname{D}", "D", "head"),
        special.VoigtK: Atom("K", "K", "head"),
        special.VoigtL: Atom("L", "L", "head"),
        sp.gamma: _GAMMA,
        sp.uppergamma: _GAMMA,
        sp.lowergamma: Atom(r"\gamma", "γ", "head"),
        sp.DiracDelta: Atom(r"\delta", "δ", "head"),
        sp.LambertW: Atom("W", "W", "head"),
        sp.Order: Atom("O", "O", "head"),
        sp.erfinv: Atom(r"\operatorname{erf}^{-1}", "erfinv", "word"),
        sp.Max: Atom(r"\max", "max", "word"),
        sp.Min: Atom(r"\min", "min", "word"),
        sp.re: word("Re"),
        sp.im: word("Im"),
    }
)
FENCES = MappingProxyType({sp.Abs: "|", sp.floor: "⌊", sp.ceiling: "⌈"})

_HERMITE = "Heₖ is the probabilists' Hermite polynomial of degree k"
_GLOSSARY = (
    (special.Phi, "Φ is the standard normal CDF"),
    (special.Phi2, "Φ₂(h, k; ρ) is the standard bivariate normal CDF with correlation ρ"),
    (special.OwenT, "T is Owen's function"),
    (special.Dawson, "D is Dawson's function"),
    (special.VoigtK, "K(x, y) is the real part of the Faddeeva function w(x + iy)"),
    (special.VoigtL, "L(x, y) is the imaginary part of the Faddeeva function w(x + iy)"),
    (sp.gamma, "Γ is the gamma function"),
    (sp.uppergamma, "Γ(s, x) is the upper incomplete gamma function"),
    (sp.lowergamma, "γ(s, x) is the lower incomplete gamma function"),
    (sp.DiracDelta, "δ is Dirac's delta"),
    (sp.LambertW, "W is Lambert's function"),
    (sp.CRootOf, "CRootOf(p, k) is root k of p, counted from 0, with the real roots first and ascending"),
    (sp.hermite_prob, _HERMITE),
)


def glossary(expr: sp.Basic) -> list[str]:
    """Say what the special functions in the printed expression are.

    >>> glossary(special.Phi(sp.Symbol("t")))
    ['Φ is the standard normal CDF']
    """
    nodes = list(sp.preorder_traversal(expr))
    present = {type(node) for node in nodes}
    if any(isinstance(node, Mean) and node.degree > 1 for node in nodes):
        present.add(sp.hermite_prob)
    used = {node.name for node in nodes if isinstance(node, sp.Symbol)}
    phrases = [phrase for function, phrase in _GLOSSARY if function in present]
    return phrases + [f"{SHORT[x]} is the {x.replace('_', ' ')}" for x in SHORT if x in used]
