"""The steps of a proof, and what each one claims."""

from dataclasses import dataclass
from types import MappingProxyType
from typing import Literal

from rmtsym.core.steps import Step

Validity = Literal["exact", "mean", "limit", "bound"]
RELATION = MappingProxyType({"exact": "=", "mean": "=", "limit": "≃", "bound": "≤"})
_WORDS = MappingProxyType(
    {"exact": "exact", "mean": "exact in the mean", "limit": "in the limit only", "bound": "exact bound"}
)


@dataclass(frozen=True, repr=False)
class Move(Step):
    """A step that holds for every draw, in the mean at every size, only in the limit, or as an inequality."""

    validity: Validity = "exact"
    hypothesis: str | None = None
    aside: bool = False  # It says something about the expression, and leaves it as it is.

    @property
    def exact(self) -> bool:
        return self.validity != "limit"

    @property
    def heading(self) -> str:
        basis = f"cites {self.source}" if self.source else "derived"
        return f"{self.rule[0].upper()}{self.rule[1:]} ({_WORDS[self.validity]}; {basis})."
