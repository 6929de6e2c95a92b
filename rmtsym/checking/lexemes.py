"""A display cut into mathematics, relations, separators and words. No mathematics is parsed here."""

import re
from collections.abc import Iterator
from types import MappingProxyType

from rmtsym.core.parsing import calls

ENVIRONMENTS = (
    r"(?:equation|x{0,2}align(?:ed)?(?:at)?|flalign|(?:sub)?eqnarray|multlined?|[lr]?gather(?:ed)?|split"
    r"|displaymath|dmath|IEEEeqnarray(?:box)?|empheq)\*?"
)
INEQUALITIES = ("<", ">", "≤", "≥", "≠", "∈")
_BRACED = r"\{(?:[^{}]|\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\})*\}"
_END = r"(?![A-Za-z])"
_IID = r"(?:\{?\\[a-z]+\s*)?\{?\s*i\.?i\.?d\.?\s*\}{1,2}"
_OPTION = rf"\s*\[(?:[^\[\]{{}}]|{_BRACED})*\]"
# Commands that only decorate their last argument, with the arguments before it.
_WRAPPER = (
    rf"\\(?:A?boxed|fbox|ovalbox|shadowbox|doublebox|math[clr]lap|lefteqn|smash|ensuremath){_END}"
    rf"|\\(?:framebox|makebox|tcbhighmath|tcboxmath){_END}(?:{_OPTION})*"
    rf"|\\(?:(?:text|math)?color|colorbox|scalebox|adjustbox)(?:{_OPTION})?\s*{_BRACED}"
    rf"|\\(?:fcolorbox|resizebox\*?)\s*{_BRACED}\s*{_BRACED}"
)
_RELATIONS = {
    ":=": rf":=|≔|≜|\\(?:coloneqq|triangleq|defeq){_END}",
    "=:": r"=:|\\eqqcolon",
    "≤": rf"<=|≤|\\leq?(?:slant)?{_END}",
    "≥": rf">=|≥|\\geq?(?:slant)?{_END}",
    "≠": rf"(?<!!)!=|≠|\\not\s*=|\\neq?{_END}",
    "→": rf"->|→|↔|\\(?:to|(?:long|left)*rightarrow){_END}|\\xrightarrow(?:\[[^\]]*\])?{_BRACED}",
    "=": rf"==?|≡|\\equiv{_END}",
    "≈": rf"≈|≃|\\(?:approx|simeq){_END}",
    "∼": rf"∼|~(?=\s*(?:N|𝒩|Normal|mu)\b|\Z)|~?\\(?:(?:thick|iid)?sim|(?:sim)?iid){_END}(?:_{_IID})?~?",
    "∈": rf"∈|\\in{_END}",
    "<": rf"<|\\lt{_END}",
    ">": rf">|\\gt{_END}",
    "an order": rf"∝|\\(?:propto|asymp|cong|ll|gg|lesssim|gtrsim|(?:prec|succ|subset|supset)(?:eq)?){_END}",
}
_LABELS = MappingProxyType(
    dict.fromkeys(("def", "Delta", "triangle"), ":=") | dict.fromkeys(("d", "D", "L", "law"), "∼")
)
_WORDS = rf"\\(?:text|textrm|textit|mbox|intertext|shortintertext)\s*{_BRACED}"
_SKIPPED = (
    rf"\\begin\s*\{{(?:x*align(?:ed)?at|IEEEeqnarray(?:box)?|empheq)\*?\}}(?:{_OPTION})*\s*{_BRACED}",
    rf"\\begin\s*\{{dmath\*?\}}{_OPTION}",
    rf"\\(?:begin|end)\s*\{{{ENVIRONMENTS}\}}(?:\[[tbc]\])?",
    rf"\\(?:label|tag\*?|[hv]?phantom|[hv]space\*?)\s*{_BRACED}",
    rf"\\(?:nonumber|notag|qedhere|displaybreak|allowbreak|shove(?:left|right)|MoveEqLeft){_END}",
    rf"\\(?:(?:display|text)style|small|(?:footnote|script|normal)size|[lL]arge|IEEE(?:no|yes)(?:sub)?number){_END}",
    rf"\\l?eqno{_END}\s*(?:\([^()]*\)|{_BRACED}|\\?[\w.]+(?:{_BRACED})?)",
    r"\\(?:left|right)\s*\.|\$|[_^]?\{\}|\\[][(),;:! ]",
)
_PATTERNS = {
    "begin": r"\\left\s*\\\{\s*\\begin\{(?:array|matrix|aligned)\}"
    rf"|\\begin\{{(?!{ENVIRONMENTS}\}})[A-Za-z*]+\}}",
    "end": r"\\end\{(?:array|matrix|aligned)\}\s*\\right\s*\."
    rf"|\\end\{{(?!{ENVIRONMENTS}\}})[A-Za-z*]+\}}",
    "row": r"\\\\\*?(?:\[-?[0-9.]+\s*[a-z]{2}\])?",
    "wrapper": _WRAPPER,
    "skip": "|".join(_SKIPPED),
    "comment": "%.*",
    "brace": rf"\\(?:under|over)brace\s*(?P<braced>{_BRACED})\s*[_^]\s*(?:{_BRACED}|\\?\w+)",
    "stacked": rf"\\(?:overset|stackrel|underset)\s*(?:{_BRACED}|\\?\w+)\s*(?:\{{[^{{}}]*\}}|=)",
    "relation": "|".join(_RELATIONS.values()),
    "range": r"(?:[a-z]\s*,\s*)*[a-z]\s*=\s*(?:\d\s*,\s*)+\\[lc]?dots(?:\s*,\s*\w+)?",
    "words": rf"(?:\\left)?\(\s*{_WORDS}[^()]*\)|{_WORDS}|\\forall|(?<=\s)(?:for|where|with)(?=\s)",
    "hence": rf"\\(?:implies|iff|(?:Long|Left|Longleft)?[Rr]ightarrow){_END}|[⇒⟹⇔]",
    "stop": "[,;]",
    "gap": rf"\\q?quad{_END}",
    "tab": "&",
    "open": r"[([{⟨]|\\\{|\\langle",
    "close": r"[)\]}⟩]|\\\}|\\rangle",
    "other": r"\\[A-Za-z]+|\\?.|\n",
}
_LEXEME = re.compile("|".join(f"(?P<{name}>{pattern})" for name, pattern in _PATTERNS.items()))
_DECLARES = re.compile(
    r",[\\\w\s,.{}]{1,80}(?:~|∼|\\sim|=\s*(?:symmetric|matrix|vector|scalar|real|gaussian|wigner)\b)"
)
_LONE_NAME = re.compile(r"(?:^|[,;&$]|quad|where|with|\\text\{[^{}]*\})\s*\\?\w+(?:_\{\w+\})?\s*$")
_ARRAY = re.compile(rf"\\begin\{{array\}}(?:{_OPTION})?\s*{_BRACED}")
_LAW_IN_WORDS = re.compile(r"\$([^$]*)\$")  # as in \text{for $x \sim N(0, 1)$}
_REMARK = re.compile(r"\((?:\s*\\text)?|inter|\{\s*\(?(?:by|since|using|because|for|if|where|and|so)\b")


def relation(found: str) -> str:
    """The sign that a relation is known by, or nothing if it is none."""
    stacked = re.fullmatch(r"\\(?:over|stack|under)...\s*(.*?)\s*(?:\{([^{}]*)\}|=)", found, re.DOTALL)
    if stacked:
        label, sign = re.sub(r"\\(?:text|math)[a-z]*|[{}\s\\.]", "", stacked[1]), (stacked[2] or "=").strip()
        return _LABELS.get(label, "=") if sign == "=" else relation(sign)
    return next((name for name, pattern in _RELATIONS.items() if re.fullmatch(pattern, found)), "")


def _is_mathematics(kind: str, match: re.Match[str]) -> bool:
    """Whether what looks like words or a separator is part of a formula: a name, or x, y ~ N(0, 1)."""
    text, found = match.string, match[0]
    before, after = text[max(match.start() - 80, 0) : match.start()], text[match.end() : match.end() + 20]
    if found == ",":
        return bool(_DECLARES.match(text, match.start()) and _LONE_NAME.search(before))
    if kind != "words" or not found.endswith("}") or _REMARK.search(found):
        return False
    is_left_side = re.match(r"\s*&?\s*:?=", after) and not re.search(r"(?:quad|&)\s*$", before)
    word = re.fullmatch(r"\\\w+\s*\{([A-Za-z]+)\}", found)
    is_apart = re.search(r"(?:quad|&|,)\s*$", before) and not re.match(r"\s*(?:[([_^=]|\\left)", after)
    return bool(is_left_side or (word and (calls.find(word[1]) or not is_apart)))


def _wrapping(matches: list[re.Match[str]]) -> set[int]:
    r"""The offsets of what only wraps relations: the braces of \boxed{a = b}, and an array that is all."""
    found: set[int] = set()
    opened: list[tuple[int, bool]] = []  # each bracket, and whether it is a brace that no command takes
    related: set[int] = set()  # those that hold a relation
    before = "row"
    for match in matches:
        kind = str(match.lastgroup)
        if kind in ("open", "begin"):
            is_free = match[0] == "{" and before in ("wrapper", "row", "tab", "gap", "stop", "open")
            opened.append((match.start(), is_free))
        elif kind in ("close", "end") and opened:
            at, is_free = opened.pop()
            if is_free and at in related:
                found |= {at, match.start()}
                related |= {x for x, _ in opened[-1:]}
        elif kind in ("relation", "stacked") and opened:
            related.add(opened[-1][0])
        before = before if kind == "skip" or match[0].isspace() else kind
    marks = [x for x in matches if x.lastgroup not in ("skip", "wrapper") and x[0].strip(" \t\n{}.,")]
    array = _ARRAY.match(marks[0].string, marks[0].start()) if marks else None
    if array and array.start() in related and marks[-1][0] == "\\end{array}":
        found |= {*range(*array.span()), marks[-1].start()}
    return found


def lexemes(text: str) -> Iterator[tuple[str, str, int]]:
    """Each kind, text and offset. Inside brackets all is of kind "other", and rows are joined."""
    depth, environments, is_latex = 0, 0, "\\" in text
    is_conditional = bool(re.search(r"\bif\b", text) and re.search(r"\belse\b", text))
    matches = list(_LEXEME.finditer(text))
    wrapping = _wrapping(matches) if is_latex and not is_conditional else set()
    for match in matches:
        kind, found = str(match.lastgroup), match["braced"] or match[0]
        kind = "skip" if kind == "wrapper" or match.start() in wrapping else kind
        environments += (kind == "begin") - (kind == "end" and environments > 0)
        depth += (kind == "open") - (kind == "close" and depth > 0)
        if kind in ("relation", "stacked"):
            is_test = is_conditional and relation(found) in INEQUALITIES
            kind = "relation" if relation(found) and not is_test else "other"
        is_formula = kind in ("close", "end", "brace", "comment") or (found == "," and is_conditional)
        is_formula = is_formula or (kind in ("words", "stop") and _is_mathematics(kind, match))
        is_inside = depth and not environments and kind in ("row", "tab", "gap")
        if kind == "skip" or (is_latex and (kind == "comment" or is_inside)):
            kind, found = "other", " "
        elif depth or environments or is_formula:
            kind = "other"
        for part in {"hence": ("stop", "row"), "range": ("words",)}.get(kind, (kind,)):
            yield part, found, match.start()
        for law in _LAW_IN_WORDS.finditer(found) if kind == "words" else ():
            if "\\sim" in law[1]:
                yield from ((x, y, match.start() + law.start(1) + at) for x, y, at in lexemes(law[1]))
                yield kind, found, match.start() + law.end()
