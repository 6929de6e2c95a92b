"""A quantity that is defined by applying one map a given number of times."""

from collections.abc import Callable, Sequence
from typing import Any

import sympy as sp
from mpmath import mp

from rmtsym.core import printing
from rmtsym.core.errors import RmtsymError
from rmtsym.core.numeric import Equations, Estimate, Named, Numeric, Passage, Values, exact
from rmtsym.core.transcendental import precision

MAX_UNROLLED_SIZE = 100_000  # nodes of the expression tree


class Recursion(Named):
    """The state numbered `index` after `count` rounds, called `symbol`.

    Each round takes the `step` in order: for each state, a triple of its primed symbol, its expression,
    and an equal expression for where the first is 0/0. The first two states are variances.
    """

    @classmethod
    def of(
        cls, symbol: sp.Symbol, index: int, count: int, start: Equations, step: Sequence[Sequence[sp.Expr]]
    ) -> "Recursion":
        tables = (sp.Tuple(*(sp.Tuple(*row) for row in rows)) for rows in (start, step))
        return cls(symbol, sp.Integer(index), sp.Integer(count), *tables)

    @property
    def symbol(self) -> sp.Symbol:
        return self.args[0]

    @property
    def count(self) -> int:
        return int(self.args[2])

    @property
    def start(self) -> Equations:
        return tuple(map(tuple, self.args[3]))

    @property
    def step(self) -> list[tuple[sp.Symbol, sp.Expr, sp.Expr]]:
        return list(map(tuple, self.args[4]))

    @property
    def form(self) -> str:  # type: ignore[override]
        return next((node.form for _, value, _ in self.step for node in value.atoms(Numeric)), "closed")

    @property
    def equations(self) -> Equations:
        return (*self.start, *(row[:2] for row in self.step))

    @property
    def operands(self) -> tuple[sp.Basic, ...]:
        return tuple(value for _, value in self.equations)

    @property
    def _rounds(self) -> str:
        return f"{self.count} round{'s' * (self.count != 1)}"

    @property
    def _result(self) -> str:
        return f"{printing.text(self.symbol)} = {printing.text(self.start[self.args[1]][0])}"

    @property
    def remark(self) -> str:
        return f"After {self._rounds}, {self._result}."

    def _is_part_of(self, other: "Recursion") -> bool:
        n = len(self.start)
        return (self.count, self.start, self.step) == (other.count, other.start[:n], other.step[:n])

    def passage(self, beside: Sequence[Named]) -> Passage:
        """Recursions whose states are the first states of another are told once, with it."""
        others = [x for x in beside if isinstance(x, Recursion)]
        whole = max((x for x in (*others, self) if self._is_part_of(x)), key=lambda x: len(x.start))
        targets = [x for x in others if x._is_part_of(whole)] or [self]
        names = " and ".join(printing.text(x.symbol) for x in targets)
        return (
            f"{names} {'are' if len(targets) > 1 else 'is'} given by a recursion.",
            "Start from",
            whole.start,
            f"In each round, replace {', '.join(printing.text(x) for x, _ in whole.start)} by",
            tuple(row[:2] for row in whole.step),
            f"After {self._rounds}, {' and '.join(x._result for x in targets)}.",
        )

    @property
    def free_symbols(self) -> set[sp.Symbol]:
        own = {row[0] for row in (*self.start, *self.step)}
        return set(self.args[3].free_symbols | self.args[4].free_symbols) - own

    def run(self, compute: Callable[[sp.Expr, sp.Expr, dict[sp.Symbol, Any], int], Any]) -> Any:
        """The target, given how to compute an expression from the values so far and its row in the step."""
        state = {x: compute(value, value, {}, k) for k, (x, value) in enumerate(self.start)}
        for _ in range(self.count):
            known = dict(state)
            for k, (x, value, equal) in enumerate(self.step):
                known[x] = compute(value, equal, known, k)
            state = dict(zip(state, (known[row[0]] for row in self.step), strict=True))
        return list(state.values())[self.args[1]]

    def estimate(self, values: Values, digits: int) -> Estimate:
        """The error is twice what comes of moving every value on the way by its own error."""
        from rmtsym.core.evaluate import precisely
        from rmtsym.core.lowering.run import number

        goal = 12 if digits <= 15 and self.form != "closed" else digits

        def run(shift: Any) -> Any:
            def compute(value: sp.Expr, equal: sp.Expr, known: dict[sp.Symbol, Any], k: int) -> sp.Rational:
                y = precisely(value, (*values, *known.items()), goal, 10.0 ** -min(3 * goal, 300), equal)
                # Variances grow and covariances shrink, so the state stays valid.
                return exact(y * (1 + (shift if k < 2 else -shift)))

            result = self.run(compute)
            return number(result)

        with precision(digits + 10):
            value = run(0)
            return Estimate(
                value,
                2 * abs(run(mp.mpf(10) ** (-goal - 1)) - value) + abs(value) * mp.mpf(10) ** (-goal - 1),
            )

    def _require_small(self) -> None:
        def size(value: sp.Expr, _: sp.Expr, known: dict[sp.Symbol, int], k: int) -> int:
            return min(sum(known.get(x, 1) for x in sp.preorder_traversal(value)), 2 * MAX_UNROLLED_SIZE)

        if self.run(size) > MAX_UNROLLED_SIZE:
            raise RmtsymError(
                f"written out, {self.count} rounds take over {MAX_UNROLLED_SIZE:,} nodes, "
                "which is the limit; use the recursion as it is, or fewer rounds"
            )

    def unrolled(self) -> Equations:
        """Every state of every round under a name of its own, ending with the target."""
        self._require_small()
        equations: list[tuple[sp.Expr, sp.Expr]] = []

        def name(value: sp.Expr, _: sp.Expr, known: dict[sp.Symbol, Any], k: int) -> sp.Symbol:
            state, number = self.start[k][0], len(equations) // len(self.start)
            equations.append(
                (sp.Symbol(f"{state.name}_{number}", **state.assumptions0), value.xreplace(known))
            )
            return equations[-1][0]

        needed, kept = {self.run(name)}, []
        for x, value in reversed(equations):
            if x in needed:
                kept.append((x, value))
                needed |= value.free_symbols
        return tuple(reversed(kept))

    def as_sympy(self) -> sp.Expr:
        self._require_small()
        return self.run(lambda value, _, known, k: value.xreplace(known))
