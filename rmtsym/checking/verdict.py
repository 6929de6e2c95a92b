"""What a check of a claim found."""

import html
from collections.abc import ItemsView, KeysView, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import sympy as sp

from rmtsym.core import printing
from rmtsym.core.result import Result

Status = Literal["proved", "agrees", "refuted", "inconclusive"]
_WORST_FIRST: tuple[Status, ...] = ("refuted", "inconclusive", "agrees", "proved")


class Counterexample(NamedTuple):
    """Values of the parameters, and what each side is there. Each can be had by name, as key or attribute."""

    point: Mapping[str, Any]
    claim: Any
    target: Any

    def keys(self) -> KeysView[str]:
        return dict(self.items()).keys()

    def items(self) -> ItemsView[str, Any]:
        return {**self.point, "claim": self.claim, "target": self.target}.items()

    def get(self, name: Any, default: Any = None) -> Any:
        return {"point": self.point, **dict(self.items())}.get(str(name), default)

    def __contains__(self, name: object) -> bool:
        return self.get(name) is not None

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, int | slice):
            return tuple(self)[key]
        if key not in self:
            raise KeyError(key)
        return self.get(key)

    def __getattr__(self, name: str) -> Any:
        if name not in self.point:
            raise AttributeError(f"a counterexample has no {name}; it has point, {', '.join(self.keys())}")
        return self.point[name]

    def __str__(self) -> str:
        place = ", ".join(f"{printing.text(sp.Symbol(x))} = {shown(y)}" for x, y in self.point.items())
        sides = f"the claim is {shown(self.claim)} and the target is {shown(self.target)}"
        return f"at {place}, {sides}" if place else sides


def shown(value: Any) -> str:
    if isinstance(value, sp.MatrixBase):
        return str(value.tolist()).replace("-", "−")
    return printing.text(value) if isinstance(value, sp.Basic) else str(value)


@dataclass(frozen=True, repr=False)
class Verdict(Result):
    """Whether a claim equals its target. It is true only if it is "proved" or "agrees"."""

    status: Status
    reason: str  # a sentence
    claim: str = ""  # as it was read
    target: str = ""
    counterexample: Counterexample | None = None
    holds: str | None = None  # where a refuted claim is right, such as "c ≤ 1"
    hint: str | None = None
    repair: sp.Expr | None = None  # the claim with the hint applied
    notes: tuple[str, ...] = ()  # the conventions by which it was read

    def __bool__(self) -> bool:
        return self.status in ("proved", "agrees")

    def lines(self) -> list[str]:
        details = {
            "Claim:  {}": self.claim,
            "Target: {}": self.target,
            "Read with: {}.": "; ".join(self.notes),
            "Counterexample: {}.": self.counterexample,
            "It holds for {}.": self.holds,
            "Hint: {}.": self.hint,
        }
        return [f"{self.status.capitalize()}: {self.reason}", *(x.format(y) for x, y in details.items() if y)]

    def __repr__(self) -> str:
        return "\n  ".join(self.lines())

    def _repr_html_(self) -> str:
        first, *others = map(html.escape, self.lines())
        return f"<p><strong>{first}</strong></p><ul>{''.join(f'<li>{line}</li>' for line in others)}</ul>"


def worst(verdicts: Sequence[Verdict]) -> Verdict:
    return min(verdicts, key=lambda x: _WORST_FIRST.index(x.status))
