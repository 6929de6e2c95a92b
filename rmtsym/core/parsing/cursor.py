"""A position in a list of tokens, with the refusals that concern brackets and nesting."""

from rmtsym.core.errors import RmtsymError
from rmtsym.core.parsing.limits import MAX_DEPTH
from rmtsym.core.parsing.spelling import CLOSERS
from rmtsym.core.parsing.tokens import Token, tokenize
from rmtsym.core.parsing.tree import refusal


class Cursor:
    def __init__(self, text: str, tokens: list[Token] | None = None) -> None:
        self.text = text
        self.tokens = tokens or tokenize(text)
        self.index = 0
        self.depth = 0
        self.brackets: list[Token] = []

    @property
    def token(self) -> Token:
        return self.tokens[self.index]

    def peek(self, ahead: int = 1) -> Token:
        return self.tokens[min(self.index + ahead, len(self.tokens) - 1)]

    def take(self) -> Token:
        token = self.token
        self.index += token.kind != "end"
        return token

    def accept(self, *kinds: str) -> Token | None:
        return self.take() if self.token.kind in kinds else None

    def source(self, start: int) -> str:
        """The text from offset `start` to the last token taken."""
        return self.text[start : self.peek(-1).end].strip()

    def split_token(self) -> None:
        r"""Cut the first character off a number or a name, as TeX does in \frac12 and \frac t2."""
        kind, text, at, end = self.token
        if (kind == "number" or (kind == "name" and text[1:].isdigit())) and text[1:2].isdigit():
            cut = min(at + 1, end)
            halves = Token(kind, text[0], at, cut), Token("number", text[1:], cut, end)
            self.tokens[self.index : self.index + 1] = halves

    def descend(self) -> None:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise self.refusal(
                f"The text is nested more than {MAX_DEPTH} levels deep, the limit. Flatten it."
            )

    def open(self) -> Token:
        self.brackets.append(self.take())
        return self.brackets[-1]

    def close(self) -> None:
        if not self.accept(CLOSERS[self.brackets[-1].kind]):
            raise self.unexpected()
        self.brackets.pop()

    def refusal(self, message: str, at: int | None = None) -> RmtsymError:
        return refusal(message, self.text, self.token.at if at is None else at)

    def unexpected(self, wants_operand: bool = False) -> RmtsymError:
        """Why the current token cannot stand here."""
        token = self.token
        is_closer = token.kind in CLOSERS.values()
        if self.brackets and (token.kind == "end" or (is_closer and not wants_operand)):
            opener = self.brackets[-1]
            advice = (
                "Write nested bars with abs()." if opener.kind == "|" else f"Add '{CLOSERS[opener.kind]}'."
            )
            return self.refusal(f"The bracket '{opener.text}' is never closed. {advice}", opener.at)
        if token.kind == "end":
            return self.refusal("The text ends where a number or a name is needed. Complete it.")
        if is_closer and not self.brackets:
            return self.refusal(f"The bracket '{token.text}' closes nothing. Remove it, or open it.")
        if wants_operand:
            return self.refusal(f"A number or a name is needed before '{token.text}'. Add one.")
        advice = {
            ",": "Give one expression, and write a decimal as 1.5, not 1,5.",
            "=": "Give one expression, after at most one leading 'f(t) ='. A comparison is written ==.",
            "for": "Write 'a if condition else b'.",
            "in": "Write the set as inequalities, such as 0 < t < 1.",
            "\\\\": "Outside cases, write each LaTeX command with one backslash.",
        }.get(token.kind, "Remove it, or add what is missing before it.")
        return self.refusal(f"'{self.text[token.at : token.end] or token.text}' cannot stand here. {advice}")
