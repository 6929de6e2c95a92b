"""What the words round an inline formula say about it, and which display it belongs to."""

import re
from collections.abc import Sequence

from rmtsym.checking.source import Part

_ABBREVIATION = re.compile(r"\b(?:i\.i\.d|i\.e|e\.g|w\.r\.t|r\.v|a\.s|resp|cf|[Ee]qs?)\.")
_STOP = re.compile(r"[.!?](?:\s|\Z)|\n\s*\n|\\(?:(?:sub)*section|paragraph|item|par|begin)\b")
_TURN = re.compile(r";|\b(?:but|while|whereas|otherwise|now)\b")
_LAYOUT = re.compile(r"\\(?:noindent|end\{subequations\}|label\{[^{}]*\})|[~,]")
_EXPLAINS = re.compile(r"(?:[Ww]here|[Hh]ere|with|in which|for|when(?:ever)?|if|provided|as long as)\b")
_KIND = (
    r"(?i:uniform|rademacher|bernoulli|binomial|poisson|gaussian|normal(?:ly)?\b|exponential|laplace|cauchy|student"
    r"|chi-|random|distribut|law\b|(?<!the )variance)"
)
_DESCRIBED = re.compile(rf"\s*(?:to\s+)?(?:be|is|are|denotes?|follows?|ha(?:s|ve)|an?)\s[^,;:]*?{_KIND}")
_INTRODUCED = re.compile(rf"{_KIND}[\w-]*(?:\s+(?:variable|vector|sign|noise|entrie|weight)s?)?[\s~]*\Z")
_STANDARD = re.compile(r"standard\s+(?:real\s+)?(?:Gaussian|normal)")
_NOT_A_VARIABLE = re.compile(r"\b(?:the|its|their|of|non-?random|not|variance)\b")
_NOT_PLAIN = re.compile(
    r"density|function|complex|vector|matri|\bnot\b|non-|truncated|square|absolute|times|twice|sum\b"
)
_DEPENDENT = re.compile(r"(?<!un)correlat|covariance|jointly|(?<!in)dependent|not\s+independent")
_RENAMED = re.compile(r"\s*(?:now\s+|instead\s+|to\s+)?(?:be|denotes?|stands? for|is now)\b")
_FROM_NOW = re.compile(r"\b(?:now|henceforth|instead|section|suppose|assume|if|when|case)\b", re.IGNORECASE)
_CONDITIONAL = re.compile(
    r"\b(?:for|if|when(?:ever)?|where|with|at|since|provided|as long as|assum\w+|suppose|let|regime|case)\b",
    re.I,
)
_CONTRARY = re.compile(
    r"\b(?:not|no|un(?:less|like)|except|fails?|false|or|respectively|beyond|contrast)\b", re.I
)
_STANDING = re.compile(
    r"\b(?:assum\w+|suppose|throughout|henceforth|hereafter|consider|let|fix|set|take|focus|restrict)\b", re.I
)


def _pieces(words: str) -> list[str]:
    """Cut at the ends of sentences."""
    return _STOP.split(_ABBREVIATION.sub("", words))


def trailing(parts: Sequence[Part], k: int) -> list[Part]:
    """The inline formulas in the rest of the sentence of display k, unless they lead to the next one."""
    words = _LAYOUT.sub(" ", parts[k].after).lstrip()
    explains = bool(_EXPLAINS.match(words))
    is_closed = re.search(r"(?<!\\right)\.(?:\s|\\[,;]|\\label\{[^{}]*\}|\\nonumber|\})*\Z", parts[k].text)
    if not explains and (is_closed or words[:1].isupper()):
        return []
    found: list[Part] = []
    for part in (parts[j] for j in range(k + 1, len(parts)) if parts[j].kind != "directive"):
        if _pieces(words)[1:] or _TURN.search(words):
            break
        if part.kind != "inline":
            return found if explains else []
        found += [part] if explains or "sim" in part.text else []
        words = " " + part.after
    return found


def governing(parts: Sequence[Part], k: int) -> list[Part]:
    """The inline formulas that the sentence of display k offers as conditions. Any negation voids them."""
    found, words = list[Part](), parts[k].before
    for part in (parts[j] for j in range(k - 1, -1, -1) if parts[j].kind != "directive"):
        if part.kind != "inline" or _pieces(part.after)[1:] or _TURN.search(part.after):
            break
        found, words = [part, *found], f"{_pieces(part.before)[-1]} {words}"
    after = trailing(parts, k)
    words += " ".join(x.before for x in after) + (_pieces(after[-1].after)[0] if after else "")
    return [*found, *after] if _CONDITIONAL.search(words) and not _CONTRARY.search(words) else []


def is_standing(before: str) -> bool:
    """Whether these opening words of a sentence set a condition for what follows it."""
    return bool(_STANDING.search(before))


def opening(part: Part, earlier: str) -> str:
    """The words of a sentence up to this formula, given those up to the last one."""
    *others, last = _pieces(part.before)
    return last if others else f"{earlier[-200:]} {last}"


def description(part: Part, is_random: bool) -> str | None:
    """The words that give a law to the names of this formula, as in "let $z$ be uniform".

    Unless the names are known to be random, the words must not be those for a parameter or a function.
    """
    before, after = _pieces(part.before)[-1], _pieces(part.after)[0]
    if (found := _DESCRIBED.match(after)) and (is_random or not _NOT_A_VARIABLE.search(found[0])):
        return " ".join(f"{part.text} {after}".split())
    if (found := _INTRODUCED.search(before[-80:])) and (is_random or "variable" in found[0]):
        return " ".join([*before.split()[-5:], part.text])
    return None


def is_standard(words: str) -> bool:
    """Whether a description is of independent N(0, 1) variables."""
    return bool(_STANDARD.search(words)) and not (_NOT_PLAIN.search(words) or _DEPENDENT.search(words))


def dependence(part: Part) -> str | None:
    """The words beside a formula, if they speak of correlation."""
    before, after = _pieces(part.before)[-1], _pieces(part.after)[0]
    return (
        " ".join([*before.split()[-5:], part.text, *after.split()[:8]])
        if _DEPENDENT.search(before + after)
        else None
    )


def is_renamed(part: Part) -> bool:
    """Whether words give the name a meaning, as in "let $f$ be the sigmoid"."""
    is_called = re.match(r"\s*is\s+(?:the|an?)\b", part.after) and _FROM_NOW.search(_pieces(part.before)[-1])
    return bool(is_called or _RENAMED.match(part.after))


def is_joined(part: Part) -> bool:
    """Whether the next formula goes on with a list, as in "$x$ and $y$"."""
    return bool(re.fullmatch(r"[\s~]*(?:,|,?\s*and)?[\s~]*", part.after))
