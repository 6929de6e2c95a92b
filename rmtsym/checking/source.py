"""A .tex file as a sequence of displays, inline formulas, directives and what is not followed."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from rmtsym.checking.lexemes import ENVIRONMENTS
from rmtsym.checking.macros import (
    DEFINES,
    MAX_EXPANSIONS,
    Macro,
    argument,
    expanded,
    read_definition,
    replaced,
)
from rmtsym.core.errors import RmtsymError

MAX_FILE = 5_000_000  # characters
_VERBATIM = r"(?:[vV]erbatim|lstlisting|minted|comment|alltt)\*?"
_HIDDEN = re.compile(
    rf"\\begin\{{({_VERBATIM})\}}.*?(?:\\end\{{\1\}}|\Z)|\\verb\*?([^A-Za-z\s])[^\n]*?\2"
    r"|\\iffalse(?![A-Za-z]).*?\\(?:fi|else)(?![A-Za-z])|(?P<escape>\\[\\%])|%(?P<comment>[^\n]*)",
    re.DOTALL,
)
_DISPLAY = rf"\\begin\s*\{{(?P<name>{ENVIRONMENTS})\}}|\\\[|\$\$"
_EVENT = re.compile(
    rf"(?P<macro>{DEFINES})|(?P<file>\\(?:input|include|subfile|import)(?![A-Za-z])\s*(?:\{{[^{{}}]*\}}|\S+))"
    rf"|(?P<last>\\end\{{document\}})|(?P<display>{_DISPLAY})|(?P<inline>\$|\\\(|\\begin\{{math\}})"
    r"|(?P<ensured>\\ensuremath(?=\s*\{))|(?P<command>\\begin\{(?P<other>[^{}]*)\}|\\[A-Za-z]+)|\\.",
    re.DOTALL,
)
_OPENS_DISPLAY = re.compile(rf"(?<!\\)(?:{_DISPLAY})")
_AFTER_COMMA = re.compile(r",[\s~]*\$[^$]+\$")
_PICTURES = re.compile(r"document|tikz.*|.*axis|scope|.*picture|thebibliography")
_NEXT_MARK = re.compile(r"\$|\\[(\[]|\\(?:begin|end)(?![A-Za-z])|\Z")
_ONLY_IN_MATHEMATICS = re.compile(r"(?<!\\)\^|\\(?:[dt]?frac|mathbb|sqrt|sum|int)(?![A-Za-z])|&\s*=")
_CLOSERS = {"\\[": r"\\\]", "$$": r"\$\$", "$": r"\$", "\\(": r"\\\)", "\\begin{math}": r"\\end\{math\}"}


class Part(NamedTuple):
    kind: str  # display, inline, directive, or unread
    line: int
    text: str
    problem: str = ""
    before: str = ""  # the running text between a formula and the one before it
    after: str = ""  # and up to the next


def parts(text: str) -> list[Part]:
    """In order. A directive inside a display comes before that display."""
    if len(text) > MAX_FILE:
        raise RmtsymError(f"The file has {len(text):,} characters, and the limit is {MAX_FILE:,}. Split it.")
    directives = []

    def blanked(found: re.Match[str]) -> str:
        if directive := re.fullmatch(r"[%\s]*rmtsym\s*:\s*(.*?)\s*", found["comment"] or "", re.IGNORECASE):
            directives.append(
                (
                    found.start(),
                    Part("directive", text.count("\n", 0, found.start()) + 1, " ".join(directive[1].split())),
                )
            )
        return found["escape"] or re.sub(r"[^\n]", " ", found[0])

    found = list(_Scanner(_HIDDEN.sub(blanked, text)).parts())
    found = [(at, x._replace(after=y.before)) for (at, x), (_, y) in pairwise(found)]
    return [part for _, part in sorted([*found, *directives], key=lambda x: x[0])]


class _Scanner:
    """Goes through the running text, and writes out the macros in it that open a display."""

    def __init__(self, text: str) -> None:
        self.text, self.length, self.at = text, len(text), 0
        self.macros: dict[str, Macro] = {}
        self.left = len(text)  # how much of the file followed the last macro that stood in the file itself
        self.expansions = 0  # since that macro

    def parts(self) -> Iterator[tuple[int, Part]]:
        """Each part with the offset in the file at which it ends, and last a part for the closing words."""
        line, counted, words = 1, 0, 0
        while (event := _EVENT.search(self.text, self.at)) and not event["last"]:
            line += self.text.count("\n", counted, event.start())
            counted, self.at = event.start(), event.end()
            try:
                part = self.part(event, line)
            except RmtsymError as refusal:
                kind = "inline" if event["inline"] or event["ensured"] else "unread"
                part = Part(kind, line, self.text[event.start() : self.at], str(refusal))
            if part:
                offset = self.length - min(len(self.text) - self.at, self.left)
                yield offset, part._replace(before=self.text[words : event.start()])
                words = self.at
        yield self.length, Part("end", line, "", before=self.text[words : event.start() if event else None])

    def part(self, event: re.Match[str], line: int) -> Part | None:
        macro = self.macros.get(event["command"])
        if event["macro"]:
            new, self.at = read_definition(event[0], self.text, self.at)
            self.macros |= {x: y for x, y in new.items() if x not in self.macros or "provide" not in event[0]}
        elif event["file"]:
            raise RmtsymError("The file is not followed. Check it on its own.")
        elif event["display"] or event["inline"]:
            start, (end, self.at) = self.at, _closed(event, self.text, self.at, self.macros)
            body = self.text[start:end]
            # To allow a line break, $N(0, 1)$ may be set as $N(0$, $1)$.
            while event[0] == "$" and _is_open(body) and (rest := _AFTER_COMMA.match(self.text, self.at)):
                body, self.at = body + rest[0].replace("$", ""), rest.end()
            body = expanded(body, self.macros)
            return Part(
                "display" if event["display"] else "inline", line, event[0] * bool(event["name"]) + body
            )
        elif event["ensured"]:
            body, self.at = argument(self.text, self.at)
            return Part("inline", line, expanded(body, self.macros))
        elif macro and self.opens_formula(macro):
            self.write_out(event, macro)
        elif event["other"] and not _PICTURES.fullmatch(event["other"]):
            mark = _NEXT_MARK.search(self.text, self.at)
            body = self.text[self.at : mark.start() if mark else None]
            bare = re.sub(r"\[[^][]*\]", "", body)  # without options
            if "=" in bare and _ONLY_IN_MATHEMATICS.search(bare) and not self.has_formula_macro(body):
                self.at += len(body)
                raise RmtsymError(f"The environment {event['other']} is not read. Use equation or align.")
        return None

    def opens_formula(self, macro: Macro, depth: int = 0) -> bool:
        body = macro.body or ""
        if _OPENS_DISPLAY.search(body) or body.strip() in _CLOSERS:
            return True
        if re.search(r"\$|\\ensuremath", body) and re.search(r"[#=]|\\sim", body):
            return True
        return depth < 2 and self.has_formula_macro(body, depth + 1)

    def has_formula_macro(self, text: str, depth: int = 0) -> bool:
        names = set(re.findall(r"\\begin\{[^{}]*\}|\\[A-Za-z]+", text)) & self.macros.keys()
        return any(self.opens_formula(self.macros[x], depth) for x in names)

    def write_out(self, event: re.Match[str], macro: Macro) -> None:
        is_nested = len(self.text) - event.start() > self.left
        self.expansions = self.expansions + 1 if is_nested else 0
        if self.expansions > MAX_EXPANSIONS or len(self.text) > 2 * MAX_FILE:
            self.at = max(self.at, len(self.text) - self.left)
            raise RmtsymError(f"The macro {event[0]} expands without end. Write out what it stands for.")
        self.text, left = replaced(self.text, event, macro)
        self.at, self.left = event.start(), min(self.left, left)


def _is_open(formula: str) -> bool:
    return len(formula) < 200 and sum(map(formula.count, "([")) > sum(map(formula.count, ")]"))


def _closed(opener: re.Match[str], text: str, at: int, macros: dict[str, Macro]) -> tuple[int, int]:
    """The span of what closes a formula. Only an environment may run over a blank line."""
    closer = rf"\\end\s*\{{{re.escape(opener['name'])}\}}" if opener["name"] else _CLOSERS[opener[0]]
    aliases = [
        re.escape(name) + "(?![A-Za-z])" * name[-1:].isalpha()
        for name, x in macros.items()
        if re.fullmatch(rf"(?:\\end\{{\w+\}}|\\[a-z]+|[\s.,}}])*?(?:{closer})[^$]*", x.body or "")
    ]
    stop = r"\\end\{document\}" if opener["display"] else r"\n\s*\n"
    for found in re.compile(rf"({'|'.join([closer, *aliases])})|({stop})|\\.").finditer(text, at):
        if found[1]:
            return found.span()
        if found[2]:
            break
    raise RmtsymError(f"{opener[0]} is never closed. Close it.")
