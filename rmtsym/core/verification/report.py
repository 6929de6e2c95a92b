"""The evidence for a formula."""

import html
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import ROUND_CEILING, Context
from typing import Any, Literal

import sympy as sp

from rmtsym.core import page, printing
from rmtsym.core.result import Result

Status = Literal["passed", "failed", "inconclusive"]
_LISTED_VALUES = 6  # in a document; points that have more, or longer ones, are only counted
# A document gives the worst error of each method, over its sizes, steps and kinds of arithmetic.
_DETAIL = re.compile(r" \((the expression|float64)\)| at size [\d,]+| of step \d+|mpmath (?=quadrature)")


@dataclass(frozen=True)
class Comparison:
    """One value of a formula beside one independent value."""

    name: str
    point: Mapping[str, Any]
    method: str
    value: float
    reference: float
    error: float  # relative, or absolute where the formula gives 0
    tolerance: float
    status: Status
    is_bound: bool = False  # Then the error is by how much the reference exceeds the value.

    @property
    def place(self) -> str:
        return ", ".join(f"{name} = {float(x):.6g}" for name, x in self.point.items())

    def __str__(self) -> str:
        digits = 6 if self.tolerance > 1e-4 else 15
        return (
            f"{self.name}{' at ' + self.place if self.point else ''}: {self.value:.{digits}g} against "
            f"{self.reference:.{digits}g} from {self.method} "
            f"(error {self.error:.1e}, tolerance {self.tolerance:.1e})"
        )


@dataclass(frozen=True, repr=False)
class Report(Result):
    """Comparisons of one or more formulas. Agreement is evidence, not proof."""

    comparisons: tuple[Comparison, ...]
    seed: int

    @property
    def status(self) -> Status:
        """Failed if any comparison did; passed if each formula has a decisive one at each of its points."""
        if any(row.status == "failed" for row in self.comparisons):
            return "failed"
        return "inconclusive" if self._undecided or not self.comparisons else "passed"

    @property
    def _undecided(self) -> list[Comparison]:
        decided = {(row.name, row.place) for row in self.comparisons if row.status != "inconclusive"}
        return [row for row in self.comparisons if (row.name, row.place) not in decided]

    @property
    def points(self) -> tuple[Mapping[str, Any], ...]:
        """The values of the parameters that were tried."""
        return tuple({row.place: row.point for row in self.comparisons}.values())

    @property
    def errors(self) -> dict[str, float]:
        """For each method, the largest error among the comparisons that could tell a 1% error from none."""
        worst: dict[str, float] = {}
        for row in self.comparisons:
            if row.status != "inconclusive":
                worst[row.method] = max(row.error, worst.get(row.method, 0.0))
        return worst

    def _details(self) -> list[str]:
        """What a particular kind of check has to say after its errors."""
        return []

    def lines(self) -> list[str]:
        """The report in sentences."""
        places = list(dict.fromkeys(row.place for row in self.comparisons if row.point))
        lines = [f"Check {self.status}{', at ' + '; '.join(places) if places else ''} (seed {self.seed})."]
        lines += [f"Against {method}: error at most {_up(x):.0e}." for method, x in self.errors.items()]
        lines += self._details()
        lines += [f"Failed: {row}." for row in self.comparisons if row.status == "failed"][:4]
        lines += [f"Too coarse to tell a 1% error from none: {row}." for row in self._undecided][:4]
        return [*lines, "Agreement is evidence, not proof."] if self.status == "passed" else lines

    def latex(self, notation: printing.Notation = None) -> str:
        """A short paragraph of text-mode LaTeX. Only a check that did not pass lists its comparisons."""
        return printing.notated(notation, self.paragraph)

    def markdown(self) -> str:
        first, *others = map(page.Remark, self.lines())
        return page.Lines(first, others).markdown()

    def paragraph(self, parameters: Sequence[sp.Symbol] = ()) -> str:
        """The same paragraph, in which these SymPy symbols keep their own spellings."""
        symbols = {x.name: x for x in parameters}
        points = [point for point in self.points if point]
        place = f" at {len(points)} point{'s' * (len(points) > 1)}" if points else ""
        values = [float(x) for point in points for x in point.values()]
        if 0 < len(values) <= _LISTED_VALUES and all(float(f"{x:.4g}") == x for x in values):
            place = " at " + "; ".join(
                ", ".join(_assignment(symbols.get(x, sp.Symbol(x)), y) for x, y in point.items())
                for point in points
            )
        worst: dict[str, float] = {}
        for method, error in self.errors.items():
            kind = _DETAIL.sub("", method.partition(", ")[0])
            kind = re.sub("gaussian|rademacher|student", lambda name: name[0].capitalize(), kind)
            worst[kind] = max(error, worst.get(kind, 0.0))
        sentences = [f"Check {self.status}{place} (seed {self.seed})."]
        if worst:
            *bounds, last = (
                f"${_scientific(_up(error) or 1e-16)}$ against {printing.paragraph(x)}"
                for x, error in worst.items()
            )
            sentences.append(f"The error is at most {', '.join(bounds)}{', and ' * bool(bounds)}{last}.")
        return " ".join([*sentences, *map(printing.paragraph, self.lines()[1 + len(self.errors) :])])

    def __repr__(self) -> str:
        return "\n  ".join(self.lines())

    def _repr_html_(self) -> str:
        first, *others = map(html.escape, self.lines())
        return f"<p><strong>{first}</strong></p><ul>{''.join(f'<li>{line}</li>' for line in others)}</ul>"


def _up(error: float) -> float:
    """Rounded to one digit, and upwards, so that it is still a bound."""
    return float(Context(prec=1, rounding=ROUND_CEILING).create_decimal(repr(float(error))))


def _scientific(x: float) -> str:
    digits, _, exponent = f"{x:.6g}".partition("e")
    return rf"{digits} \times 10^{{{int(exponent)}}}" if exponent else digits.replace("inf", r"\infty")


def _assignment(symbol: sp.Symbol, value: Any) -> str:
    return f"${printing.typeset(symbol)} = {_scientific(float(value))}$"
