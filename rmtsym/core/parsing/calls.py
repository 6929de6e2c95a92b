"""Finding a function by its name, and matching a call's arguments to its definition."""

import difflib
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any

import sympy as sp

from rmtsym.core.errors import RmtsymError
from rmtsym.core.parsing import limits
from rmtsym.core.parsing.catalogue import DEFINITIONS, Definition
from rmtsym.core.parsing.conditions import as_condition, as_value

_ARRAY_LIBRARIES = frozenset({"np", "numpy", "jnp", "jax", "torch", "scipy", "special"})
LIBRARIES = _ARRAY_LIBRARIES | {
    "F",
    "nn",
    "functional",
    "lax",
    "math",
    "sp",
    "sympy",
    "mp",
    "mpmath",
    "stats",
}

# In another case, these are ordinary names of parameters.
_CASE_SENSITIVE = frozenset({"Phi", "phi", "Phi2", "Gamma", "Eq", "Ne", "And", "Or", "Not"})
_SPELLINGS = MappingProxyType(
    {name.lower().replace("_", ""): name for name in DEFINITIONS if name not in _CASE_SENSITIVE}
)
_NOT_ELEMENTWISE = frozenset(
    {"softmax", "softmax2d", "softmin", "logsoftmax", "gumbelsoftmax", "sparsemax", "logsumexp", "maxout"}
    | {"glu", "geglu", "swiglu", "reglu", "standardize", "normalize", "onehot", "layernorm", "batchnorm"}
)
_KEYWORDS = MappingProxyType(
    {
        "negative_slope": ("alpha", "slope"),
        "weight": ("init", "alpha"),
        "lambd": ("lambda", "lam"),
        "min": ("a_min",),
        "max": ("a_max",),
        "a": ("alpha",),
    }
)


def find(word: str) -> str | None:
    """The catalogue's spelling of a function's name, in any letter case, with or without underscores."""
    return word if word in DEFINITIONS else _SPELLINGS.get(word.lower().replace("_", ""))


def is_not_elementwise(word: str) -> bool:
    return word.lower().replace("_", "") in _NOT_ELEMENTWISE


def suggestion(word: str) -> str:
    """A sentence that offers the nearest name, if one is near."""
    near = difflib.get_close_matches(word.lower().replace("_", ""), _SPELLINGS, 3, 0.7)
    # A swap of two letters is the likeliest slip.
    near.sort(key=lambda name: sorted(name) != sorted(word.lower()))
    return f" Did you mean '{_SPELLINGS[near[0]]}'?" if near else ""


def resolve(dotted: str) -> str:
    """The catalogue's name for a function that may carry a library's prefix."""
    *prefix, word = dotted.split(".")
    if is_not_elementwise(word):
        raise RmtsymError(
            f"{word} is not elementwise: it mixes the entries of a vector. "
            "Give a function of one number, such as sigmoid or gelu."
        )
    if prefix[-1:] == ["norm"] and word in ("cdf", "pdf"):
        prefix, word = prefix[:-1], "norm" + word
    name = find("Gamma" if word == "gamma" else word)
    if name is None:
        raise RmtsymError(f"Unknown function '{dotted}'.{suggestion(word) or ' Write out its definition.'}")
    if not LIBRARIES.issuperset(prefix):
        raise RmtsymError(f"The prefix of '{dotted}' is not a known library. {_without_prefix(name)}")
    return name


def _without_prefix(name: str) -> str:
    """Libraries differ in their defaults, and even in their definitions."""
    definition = DEFINITIONS[name]
    if not definition.is_activation:
        return f"Write {name}(t) without it."
    options = "".join(f", {key}={value!r}" for key, value in definition.options.items())
    known = " (TensorFlow's slope is 0.2)" * (name == "leaky_relu")
    return (
        f"Without it the name means {name}(t{options}), by PyTorch's conventions, and your library's "
        f"may differ{known}. Compare the two, then write that{' with your values' * bool(options)}, "
        "or the definition."
    )


def call(dotted: str, args: Sequence[Any], keywords: Mapping[str, Any]) -> sp.Basic:
    """The definition of a function at these arguments."""
    name = resolve(dotted)
    definition, library = DEFINITIONS[name], dotted.partition(".")[0]
    count = max(len(args), 2) if definition.inputs is None else definition.inputs
    if len(args) < count:
        example = f"{dotted}({', '.join('tab'[:count])})"
        raise RmtsymError(f"{dotted} needs {count} argument{'s' * (count > 1)}. Write it as in {example}.")
    inputs = [
        (as_condition if i < definition.conditions else as_value)(a) for i, a in enumerate(args[:count])
    ]
    extra = args[count:]
    # PyTorch's flag after the options is `inplace`, except that in F.rrelu it is `training`.
    if definition.is_activation and len(extra) == len(definition.options) + 1:
        is_training = dotted.endswith("rrelu") and extra[-1] is sp.true
        extra = extra[:-1] if extra[-1] in (sp.true, sp.false) and not is_training else extra
    options = _options(name, definition, extra, keywords)
    # Two libraries give a common name to another function.
    if name == "sinc" and library in _ARRAY_LIBRARIES:
        inputs = [sp.pi * inputs[0]]
    if name == "gelu" and library == "jax":
        options.setdefault("approximate", "tanh")
    return limits.checked(definition.body(*inputs, *{**definition.options, **options}.values()))


def _options(
    name: str, definition: Definition, extra: Sequence[Any], keywords: Mapping[str, Any]
) -> dict[str, Any]:
    accepted = ", ".join(definition.options) or "none"
    if len(extra) > len(definition.options):
        hint = " A decimal is written 1.5, not 1,5." * isinstance(extra[-1], sp.Expr)
        raise RmtsymError(f"{name} has too many arguments (its optional ones: {accepted}).{hint}")
    options = dict(zip(definition.options, extra, strict=False))
    for keyword, value in keywords.items():
        if definition.is_activation and (keyword == "inplace" or (keyword, value) == ("training", sp.false)):
            continue
        if (name, keyword) == ("prelu", "num_parameters"):
            continue
        option = next((o for o in definition.options if keyword in (o, *_KEYWORDS.get(o, ()))), None)
        if option is None:
            raise RmtsymError(f"{name} has no argument '{keyword}'. Its optional arguments: {accepted}.")
        if option in options:
            raise RmtsymError(f"The argument '{option}' of {name} is given twice. Give it once.")
        options[option] = value
    for option, value in options.items():
        may_be_missing = value is None and definition.options[option] is None
        if option != "approximate" and not may_be_missing and not isinstance(value, sp.Expr):
            raise RmtsymError(
                f"The argument '{option}' of {name} is {value!r}. Give a number or a parameter."
            )
    return options
