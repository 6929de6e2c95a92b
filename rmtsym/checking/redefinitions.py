"""Statements that are not read, but change what a name stands for. Each cancels what was known of it.

They are found by form. Cancelling too much leaves a claim unchecked; too little could prove a false one.
"""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise

from rmtsym.checking.layout import Chain, Side, chains
from rmtsym.checking.reading import conventions
from rmtsym.checking.reading.context import POSITIVE, Context, heading
from rmtsym.checking.reading.grammar import folded
from rmtsym.checking.respelling import in_unicode
from rmtsym.core.parsing.names import GREEK, GREEK_NAMES, canonical_name

_LABEL = r"\{(?:[^{}]|\{[^{}]*\})*\}|\\[A-Za-z]+|\w"
_NAME = re.compile(
    rf"\\(?:begin|end|text[a-z]*|operatorname)\s*\{{[^{{}}]*\}}|[_^]\s*(?:{_LABEL})"
    r"|(?:\\(?:wide)?(?P<accent>hat|tilde|bar)[\s{]*)?"
    rf"(?P<stem>\\[A-Za-z]+|(?:{'|'.join(sorted(GREEK_NAMES))})(?![a-z])|[A-Za-z{''.join(GREEK)}])"
    rf"(?P<digits>[0-9₀-₉]*)(?:\s*\}}*\s*_\s*(?P<label>{_LABEL}))?"
)
_ARITHMETIC = re.compile(r"[-+/\[]|\\(?:[dt]?frac|sqrt)|(?<!\\left)(?<=\w)\(")
_LAW = re.compile(
    r"\s*\{?\s*(?:[A-MP-Z𝒩]|N\w|[a-z]{3}|\\(?:chi|[mn]u|rho|pi|Gamma|cal|rm|text|oper|math\w+\W++(?!O)))"
)
_NUMBER = re.compile(r"[-+]?[\d./\s]+")
_LINE = re.compile(r"(?:\\mathbb)?[\s{]*[Rℝ][\s}]*")
_MOMENT = re.compile(r"(?:\\(?:math[a-z]+|operatorname|text)|[\\\s{])*(?:[EP𝔼ℙ]r?|[Vv]ar|[Cc]ov|[Cc]orr)\b")
_MEAN = re.compile(r"\\mathbb|[E𝔼]|Var|Cov|\\int")


def names_in(text: str) -> list[str]:
    r"""Every letter with its subscript, whatever stands round it.

    >>> names_in(r"(\mathbf{z}_1, \dots, \xi_{ij}^{(l)})")
    ['z_1', 'xi_ij']
    """
    found = []
    for match in _NAME.finditer(text):
        stem = canonical_name(match["stem"] or "?")
        if stem in GREEK_NAMES or (stem.isalpha() and len(stem) == 1 and match["stem"][0] != "\\"):
            label = re.sub(r"\W", "", match["label"] or "")
            found.append(
                canonical_name("_".join(filter(None, (stem + match["digits"], match["accent"], label))))
            )
    return found


def is_list(text: str) -> bool:
    """Whether it only lists names."""
    return not _ARITHMETIC.search(re.sub(rf"[_^]\s*(?:{_LABEL})", "", text))


def is_random(name: str, context: Context) -> bool:
    return conventions.has_default(name) or conventions.latest(name, context.drawn) is not None


def cancelling(context: Context, names: Iterable[str], text: str, origin: str) -> Context:
    source = f"{in_unicode(' '.join(text.split()))} {origin}".strip()
    return context.drawing(*(conventions.Drawn(x, source) for x in names))


def drawn_in(found: Sequence[Chain], context: Context) -> list[tuple[str, str]]:
    """Each name before a ∼, and each random one that is put in a set, with the statement."""
    drawn: list[tuple[str, str]] = []
    listed: list[str] = []  # the random names that a comma has cut off
    for chain in (*found, *(z for x in found for y in x.conditions for z in chains(y))):
        sides = [Side("", "", 0), *chain.sides] if chain.sides[0].relation else chain.sides
        for before, side in pairwise(sides):
            left = str((sides[0] if before.relation == "∈" else before).source)
            left = re.split(r"(?<=[\w}\s])(?:\||\\mid)", left)[0]
            names = names_in(re.sub(r"(?<=\w)(?<!\\left)\([^()]*\)", "", left))
            # Between other things, as in n ∼ p, the sign gives an order of size.
            is_order = not is_list(left) or {*map(folded, names)} <= POSITIVE
            if side.relation == "∼" and (_LAW.match(side.source) or not is_order):
                drawn += [(x, chain.text) for x in (*listed, *names)]
            elif side.relation == "∈" and is_list(left) and not _LINE.fullmatch(side.source):
                drawn += [(x, chain.text) for x in (*listed, *names) if is_random(x, context)]
        listed = [] if sides[1:] else [*listed, *names_in(str(sides[0].source))]
        listed = [x for x in listed if is_random(x, context)]
    return drawn


def without_laws(context: Context, drawn: Iterable[tuple[str, str]], origin: str) -> Context:
    for name, text in drawn:
        context = cancelling(context, [name], text, origin)
    return context


def moment_of(text: str, context: Context) -> list[str]:
    """The names in a mean, a variance or a probability that holds random names and nothing else."""
    operator = _MOMENT.match(text)
    inside = text[operator.end() :] if operator else ""
    names, commands = names_in(inside), set(re.findall(r"\\([A-Za-z]+)", inside))
    is_plain = commands <= {*GREEK_NAMES, "pm", "left", "right"} and all(is_random(x, context) for x in names)
    return names if is_plain else []


def without_values(context: Context, chain: Chain, origin: str) -> Context:
    """After `name = ...`, when the value is not kept: the name has no law, but may well be random."""
    for before, side in pairwise(chain.sides):
        found = heading(before.source) if side.relation in ("=", ":=") else None
        if found and (known := context.definitions.get(folded(found[0]))) and known.origin:
            context = context.forgetting(found[0])
        value = chain.sides[-1].source
        if side.relation not in ("=", ":=") or not is_list(before.source) or _NUMBER.fullmatch(value):
            continue
        is_drawn = not _MEAN.search(value) and any(
            conventions.latest(x, context.drawn) or (conventions.is_standard(x) and x != "z")
            for x in names_in(value)
        )
        names = names_in(before.source) if found or re.search(r",|\\(?:mathbf|b)", before.source) else []
        context = cancelling(
            context, [x for x in names if is_drawn or is_random(x, context)], chain.text, origin
        )
    return context
