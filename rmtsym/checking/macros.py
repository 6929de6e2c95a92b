"""A paper's own macros, expanded as TeX would, within bounds."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from rmtsym.checking.layout import MAX_DISPLAY
from rmtsym.checking.lexemes import ENVIRONMENTS
from rmtsym.core.errors import RmtsymError

MAX_EXPANSIONS = 2_000  # in one display
DEFINES = (
    r"\\(?:(?:new|renew|provide)command|Declare(?:MathOperator|PairedDelimiter|RobustCommand)|[gex]?def|let"
    r"|(?:re)?newenvironment|NewEnviron)(?![A-Za-z])\*?"
)
_COMMAND = re.compile(r"\\(?:(?:begin|end)\{[^{}]*\}|[A-Za-z@]+|.)", re.DOTALL)
_BARE = re.compile(rf"\\(end)?({ENVIRONMENTS})(?![A-Za-z])")
_OPTION = re.compile(r"\s*\[([^\]]*)\]")
_TOKEN = re.compile(r"\s*(\\[A-Za-z@]+|\\?\S)")
_BRACE = re.compile(r"\\.|[{}]", re.DOTALL)


class Macro(NamedTuple):
    body: str | None  # None if its definition is beyond these rules
    arity: int = 0
    default: str | None = None  # of an optional first argument
    is_delimiter: bool = False


def argument(text: str, at: int) -> tuple[str, int]:
    """A braced group without its braces, or one token; and where it ends."""
    if not (token := _TOKEN.match(text, at)):
        raise RmtsymError("A macro lacks an argument. Add it.")
    if token[1] != "{":
        return token[1], token.end()
    depth = 0
    for brace in _BRACE.finditer(text, token.start(1)):
        depth += (brace[0] == "{") - (brace[0] == "}")
        if not depth:
            return text[token.end() : brace.start()], brace.end()
    raise RmtsymError("A brace is never closed. Add '}'.")


def read_definition(command: str, text: str, at: int) -> tuple[dict[str, Macro], int]:
    r"""The macros of the definition that `command` has begun, and its end.

    An environment makes two, whose names are \begin{name} and \end{name}.
    """
    name, macro, at = _definition(command, text, at)
    if "nviron" not in command:
        return {name: macro}, at
    first, _, last = (macro.body or "").partition("\\BODY")
    if "environment" in command:
        last, at = argument(text, at)
    # Inside a definition, amsmath's environments are opened as \align and closed as \endalign.
    first, last = (_BARE.sub(lambda x: f"\\{x[1] or 'begin'}{{{x[2]}}}", y) for y in (first, last))
    return {f"\\begin{{{name}}}": macro._replace(body=first), f"\\end{{{name}}}": Macro(last)}, at


def _definition(command: str, text: str, at: int) -> tuple[str, Macro, int]:
    name, at = argument(text, at)
    name = name.strip()
    if command.endswith("def"):
        pattern = text[at : max(text.find("{", at), at)]
        body, end = argument(text, at + len(pattern))
        return (
            name,
            Macro(body if re.fullmatch(r"\s*(?:#\d)*\s*", pattern) else None, pattern.count("#")),
            end,
        )
    if command == "\\let":
        other, end = argument(text, at + text.startswith("=", at))
        return name, Macro(other), end
    options: list[str] = []
    while option := _OPTION.match(text, at):
        options, at = [*options, option[1]], option.end()
    body, at = argument(text, at)
    if "Paired" in command:
        closer, at = argument(text, at)
        return name, Macro(f"{body} #1 {closer}", 1, is_delimiter=True), at
    count = int(options[0]) if options and re.fullmatch(r"\s*[0-9]\s*", options[0]) else 0
    body = f"\\operatorname{{{body}}}" if "Operator" in command and "\\math" not in body else body
    return name, Macro(body, count, options[1] if options[1:] else None), at


def expanded(text: str, macros: Mapping[str, Macro]) -> str:
    r"""The text with its macros written out. Every line break of the text is kept, and none is added.

    >>> expanded(r"\half{\t}x", {r"\half": Macro(r"\frac{#1}{2}", 1), r"\t": Macro(r"\tau")})
    '\\frac{\\tau }{2} x'
    """
    at, count = 0, 0
    while command := _COMMAND.search(text, at):
        if (macro := macros.get(command[0])) is None:
            at = command.end()
            continue
        count += 1
        if count > MAX_EXPANSIONS or len(text) > MAX_DISPLAY or macro.body is None:
            problem = (
                "has a definition that is not read"
                if macro.body is None
                else "expands without end, or beyond the limit"
            )
            raise RmtsymError(f"The macro {command[0]} {problem}. Write out what it stands for.")
        text, at = replaced(text, command, macro)[0], command.start()
    return re.sub(r"\\(?:ensuremath|xspace|mathop|mathbin|mathrel|nolimits)(?![A-Za-z])", "", text)


def replaced(text: str, command: re.Match[str], macro: Macro) -> tuple[str, int]:
    """The text with this one use of a macro written out, and how many characters follow it."""
    arguments, end = _arguments(macro, text, command.end())
    body = _filled((macro.body or "").replace("\n", " "), arguments)
    count = text.count("\n", command.start(), end)
    if body.count("\n") > count:
        body = body.replace("\n", " ")
    # A space keeps a command from running into the letters after it.
    before = text[max(command.start() - 80, 0) : command.start()]
    lead = " " if (body[:1].isalpha() and re.search(r"\\[A-Za-z]+$", before)) else ""
    breaks = "\n" * (count - body.count("\n"))
    gap = "" if text[end : end + 1] == "_" else " "
    return f"{text[: command.start()]}{lead}{body}{gap}{breaks}{text[end:]}", len(text) - end


def _filled(body: str, arguments: list[str]) -> str:
    def value(found: re.Match[str]) -> str:
        text = "".join(arguments[int(found[2]) - 1 :][:1])
        before = f"{found[1]} " if found[1] else ""
        return f"{before}{text} " if found[3] else before + text

    return re.sub(r"(\\[A-Za-z]+|)#([1-9])(?=([A-Za-z]?))", value, body)


def _arguments(macro: Macro, text: str, at: int) -> tuple[list[str], int]:
    found = []
    at += macro.is_delimiter and text.startswith("*", at)
    if macro.default is not None or macro.is_delimiter:
        option = _OPTION.match(text, at)
        found, at = [option[1] if option else macro.default or ""], option.end() if option else at
    found = [] if macro.is_delimiter else found
    while len(found) < macro.arity:
        value, at = argument(text, at)
        found.append(value)
    return found, at
