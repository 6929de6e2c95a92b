"""The verdict on a matrix identity, with a small counterexample and a repair."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import islice, product
from typing import Any

import sympy as sp
from sympy import QQ
from sympy.polys.matrices import DomainMatrix

from rmtsym.checking.matrices.algebra import is_proved
from rmtsym.checking.matrices.samples import Sample, Trial
from rmtsym.checking.matrices.shapes import ONE, Mismatch, Shapes
from rmtsym.checking.matrices.trees import VECTOR_LETTERS, Declared, is_identity, number, power, shown, walk
from rmtsym.checking.verdict import Counterexample, Verdict
from rmtsym.core.errors import RmtsymError
from rmtsym.core.parsing.tree import Node, call

MAX_EDITS = 300
_SOMETIMES_VECTORS = ("a", "b", "e", "h", "mu", "beta", "theta")
_DATA = ("X", "Y", "Z", "W", "U", "V")  # Unlike other matrices, these are seldom meant to be square.
_FAULTS = (
    "a sign",
    "a transpose",
    "the order of factors",
    "a power",
    "a factor",
    "a term",
)  # by the rank of an edit
_SIZES = ("p", "n", "d", "N")
Kinds = Mapping[str, Declared]


def judge(claim: Node, target: Node, declared: Kinds) -> Verdict:
    kinds, trial = _first_reading(claim, target, declared)
    verdict = _tested(trial)
    if verdict.status == "refuted":
        for note, special in _special_shapes(claim, target, kinds):
            if found := _tested(special):
                verdict, trial = replace(found, notes=(note,)), special
                break
        else:
            symmetric = _symmetric_ones(claim, target, kinds, trial.shapes)
            verdict = replace(verdict, holds=symmetric, hint=_hint(claim, target, kinds))
    notes = (*_legend(trial.shapes), *verdict.notes)
    return replace(verdict, claim=shown(claim), target=shown(target), notes=notes)


def _trial(claim: Node, target: Node, kinds: Kinds) -> Trial:
    shapes = Shapes(kinds)
    return Trial(*shapes.sides(claim, target), shapes)


def _first_reading(claim: Node, target: Node, declared: Kinds) -> tuple[Kinds, Trial]:
    """A small letter is a vector if it is transposed. If others may be, the likeliest choice that fits."""
    nodes = [*walk(target), *walk(claim)]
    small = [x.text for x in nodes if x.kind == "name" and x.text[0].islower() and x.text not in declared]
    turned = [x.args[0] for x in nodes if x.kind == "call" and x.text in ("transpose", "norm")]
    sure = {x.text for x in turned if x.kind == "name"} & set(small)
    stems = {x: x.partition("_")[0].rstrip("0123456789") for x in small if x not in sure}
    inside = {
        name for x in turned if x.kind == "sum" for y in x.args for name in y.names() if y.kind != "product"
    }
    doubtful = [
        x for x, stem in stems.items() if stem in (*VECTOR_LETTERS, *_SOMETIMES_VECTORS) or x in inside
    ][:5]
    choices = [
        (True, False) if stems[x] in VECTOR_LETTERS or x in inside else (False, True) for x in doubtful
    ]
    failures = []
    for choice in product(*choices):
        vectors = sure | {x for x, is_vector in zip(doubtful, choice, strict=True) if is_vector}
        kinds = {**declared, **dict.fromkeys(vectors, Declared("vector"))}
        try:
            return kinds, _trial(claim, target, kinds)
        except Mismatch as failure:
            failures.append(failure)
    raise failures[0]


def _tested(trial: Trial) -> Verdict:
    count = 0
    for count, (sample, differs) in enumerate(trial.generic(), start=1):
        if differs:
            found = _counterexample(trial, trial.smallest(sample))
            return Verdict("refuted", "the two sides differ.", counterexample=found)
        if count == 2 and is_proved(*trial.sides, trial.shapes):
            return Verdict("proved", "the difference reduces to 0 by non-commutative algebra.")
    if count < 3:
        return Verdict(
            "inconclusive", "on random matrices an inverse does not exist, or a value is not real."
        )
    how = "to 50 digits" if trial.is_rounded else "exactly"
    return Verdict(
        "agrees", f"the two sides are equal {how} on {count} draws of random matrices of several sizes."
    )


def _holds(trial: Trial) -> bool:
    outcomes = (differs for _, differs in islice(trial.generic(), 3))
    return all(next(outcomes, True) is False for _ in range(3))


def _counterexample(trial: Trial, sample: Sample) -> Counterexample:
    def plain(x: Any) -> Any:
        value = x.to_Matrix().as_immutable() if isinstance(x, DomainMatrix) else QQ.to_sympy(x)
        return value.evalf(12) if trial.is_rounded else value

    point = {
        name: sp.Integer(rows[0][0]) if trial.shapes.names[name].is_scalar else sp.ImmutableMatrix(rows)
        for name, rows in sorted(sample.entries.items())
    }
    return Counterexample(point, *map(plain, trial.values(sample) or ()))


def _special_shapes(claim: Node, target: Node, kinds: Kinds) -> Iterator[tuple[str, Trial]]:
    """Readings that a writer may take for granted: that A and B are square, and that their size is p."""
    trial = _trial(claim, target, kinds)
    shapes, before = trial.shapes, len(trial.shapes.distinct)
    for name, x in shapes.names.items():
        if name[0] not in _DATA:
            shapes.merge(x.rows, x.columns)
    if len(shapes.distinct) < before:
        yield "square matrices, without which it fails", trial
    if len(shapes.distinct) == 1 and shapes.distinct[0][0] == "?":
        for name in [x for x in _SIZES if x in shapes.names and shapes.names[x].is_scalar][:1]:
            shapes.merge(shapes.distinct[0], name)
            yield f"{name} is their size", trial


def _symmetric_ones(claim: Node, target: Node, kinds: Kinds, shapes: Shapes) -> str | None:
    """The fewest matrices whose symmetry makes the claim true: one, or all."""
    square = [
        n
        for n, x in shapes.names.items()
        if x.kind == "name" and x.rows != ONE and shapes.size(x.rows) == shapes.size(x.columns)
    ]
    choices = [[x] for x in square]
    if len(square) > 1:
        choices.append(square)
    for names in choices:
        sizes = {x: (shapes.size(shapes.names[x].rows),) if x in kinds else () for x in names}
        if _holds(_trial(claim, target, {**kinds, **{x: Declared("symmetric", sizes[x]) for x in names}})):
            return f"symmetric {', '.join(names)}"
    return None


def _edits(node: Node) -> Iterator[tuple[int, Node, Node, Node]]:
    """The rank of each edit, the part that it changes, that part changed, and the whole tree changed."""
    own = []
    if node.kind == "sum" and node.args[1:]:
        own += [(0, _with(node, k, _negated(x))) for k, x in enumerate(node.args)] + [
            (0, node._replace(args=tuple(map(_negated, reversed(node.args)))))
        ]
        rests = (node.args[:k] + node.args[k + 1 :] for k in range(len(node.args)))
        own += [(5, node._replace(args=rest) if rest[1:] else rest[0]) for rest in rests]
    if node.kind == "product":
        spans = ((i, j) for i in range(len(node.args)) for j in range(i + 1, len(node.args)))
        own += [(2, _with(_with(node, i, node.args[j]), j, node.args[i])) for i, j in spans]
    if node.text == "transpose" or node.kind == "power":
        own.append((1 if node.text == "transpose" else 3, node.args[0]))
    if node.kind == "name" and not is_identity(node.text):
        own += [(1, call("transpose", 0, node)), (3, power(node, -1))]
    yield from ((rank, node, new, new) for rank, new in own)
    for k, arg in enumerate(node.args):
        yield from ((rank, old, new, _with(node, k, whole)) for rank, old, new, whole in _edits(arg))


def _with(node: Node, k: int, arg: Node) -> Node:
    return node._replace(args=(*node.args[:k], arg, *node.args[k + 1 :]))


def _negated(node: Node) -> Node:
    return node.args[0] if node.kind == "negative" else Node("negative", 0, "", (node,))


def _hint(claim: Node, target: Node, kinds: Kinds) -> str | None:
    scaled = [_negated(claim), *(Node("product", 0, "", (number(k), claim)) for k in ("2", "1/2"))]
    edits = [*islice(_edits(claim), MAX_EDITS), *((k and 4, claim, x, x) for k, x in enumerate(scaled))]
    for rank, old, new, whole in sorted(edits, key=lambda edit: edit[0]):
        try:
            if _holds(_trial(whole, target, kinds)):
                return f"{_FAULTS[rank]} is wrong: write {shown(new)} for {shown(old)}"
        except RmtsymError:
            continue
    return None


def _legend(shapes: Shapes) -> Iterator[str]:
    groups: dict[str, list[str]] = {}
    for name, x in sorted(shapes.names.items()):
        is_square = shapes.size(x.rows) == shapes.size(x.columns)
        kind = "symmetric" if x.kind == "symmetric" else "square" if is_square else "rectangular"
        if not x.is_scalar:
            groups.setdefault("vectors" if x.columns == ONE else f"{kind} matrices", []).append(
                shown(Node("name", 0, name))
            )
    for kind, names in groups.items():
        single = kind.replace("matrices", "matrix").removesuffix("s")
        yield f"{', '.join(names)} are {kind}" if names[1:] else f"{names[0]} is a {single}"
