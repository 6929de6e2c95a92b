"""rmtsym law: the equation, density, support, atoms and moments of a limiting spectrum."""

from argparse import Namespace
from dataclasses import replace
from functools import partial
from typing import Any

import sympy as sp

import rmtsym as rs
from rmtsym.cli import naming
from rmtsym.cli.arguments import LAW_OPTIONS
from rmtsym.cli.output import Answer, digits
from rmtsym.cli.reading import read_settings
from rmtsym.core import parameters, printing
from rmtsym.core.errors import RmtsymError

_LISTED = 12  # intervals or atoms; JSON has them all
_MAX_MOMENTS = 20
_NOTATION = "Its Stieltjes transform is m(z), and its density f(x)."


def answer(options: Namespace) -> Answer:
    settings = read_settings(options, *LAW_OPTIONS)
    law = naming.read_law(options.law, settings)
    naming.refuse_unused(settings, law)
    overlay = naming.read_overlay(options, law)
    count = parameters.whole_number(options.moments, "--moments", 0, _MAX_MOMENTS)
    moments = {f"moment{k}": law.moment(k) for k in range(1, count + 1)}
    support, atoms = _support_and_atoms(law)
    has_edges = support != [] and (law.pdf.form == "closed" or support is None)
    edges = dict(law.edges.entries) if has_edges else {}
    table, remarks = _table(law, moments), [*_in_words(support, atoms), *_numbers(moments)]
    sentences = [law.describe_equation(), law.branch] if law.pdf.form == "closed" else []
    return Answer(
        "A limiting spectral law",
        table,
        [f"{law!r}.", _NOTATION, *sentences],
        remarks,
        partial(_draw, law, overlay),
        {"law": repr(law), **_facts(law, support, atoms, moments)},
        partial(_check, law, naming.split(options.entries.lower()), rs.Table({**edges, **moments})),
        _exported(law, moments) if options.code else None,
        [f"{law!r}. {_NOTATION}", *_typeset(law, sentences), table, *remarks],
    )


def _table(law: rs.Law, moments: dict[str, rs.Formula]) -> rs.Table:
    """The opening names the law, so the moments need not."""
    transform = {"stieltjes": law.stieltjes} if law.stieltjes.form == "closed" else {}
    bare = {name: replace(f, remarks=f.remarks[1:]) for name, f in moments.items()}
    return rs.Table({**transform, "pdf": law.pdf, **bare})


def _typeset(law: rs.Law, sentences: list[str]) -> list[Any]:
    """The equation as displayed mathematics, unless the density's own notes state it."""
    if not (sentences and law.has_polynomial):
        return sentences
    return ["The transform solves", rs.Formula(law.equation, (), None, sp.S.Zero), law.branch]


def _support_and_atoms(law: rs.Law) -> tuple[Any, Any]:
    """None for both where symbolic parameters leave them without a closed form."""
    try:
        return law.support(), [(x, mass) for x, mass in law.atoms() if mass != 0]
    except RmtsymError:
        if not law.parameters:
            raise
        return None, None


def _text(x: Any) -> str:
    return printing.text(x) if isinstance(x, sp.Basic) else digits(x)


def _listed(items: list[str], separator: str) -> str:
    rest = f", and {len(items) - _LISTED:,} more" if len(items) > _LISTED else ""
    return separator.join(items[:_LISTED]) + rest if items else "none"


def _in_words(support: Any, atoms: Any) -> list[str]:
    if support is None:
        return ["The support and the atoms have no closed form; give the parameters values to find them."]
    return [
        f"Support of the density: {_listed([f'[{_text(a)}, {_text(b)}]' for a, b in support], ' and ')}.",
        f"Atoms: {_listed([f'mass {_text(mass)} at {_text(x)}' for x, mass in atoms], '; ')}.",
    ]


def _numbers(moments: dict[str, rs.Formula]) -> list[str]:
    known = [f for f in moments.values() if not f.parameters]
    if all(f.body.is_Integer for f in known):
        return []
    return [f"In numbers: {', '.join(f'{printing.text(f.name)} = {_text(float(f))}' for f in known)}."]


def _facts(law: rs.Law, support: Any, atoms: Any, moments: dict[str, rs.Formula]) -> dict[str, Any]:
    def plain(pairs: Any) -> Any:
        return pairs and [[str(x) if isinstance(x, sp.Basic) else float(x) for x in pair] for pair in pairs]

    return {
        "equation": str(law.equation) if law.has_polynomial else None,
        "branch": law.branch,
        "support": plain(support),
        "atoms": plain(atoms),
        "values": {name: float(f) for name, f in moments.items() if not f.parameters},
    }


def _check(law: rs.Law, entries: list[str], others: rs.Table, seed: int) -> rs.Report:
    """The law's own Report, which holds the simulated eigenvalues, with the edges and moments added."""
    report = law.verify(seed, entries or "gaussian")
    return replace(report, comparisons=report.comparisons + others.verify(seed).comparisons)


def _exported(law: rs.Law, moments: dict[str, rs.Formula]) -> rs.Table:
    if law.pdf.form != "closed":
        raise RmtsymError(
            "--code needs a density in closed form, and this one is solved for numerically; "
            "in Python, call the law's pdf"
        )
    return rs.Table({"pdf": law.pdf, **{x: replace(f, name=sp.Symbol(x)) for x, f in moments.items()}})


def _draw(law: rs.Law, overlay: Any, ax: Any, report: rs.Report | None) -> None:
    if report is None or overlay is not None:
        rs.plot(law, ax, eigenvalues=overlay)
    else:
        rs.plot(report, ax)
