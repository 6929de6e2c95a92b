"""Laying out one or more formulas together, with their named subterms, conditions and notes."""

from collections.abc import Iterator, Mapping, Sequence

import sympy as sp
from sympy.core.function import AppliedUndef

from rmtsym.core import printing
from rmtsym.core.mean import Mean
from rmtsym.core.numeric import Equations, Named
from rmtsym.core.page import Row as Row
from rmtsym.core.printing.metrics import LINE, math_width
from rmtsym.core.scope import Shown as Shown
from rmtsym.core.scope import View, scoped
from rmtsym.core.scope import named as named
from rmtsym.core.steps import RELATIONS, Condition

Equation = tuple[sp.Expr, sp.Expr]
Block = str | list[Row]  # a sentence, or aligned equations

_INNER = LINE - 15  # the width of a block that is indented inside another alignment
_NEED_NO_GLOSS = ("Φ is ", "Γ is ")  # in a paper


def assignments(values: Mapping[sp.Symbol, sp.Expr]) -> str:
    return ", ".join(f"{printing.text(x)} = {printing.text(y)}" for x, y in values.items())


def given(formulas: Sequence[Shown]) -> list[Equation]:
    """How the input was read. A function uses the names that the formulas have for its long constants."""
    pairs = dict.fromkeys(pair for f in formulas for pair in f.given)
    if not any(_is_long(y) for f in formulas for _, y in f.definitions):
        return list(pairs)
    constants = [(x, y) for x, y in reversed(_definitions(scoped(formulas))) if _is_long(y)]
    names = {sign * y: sign * x for x, y in constants for sign in (1, -1)}
    return [(x, y.xreplace(names) if isinstance(x, AppliedUndef) else y) for x, y in pairs]


def _is_long(x: sp.Expr) -> bool:
    return isinstance(x, sp.Rational) and min(abs(x.p), x.q) > 10**9


def _nodes(views: Sequence[View]) -> list[Named]:
    return named(sp.Tuple(*(f.parts for f in views)))


def _definitions(views: Sequence[View]) -> list[Equation]:
    """The named subterms that are not among the formulas, then the equations that need no words."""
    names = {f.name for f in views}
    pairs = dict(reversed([pair for f in views for pair in f.definitions]))
    order = dict.fromkeys(x for f in views for x, _ in f.definitions if x not in names)
    plain = (pair for node in _nodes(views) if not node.passage([node]) for pair in node.equations)
    return [*((x, pairs[x]) for x in order), *dict.fromkeys(plain)]


def subterms(formulas: Sequence[Shown]) -> list[Equation]:
    """The named subterms that are not among the formulas themselves, then the equations for unknowns."""
    views = scoped(formulas)
    return list(dict.fromkeys([*_definitions(views), *(x for node in _nodes(views) for x in node.equations)]))


def _passages(
    views: Sequence[View], stated: Sequence[View], opening: str = "where"
) -> Iterator[str | Equations]:
    """The words and equations that define each unknown. The first has the `opening` if it was used above."""
    used = named(sp.Tuple(*(f.body for f in stated), *(value for _, value in _definitions(views))))
    nodes = list(dict.fromkeys([*used, *_nodes(views)]))
    passages = dict.fromkeys(filter(None, (node.passage(nodes) for node in nodes)))
    last: str | Equations = ""
    for k, (head, *rest) in enumerate(passages):
        continues = k == 0 and any(node.passage(nodes) for node in used) and not str(head).endswith(".")
        joins = k > 0 and not str(head).endswith(".") and not str(last).endswith(".")
        yield from (f"{opening} {head}" if continues else f"and {head}" if joins else head, *rest)
        last = (head, *rest)[-1]


def _needing(formulas: Sequence[Shown]) -> dict[Condition, list[Shown]]:
    """Each condition with the formulas that need it, or with none if all do."""
    first = {x.relation: x for f in reversed(formulas) for x in f.conditions}
    needing: dict[Condition, list[Shown]] = {}
    for f in formulas:
        for relation in dict.fromkeys(x.relation for x in f.conditions):
            needing.setdefault(first[relation], []).append(f)
    return {x: those if len(those) < len(formulas) else [] for x, those in needing.items()}


def _label(f: Shown) -> sp.Expr:
    return f.body if f.name is None else f.name


def conditions(formulas: Sequence[Shown]) -> list[str]:
    """One sentence for each condition, naming the formulas that need it unless all do."""
    return [
        f"For {', '.join(printing.text(_label(f)) for f in those)}: valid for {condition}."
        if those
        else f"Valid for {condition}."
        for condition, those in _needing(scoped(formulas)).items()
    ]


def _printed(views: Sequence[View]) -> sp.Tuple:
    """All that is printed, with nothing hidden inside a quantity that prints as a symbol."""
    parts = sp.Tuple(*(f.body for f in views), *(x for pair in subterms(views) for x in pair))
    return parts.xreplace({node: node.symbol for node in named(parts)})


def notes(formulas: Sequence[Shown], with_given: bool = False, brief: bool = False) -> list[str]:
    """Sentences on the setting and the notation. The `brief` ones are those that the meaning depends on."""
    views = scoped(formulas)
    parts = sp.Tuple(*_printed(views), *(y for _, y in given(views) if with_given))
    sentences = list(dict.fromkeys(remark for f in views for remark in f.remarks))
    sentences += dict.fromkeys(node.remark for node in _nodes(views) if not node.passage([node]))
    if phrases := [x for x in printing.glossary(parts) if not (brief and x.startswith(_NEED_NO_GLOSS))]:
        sentences.append(f"Here {'; '.join(phrases)}.")
    laws = printing.unstated_laws(sp.Tuple(parts, *(f.name for f in views if f.name is not None)))
    if parts.has(Mean) and not brief:
        sentences.append(
            f"No closed form found for the means E[·] above{', over ' + laws if laws else ''}; "
            "they are evaluated by quadrature, to any precision."
        )
    elif laws:
        sentences.append(f"Means are over {laws}.")
    return sentences


def _stated(views: Sequence[View]) -> list[View]:
    """The formulas that take a line. An unknown takes none if words or equations say what it is."""
    return [f for f in views if not (f.is_unknown and (f.remarks or isinstance(f.body, Named)))]


def text(formulas: Sequence[Shown]) -> str:
    """For the terminal."""
    views = scoped(formulas)
    stated = _stated(views)
    width = max((len(printing.text(f.name)) for f in stated if f.name is not None), default=0)
    lines = [
        ("" if f.name is None else f"{printing.text(f.name):>{width}} {f.relation} ") + printing.text(f.body)
        for f in stated
    ]
    for j, (name, value) in enumerate(_definitions(views)):
        word = "  and " if j else "where " if lines else ""
        lines.append(f"{word}{printing.text(name)} = {printing.text(value)}")
    for part in _passages(views, stated, "  and" if stated and _definitions(views) else "where"):
        lines += [part] if isinstance(part, str) else [f"    {assignments({x: y})}" for x, y in part]
    return "\n".join([*lines, *conditions(views), *notes(views)])


def _condition_rows(views: Sequence[View], continues: bool) -> Iterator[Row]:
    """The conditions, which may continue an alignment. One that only some formulas need says which."""
    indent, opening = (r"\quad", r"\text{where } ") if continues else ("", "")
    for condition, those in sorted(_needing(views).items(), key=lambda pair: bool(pair[1])):
        if not those:
            yield None, r"\quad\text{for }" if continues else r"\text{Valid for }", condition.relation
        names = [printing.typeset(_label(f)) for f in those]
        together = len(names) > 1 and math_width(", ".join(names)) < LINE / 4
        for subject in [", ".join(names)] if together else names:
            verb = "require" if together else "requires"
            yield None, rf"{indent}{opening}{subject} \text{{ {verb} }}", condition.relation
            opening = r"\text{and } "


def blocks(formulas: Sequence[Shown], stated: bool = True) -> list[Block]:
    """The formulas, unless they are `stated` elsewhere; what defines their names; and their conditions."""
    views = scoped(formulas)
    rows: list[Row] = [
        (f.name, "" if f.name is None else RELATIONS[f.relation], f.body) for f in _stated(views) if stated
    ]
    rows += [(name, "=", value) for name, value in _definitions(views)]
    found: list[Block] = [
        part if isinstance(part, str) else [(x, "=", y) for x, y in part]
        for part in _passages(views, _stated(views))
    ]
    needed = list(_condition_rows(views, continues=bool(rows) and not found))
    return [block for block in ([rows, *found, needed] if found else [rows + needed]) if block]


def _functions_used(formulas: Sequence[Shown]) -> list[Block]:
    """The definitions of functions that the formulas call by name."""
    printed = sp.Tuple(*(x for f in formulas for x in (_label(f), f.body)))
    called = {x.func for x in printed.atoms(AppliedUndef)}
    rows: list[Row] = [(x, "=", y) for x, y in given(formulas) if x.func in called]
    return [rows] if rows else []


def stacked(parts: Sequence[Block]) -> str:
    """Blocks as the inside of one aligned environment."""
    if len(parts) == 1 and not isinstance(parts[0], str):
        return printing.aligned(parts[0])
    lines = []
    for k, part in enumerate(parts):
        if isinstance(part, str):
            lines += printing.text_rows(part, _INNER)
        else:
            lines.append(
                "\\quad " * (k > 0 and part[0][0] is not None) + math(printing.aligned(part, _INNER))
            )
    return " \\\\\n".join(f"&{line}" for line in lines)


def places(formulas: Sequence[Shown], parts: Sequence[Block]) -> list[tuple[int, int] | None]:
    """The block and the row that state each formula. For an unknown, it is an equation that holds it."""
    views = scoped(formulas)
    stated = _stated(views)
    free = {
        (k, j): row
        for k, part in enumerate(parts)
        for j, row in enumerate([] if isinstance(part, str) else part)
        if row[0] is not None and (k > 0 or j >= len(stated))
    }
    rows, found = iter(range(len(stated))), list[tuple[int, int] | None]()
    for f in views:
        if f in stated:
            found.append((0, next(rows)))
            continue
        ranks = {at: (x != f.name, not sp.Tuple(x, y).has(f.name)) for at, (x, _, y) in free.items()}
        found.append(min(ranks, key=ranks.__getitem__, default=None))
        free = {at: row for at, row in free.items() if at != found[-1]}
    return found


def complete(formulas: Sequence[Shown], brief: bool = True) -> list[Block]:
    """The blocks, with all that is needed to read them."""
    return [*_functions_used(formulas), *blocks(formulas), *notes(formulas, brief=brief)]


def rows(formulas: Sequence[Shown]) -> str:
    """The inside of an aligned environment: the formulas, their subterms, and the conditions."""
    return stacked(blocks(formulas))


def math(aligned: str) -> str:
    """Rows as one piece of math-mode LaTeX."""
    if aligned.count("&") == 1 and r"\\" not in aligned:
        return " ".join(aligned.replace("&", "").split())
    return f"\\begin{{aligned}}\n{aligned}\n\\end{{aligned}}"


def notebook(formulas: Sequence[Shown]) -> str:
    return rf"$\displaystyle {math(stacked(complete(formulas, brief=False)))}$"
