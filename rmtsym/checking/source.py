"""A .tex file as a sequence of displays, inline formulas, directives and what is not followed."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from rmtsym.checking.lexemes import ENVIRONMENTS
from rmtsym.checking.macros import DEFINES, Macro, expanded, read_definition
from rmtsym.core.errors import RmtsymError

MAX_FILE = 5_000_000  # characters
_VERBATIM = r"(?:[vV]erbatim|lstlisting|minted|comment|alltt)\*?"
_HIDDEN = re.compile(
    rf"\\begin\{{({_VERBATIM})\}}.*?(?:\\end\{{\1\}}|\Z)|\\verb\*?([^A-Za-z\s])[^\n]*?\2"
    r"|\\iffalse(?![A-Za-z]).*?\\(?:fi|else)(?![A-Za-z])|(?P<escape>\\[\\%])|%(?P<comment>[^\n]*)",
    re.DOTALL,
)
_EVENT = re.compile(
    rf"(?P<macro>{DEFINES})|(?P<file>\\(?:input|include|subfile|import)(?![A-Za-z])\s*(?:\{{[^{{}}]*\}}|\S+))"
    rf"|(?P<last>\\end\{{document\}})|(?P<display>\\begin\s*\{{(?P<name>{ENVIRONMENTS})\}}|\\\[|\$\$)"
    r"|(?P<inline>\$|\\\()|(?P<command>\\[A-Za-z]+)|\\.",
    re.DOTALL,
)
_CLOSERS = {"\\[": r"\\\]", "$$": r"\$\$", "$": r"\$", "\\(": r"\\\)"}


class Part(NamedTuple):
    kind: str  # display, inline, directive, or unread
    line: int
    text: str
    problem: str = ""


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

    found = list(_scanned(_HIDDEN.sub(blanked, text)))
    return [part for _, part in sorted([*found, *directives], key=lambda x: x[0])]


def _scanned(text: str) -> Iterator[tuple[int, Part]]:
    """Each part, with the offset at which it ends."""
    macros: dict[str, Macro] = {}
    at, line, counted = 0, 1, 0
    while (event := _EVENT.search(text, at)) and not event["last"]:
        line, counted, at = line + text.count("\n", counted, event.start()), event.start(), event.end()
        # A macro such as \be may open a display.
        opener = _EVENT.fullmatch((macros.get(event["command"], Macro(None)).body or "").strip()) or event
        try:
            if event["macro"]:
                name, macro, at = read_definition(event[0], text, at)
                macros[name] = macros.get(name, macro) if "provide" in event[0] else macro
            elif event["file"]:
                yield at, Part("unread", line, event[0], "The file is not followed. Check it on its own.")
            elif opener["display"] or opener["inline"]:
                start, (end, at) = at, _closed(opener, text, at, macros)
                body = expanded(text[start:end], macros)
                kind = "display" if opener["display"] else "inline"
                yield at, Part(kind, line, opener[0] + body if opener["name"] else body)
        except RmtsymError as refusal:
            if not event["inline"]:
                yield at, Part("unread", line, text[event.start() : at], str(refusal))


def _closed(opener: re.Match[str], text: str, at: int, macros: dict[str, Macro]) -> tuple[int, int]:
    """The span of what closes a formula. Only an environment may run over a blank line."""
    closer = rf"\\end\s*\{{{re.escape(opener['name'])}\}}" if opener["name"] else _CLOSERS[opener[0]]
    aliases = [
        re.escape(name) + "(?![A-Za-z])"
        for name, x in macros.items()
        if re.fullmatch(closer, (x.body or "").strip())
    ]
    stop = r"\\end\{document\}" if opener["display"] else r"\n\s*\n"
    for found in re.compile(rf"({'|'.join([closer, *aliases])})|({stop})|\\.").finditer(text, at):
        if found[1]:
            return found.span()
        if found[2]:
            break
    raise RmtsymError(f"{opener[0]} is never closed. Close it.")
