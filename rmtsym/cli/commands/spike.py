"""rmtsym spike: the threshold, location and alignment of an isolated eigenvalue, and the inverse map."""

from argparse import Namespace
from functools import partial
from typing import Any

import rmtsym as rs
from rmtsym.cli import naming
from rmtsym.cli.arguments import LAW_OPTIONS
from rmtsym.cli.output import Answer, digits, drawing
from rmtsym.cli.reading import read_settings
from rmtsym.core import display, printing
from rmtsym.core.errors import RmtsymError
from rmtsym.core.parsing import read_number

_KINDS = ("additive", "multiplicative", "population", "information-plus-noise", "non-informative")
_NOTATION = "ℓ: strength; ℓ_c: its threshold; ρ: the eigenvalue; A: its eigenvector's alignment with u."


def answer(options: Namespace) -> Answer:
    settings = read_settings(options, *LAW_OPTIONS, "ell", "eigenvalue", "fourth_moment")
    kind = naming.chosen(options.kind, "kind of spike", {naming.folded(x): x for x in _KINDS})
    law = naming.read_law(options.law, settings)
    own = ("fourth_moment",) if kind == "non-informative" else ("ell", "eigenvalue")
    given = {name: settings.pop(name) for name in own if name in settings}
    if stray := sorted(settings.keys() & {"ell", "eigenvalue", "fourth_moment"}):
        raise RmtsymError(f"--{stray[0].replace('_', '-')} has no meaning for the kind {kind}; leave it out")
    naming.refuse_unused(settings, law)
    overlay = naming.read_overlay(options, law)
    if kind == "non-informative":
        found = _non_informative(law, given, overlay)
    else:
        strengths = [read_number(x, "ell") for x in naming.split(given.get("ell", ""))]
        found = _spike(law, kind, strengths, given.get("eigenvalue"), overlay)
    if options.code and (solved := [name for name, f in found.table.items() if f.form == "implicit"]):
        raise RmtsymError(
            f"--code needs closed forms, and the {solved[0]} is solved for numerically; "
            "in Python, call the formulas of rs.spike"
        )
    return found


def _spike(law: rs.Law, kind: str, strengths: list[Any], eigenvalue: str | None, overlay: Any) -> Answer:
    spike = rs.spike(law, kind)
    entries = dict((spike.subs(ell=strengths[0]) if len(strengths) == 1 else spike).entries)
    if eigenvalue is not None:
        entries["strength"] = spike.strength.subs(eigenvalue=eigenvalue)
    elif not strengths:
        entries["strength"] = spike.strength
    table = rs.Table(entries)
    values = _values(table)
    numbers = [float(x) for x in strengths if x.is_number]
    outliers = spike.outliers(numbers) if numbers and not law.parameters else None
    remarks = _in_numbers(table, values)
    is_repeat = outliers and [digits(x) for x, _ in outliers] == [digits(values.get("location", 0))]
    if outliers is not None and not is_repeat:
        listed = "; ".join(f"{digits(x)} with alignment {digits(a)}" for x, a in outliers)
        remarks.append(f"Outliers: {listed or 'none; the spike is lost in the spectrum'}.")
    if "strength" in values and not law.parameters:
        found = min(spike.outliers(values["strength"]), key=partial(_distance, eigenvalue), default=None)
        remarks += [f"The observed outlier has alignment {digits(found[1])}."] if found else []
    several = [f"ℓ = {', '.join(map(printing.text, strengths))}"] if len(strengths) > 1 else []
    read = "; ".join(filter(None, [*several, display.assignments(dict(display.given(table.formulas)))]))
    outline = [f"A spike of kind {kind}{''.join(f', with {x}' for x in several)}.", _NOTATION]
    return Answer(
        f"A spike of kind {kind}",
        table,
        [f"A spike of kind {kind}{read and ', with '}{read}.", _NOTATION],
        remarks,
        partial(_draw, spike, numbers, overlay),
        {"law": repr(law), "kind": kind, "values": values, "outliers": outliers},
        typeset=[*outline, table, *remarks],
    )


def _distance(eigenvalue: Any, outlier: tuple[float, float]) -> float:
    return abs(outlier[0] - float(read_number(eigenvalue, "eigenvalue")))


def _values(table: rs.Table) -> dict[str, float]:
    return {name: float(f) for name, f in table.items() if not f.parameters}


def _in_numbers(table: rs.Table, values: dict[str, float]) -> list[str]:
    pairs = [f"{printing.text(table[name].name)} = {digits(x)}" for name, x in values.items()]
    return [f"In numbers: {', '.join(pairs)}."] if pairs else []


def _draw(spike: Any, strengths: list[float], overlay: Any, ax: Any, report: rs.Report | None) -> None:
    """The spectrum where the strengths or eigenvalues are known, and otherwise the curves."""
    if strengths or overlay is not None:
        rs.plot(spike, ax, ell=strengths, eigenvalues=overlay)
    else:
        rs.plot(spike, ax, report=report)


def _non_informative(law: rs.Law, given: dict[str, str], overlay: Any) -> Answer:
    table = rs.spike(law, "non-informative", **given)
    values = _values(table)
    outliers = None
    if len(values) == len(table) and not law.parameters:
        lo, hi = law.support()[0][0], law.support()[-1][1]
        margin = 1e-9 * (hi - lo)
        outliers = [x for x in values.values() if not lo - margin <= x <= hi + margin]
    return Answer(
        "Non-informative spikes of a kernel",
        table,
        ["Non-informative spikes.", "ρ₊ and ρ₋ are the extreme eigenvalues when the data are pure noise."],
        _in_numbers(table, values),
        drawing(law, eigenvalues=overlay, outliers=outliers),
        {"law": repr(law), "kind": "non-informative", "values": values},
    )
