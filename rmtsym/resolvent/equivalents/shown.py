"""A derivation in the names and the form that a paper would give it."""

from functools import cached_property
from itertools import groupby
from typing import Any

import sympy as sp

from rmtsym.core import printing
from rmtsym.core.algebra import Sum, length
from rmtsym.core.notation import Written
from rmtsym.core.numeric import Equations
from rmtsym.core.subterms import fresh, name_repeats
from rmtsym.resolvent.equivalents.system import System
from rmtsym.resolvent.equivalents.tidy import Tidy
from rmtsym.resolvent.equivalents.words import Matrix, Word
from rmtsym.resolvent.matrices import SymmetricMatrix

_LONG_COEFFICIENT = 9  # symbols, from which a scalar inside an inverse gets a name
_LONG_VALUE = 60
_SPARE = {"delta": ("xi", "eta"), "gamma": ("chi", "zeta")}  # where the user has taken the usual letter


class Shown:
    """Only what the value needs, with a name inlined wherever that is no longer."""

    def __init__(self, system: System, expr: sp.Basic) -> None:
        self.system, self.words, self.expr = system, system.words, expr
        self.value, self.named = dict(system.value), dict(system.named)
        self._taken = [sp.Symbol(x.name) for x in expr.atoms(sp.Symbol, sp.MatrixSymbol)]
        self._tidy = Tidy(self.words, self.words.traces.keys() | self.named.keys())
        self._inline()

    @property
    def scalar_value(self) -> Sum:
        return self.value.get((), Sum({}))

    def _inline(self) -> None:
        needed = self._needed()[0]
        for x in reversed([x for x in self.named if x in needed]):
            users = [y for y, value in self.named.items() if y in needed and x in value.symbols]
            is_plain = all(c.coefficients(x) is not None for c in self.value.values())
            if is_plain and not users and len(self.named[x]) < 20 and sum(map(len, self.value.values())) < 20:
                new = {word: self.words.put(c, {x: self.named[x]}) for word, c in self.value.items()}
                before = (*self.value.values(), self.named[x])
                if (
                    sum(length(self._tidy(c)) for c in new.values())
                    <= sum(length(self._tidy(c)) for c in before) + 3
                ):
                    self.value, needed = new, self._needed(new)[0]

    def _needed(self, value: Matrix | None = None) -> tuple[set[sp.Symbol], set[int]]:
        """The scalar symbols and the letters that the value rests on."""
        symbols: set[sp.Symbol] = set()
        letters: set[int] = set()
        definitions = self.named | self.system.equations | self.words.successors
        pending = [value or self.value]
        while pending:
            for word, c in pending.pop().items():
                for k in {k // 2 for k in word} - letters:
                    letters.add(k)
                    pending.append(self.words.letters[k].base or {})
                for x in c.symbols - symbols:
                    symbols.add(x)
                    pending.append({self.words.traces.get(x, ()): definitions.get(x, Sum({}))})
        return symbols, letters

    def _numbered(self, stem: str, count: int) -> list[sp.Symbol]:
        used = {x.name.partition("_")[0] for x in self._taken}
        stem = next((x for x in (stem, *_SPARE.get(stem, ())) if x not in used), stem)
        names = [stem] if count == 1 else [f"{stem}_{k + 1}" for k in range(count)]
        return [fresh(sp.Symbol(name, real=True), self._taken) for name in names]

    @cached_property
    def names(self) -> dict[sp.Symbol, sp.Symbol]:
        """Of the unknowns, then of the solved quantities."""
        needed = self._needed()[0]
        names: dict[sp.Symbol, sp.Symbol] = {}
        for stem, symbols in (("delta", self.system.equations), ("gamma", self.named)):
            own = [x for x in symbols if x in needed]
            names |= dict(zip(own, self._numbered(stem, len(own)), strict=True))
        return names

    @cached_property
    def letters(self) -> dict[int, sp.MatrixExpr]:
        """The inverse of one of the user's matrices is written as such, and any other has a name."""
        own = {k: self.words.letters[k] for k in sorted(self._needed()[1])}
        found = {k: x.symbol for k, x in own.items() if x.symbol is not None}
        inverses = [k for k, x in own.items() if x.base and (len(x.base) > 1 or len(max(x.base)) > 1)]
        for k, name in zip(inverses, self._numbered("Qbar", len(inverses)), strict=True):
            found[k] = (SymmetricMatrix if own[k].symmetric else sp.MatrixSymbol)(name.name, *own[k].shape)
        for k in own.keys() - found.keys():
            (j,) = next(iter(own[k].base or {}))
            found[k] = sp.Inverse(sp.Transpose(found[j // 2]) if j % 2 else found[j // 2])
        return found

    def word(self, word: Word) -> sp.MatrixExpr:
        factors = []
        for k, run in groupby(word):
            letter = sp.Transpose(self.letters[k // 2]) if k % 2 else self.letters[k // 2]
            count = len(list(run))
            factors.append(letter if count == 1 else sp.MatPow(letter, count))
        return factors[0] if len(factors) == 1 else sp.MatMul(*factors)

    @cached_property
    def traces(self) -> dict[sp.Symbol, tuple[sp.Symbol, sp.Trace]]:
        """Each trace as it is printed, and as SymPy has it. One of size 1 is printed as a bilinear form."""
        found = {}
        for x in sorted(self._needed()[0] & self.words.traces.keys(), key=str):
            word = self.word(self.words.traces[x])
            tex, text = printing.latex(word), printing.text(word)
            is_form = word.rows == 1
            printed = (tex, text) if is_form else (rf"\operatorname{{Tr}}[{tex}]", f"Tr[{text}]")
            found[x] = Written(f"z{x.name}", *printed, compound=is_form), sp.Trace(word)
        return found

    def scalar(self, x: Sum) -> sp.Expr:
        return _renamed(self._tidy(x), self.names | {x: pair[0] for x, pair in self.traces.items()})

    def matrix(self, matrix: Matrix, shape: tuple[sp.Expr, ...], names: Any = None) -> sp.MatrixExpr:
        terms = []
        for word, c in sorted(matrix.items(), key=lambda pair: (not pair[0], pair[0])):
            scalar, product = self.scalar(c), self.word(word) if word else sp.Identity(shape[0])
            if names is not None and length(scalar) > _LONG_COEFFICIENT:
                scalar = names.setdefault(scalar, self._numbered(f"kappa_{len(names) + 1}", 1)[0])
            terms.append(
                product
                if scalar == 1
                else sp.MatMul(scalar, *(product.args if product.is_MatMul else [product]))
            )
        return sp.MatAdd(*terms) if len(terms) > 1 else terms[0] if terms else sp.ZeroMatrix(*shape)

    @cached_property
    def parts(self) -> tuple[sp.Basic, Equations, Equations]:
        """The value; the definitions, each using only those before it and the unknowns; and the equations."""
        coefficients: dict[sp.Expr, sp.Symbol] = {}
        inverses = [
            (letter, sp.Inverse(self.matrix(base, letter.shape, coefficients)))
            for k, letter in sorted(self.letters.items())
            if (base := self.words.letters[k].base) and isinstance(letter, sp.MatrixSymbol)
        ]
        solved = [(self.names[x], self.scalar(value)) for x, value in self.named.items() if x in self.names]
        equations = tuple(
            (self.names[x], self.scalar(rhs)) for x, rhs in self.system.equations.items() if x in self.names
        )
        repeats: Equations = ()
        if self.expr.is_Matrix and self.expr.shape != (1, 1):
            body = self.matrix(self.value, self.expr.shape)
        elif length(body := self.scalar(self.scalar_value)) > _LONG_VALUE:
            body, repeats = self._with_repeats_named(body)
        return (
            body,
            (*((x, value) for value, x in coefficients.items()), *inverses, *solved, *repeats),
            equations,
        )

    def _with_repeats_named(self, value: sp.Expr) -> tuple[sp.Expr, Equations]:
        """Beside matrices, a capital would be read as one, and with a prime as its transpose."""
        value, repeats = name_repeats(value, self._taken)
        if self.letters:
            names = dict(zip((x for x, _ in repeats), self._numbered("rho", len(repeats)), strict=True))
            return _renamed(value, names), tuple((names[x], _renamed(y, names)) for x, y in repeats)
        return value, repeats

    def in_sympy(self, x: sp.Basic) -> sp.Basic:
        """With the definitions put in, and SymPy's own traces."""
        traces = dict(self.traces.values())
        for _ in range(len(self.parts[1]) + 1):
            new = x.xreplace(traces).xreplace(dict(self.parts[1]))
            if new == x:
                break
            x = new
        return x.xreplace(traces)


def _renamed(x: sp.Expr, names: dict[sp.Symbol, sp.Symbol]) -> sp.Expr:
    """Without multiplying a number into a bracket, as xreplace would."""
    if x in names or not x.args:
        return names.get(x, x)
    args = [_renamed(y, names) for y in x.args]
    return (
        sp.Mul(*args, evaluate=False)
        if x.is_Mul and len(args) == 2 and args[0].is_Rational and args[1].is_Add
        else x.func(*args)
    )
