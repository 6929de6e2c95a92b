"""The value of a syntax tree that holds definitions, and the conditions and conventions that it needs."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

import sympy as sp

from rmtsym.checking.reading import conventions, derivatives, factorials, integrals, means, objects
from rmtsym.checking.reading.context import Context, Definition
from rmtsym.checking.reading.grammar import folded, read_tree
from rmtsym.checking.reading.tokens import PaperScanner
from rmtsym.core import printing
from rmtsym.core.errors import RmtsymError
from rmtsym.core.parsing import calls, limits, symbol
from rmtsym.core.parsing.infix import prefixed
from rmtsym.core.parsing.meaning import Builder
from rmtsym.core.parsing.tree import Node, Statement, refusal
from rmtsym.core.subterms import fresh
from rmtsym.laws import catalogue
from rmtsym.laws.contours.computed import UNIT
from rmtsym.laws.law import Law

MAX_BINDINGS = 5_000  # terms of sums and uses of definitions, in one expression
Normal = tuple[sp.Expr, sp.Expr]  # the mean and the variance
STANDARD: Normal = (sp.S.Zero, sp.S.One)


class Reader(Builder):
    """Reads one side of a claim."""

    def __init__(self, context: Context) -> None:
        super().__init__(Statement("", Node("group", 0), None))
        self.context = context
        self.symbols = dict(context.symbols)
        self.bound: dict[str, sp.Expr] = {}  # what stands for a name here, by its folded spelling
        self.random: dict[sp.Symbol, Normal | Law | means.Pair] = {}
        self.dummies: set[sp.Symbol] = set()  # the variables of the integrals that are open
        self.local: set[sp.Symbol] = set()  # those to which a mean that is open gives a law
        self.averaged: set[sp.Symbol] = set()
        self.mentioned: set[sp.Symbol] = set()  # the parameters, also those that cancel
        self.unlimited: set[str] = set()  # the variables of integrals that could be antiderivatives
        self.open_definitions: list[str] = []
        self.used: list[Definition] = []
        self.needs: means.Needs = []
        self.notes: list[str] = []
        self.has_operator = False
        self.bindings = 0
        for text in context.random:
            self.read(text)

    def read(self, source: Any) -> Any:
        """The value of text or of an object. A condition stays one."""
        if not isinstance(source, str):
            return objects.adopt(source, self)
        defined = {k: x for k, x in self.context.definitions.items() if not x.kind and k not in self.bound}
        names = {*self.context.definitions, *self.context.renaming, *self.context.symbols}
        scanner = partial(PaperScanner, letters=self.context.letters, names=names)
        outer, source = (self.text, self.names), prefixed(source)
        with limits.refusing():
            tree = read_tree(source, [k for k, x in defined.items() if x.parameters], defined, scanner)
            self.text, self.names = source, frozenset(tree.names())
            value = self.build(tree)
        self.text, self.names = outer
        return value

    @contextmanager
    def binding(self, values: Mapping[str, sp.Expr]) -> Iterator[None]:
        self.bindings += 1
        if self.bindings > MAX_BINDINGS:
            raise limits.too_large()
        outer = self.bound, self.random, self.dummies, self.local
        self.bound = self.bound | {folded(name): value for name, value in values.items()}
        self.random, self.dummies, self.local = dict(self.random), set(self.dummies), set(self.local)
        yield
        self.bound, self.random, self.dummies, self.local = outer

    def variable(self, name: str) -> sp.Symbol:
        """A symbol for a bound variable, which captures none that is passed in."""
        taken = {x for key, y in self.bound.items() for x in y.free_symbols if key != folded(name) or x != y}
        return fresh(sp.Symbol(name, real=True), taken)

    def release(self, *variables: sp.Symbol) -> None:
        """A condition on a bound variable cannot be passed on; a single point does not matter."""
        for need in [x for x in self.needs if x.relation.free_symbols & set(variables)]:
            if not isinstance(need.relation, sp.Ne):
                raise RmtsymError(f"The inner integral needs {need}, which may fail in the outer one.")
            self.needs.remove(need)

    def named(self, name: str) -> sp.Expr:
        key = folded(name)
        if key in self.bound:
            return self.bound[key]
        stem, *labels = name.split("_")
        if any(label in self.bound for label in labels):
            indices = [self.bound.get(label, label) for label in labels]
            if all(isinstance(k, str | sp.Integer) for k in indices):
                return self.named("_".join([stem, *map(str, indices)]))
            if any(getattr(k, "is_integer", False) for k in indices):
                raise RmtsymError(f"{name} depends on the index in a way that is not given.")
        if (found := self.context.definitions.get(key)) and not found.kind:
            return self.expanded(found, {})
        if name == "i" and key not in self.symbols:
            self.notes.append("i is the imaginary unit")
            return UNIT
        self.mentioned.add(self.symbols.setdefault(key, symbol(name)))
        return self.symbols[key]

    def name(self, node: Node) -> sp.Basic:
        is_own = folded(node.text) in (*self.bound, *self.context.definitions)
        return self.named(node.text) if is_own or (found := super().name(node)).is_Symbol else found

    def expanded(self, found: Definition, arguments: Mapping[str, sp.Expr]) -> sp.Expr:
        if found.name in self.open_definitions:
            raise RmtsymError(f"{found.name} is defined in terms of itself. Give it explicitly.")
        if len(self.open_definitions) > limits.MAX_DEPTH:
            raise limits.too_large()
        self.used.append(found)
        self.open_definitions.append(found.name)
        with self.binding(arguments):
            value = limits.checked(self.read(found.value))
        self.open_definitions.pop()
        return value

    def applied(self, node: Node) -> sp.Expr:
        order, arguments = int(node.args[0].text), [self.value(x) for x in node.args[1:]]
        found = self.context.definitions.get(folded(node.text))
        if found and not found.parameters:
            if not (value := self.expanded(found, {})).free_symbols <= set(arguments):
                raise RmtsymError(
                    f"{node.text}(...) could be a function or a product. Define it with its argument."
                )
            return value
        if len(arguments) != (len(found.parameters) if found else 1) or (order and arguments[1:]):
            raise RmtsymError(f"{node.text} has {len(arguments)} arguments here. Match its definition.")
        if found and not order:
            return self.expanded(found, dict(zip(found.parameters, arguments, strict=True)))
        x, start = sp.Dummy("s", real=True), len(self.needs)
        f = self.expanded(found, {found.parameters[0]: x}) if found else calls.call(node.text, [x], {})
        value = derivatives.primed(f, x, order, arguments[0], self.needs)
        self.needs[start:] = means.substituted(self.needs[start:], {x: arguments[0]})
        return value

    def call(self, node: Node) -> sp.Basic:
        if node.text == "binomial" and len(node.args) == 2:
            return factorials.binomial(*map(self.value, node.args))
        if node.text == "!!":
            return factorials.double_factorial(self.value(node.args[0]))
        if node.text in ("Re", "Im") and len(node.args) == 1:
            return means.real_and_imaginary(self.value(node.args[0]))[node.text == "Im"]
        if node.text == "phi":
            self.notes.append("φ is the standard normal density")
        value = super().call(node)
        if isinstance(value, sp.Abs) and value.has(UNIT):
            return sp.sqrt(sp.Add(*(x**2 for x in means.real_and_imaginary(value.args[0]))))
        return value

    def law(self, node: Node) -> Any:
        if node.text in ("N", "Normal") and len(node.args) == 2:
            return tuple(map(self.value, node.args))
        label = node.text.rpartition("_")[2].lower()
        if label == "phi":
            return STANDARD
        law = self.context.law
        if label in ("mp", "sc") and not node.args:
            named = catalogue.marchenko_pastur() if label == "mp" else catalogue.semicircle()
            law = law if law and type(law.model) is type(named.model) else named
        if law is None or node.args:
            raise RmtsymError(
                f"The law {node.text} is not known. Give it with law, or write N(0, 1), mu_MP or mu_sc."
            )
        self.notes.append(f"{printing.text(sp.Symbol(node.text))} is {law.model.describe()}")
        return objects.own_law(law, self)

    def declaration(self, node: Node) -> Any:
        law, *partners = node.args
        if not partners:
            return self.law(law)
        names = [symbol(x.text) for x in partners[0].args]
        mean, C = (
            [[self.value(x) for x in _entries(part)] for part in law.args] if len(law.args) == 2 else ([], [])
        )
        if (
            law.text != "N"
            or len(names) != 2
            or len(C) != 4
            or C[1] != C[2]
            or (mean != [0] and len(mean) != 2)
        ):
            raise RmtsymError(
                "Declare a pair with its symmetric covariance: (u, v) ~ N(0, [[a, b], [b, d]])."
            )
        return means.Pair((names[0], names[1]), (mean[0], mean[-1]), (C[0], C[3], C[1]))

    def declarations(self, node: Node) -> sp.Basic:
        for one in node.args:
            if one.args:
                self.random[symbol(one.text)] = self.declaration(one)
        return sp.true

    def average(self, node: Node) -> sp.Expr:
        declared, *operands = node.args
        own = {x.text: self.variable(x.text) for x in declared.args}
        laws = {own[x.text]: self.declaration(x) for x in declared.args if x.args}
        before, known = set(self.mentioned), (*self.context.definitions, *self.bound)
        written = {symbol(name) for x in operands for name in x.names() if folded(name) not in known}
        # What was passed to a definition, or belongs to an integral outside, is not random here.
        fixed = self.dummies.union(*(x.free_symbols for x in self.bound.values() if self.open_definitions))
        with self.binding(own):
            self.random |= laws
            self.local |= set(laws)
            f, g = ([self.value(x) for x in operands] * 2)[:2]
            found = set(own.values()) or (f.free_symbols | g.free_symbols | written) - fixed
            self.require_laws(found, node)
            variables = self.random_in(found, is_listed=bool(own))
        self.has_operator = True
        if not own:
            self.averaged |= set(variables)
        self.mentioned = before | (self.mentioned - set(variables))
        if node.text in ("𝔼", "ℙ"):
            return self.mean(f, variables)
        if node.text == "Cov" and g.has(UNIT):
            raise RmtsymError("A complex covariance may conjugate or not. Write it out with means.")
        g = g.xreplace({UNIT: -UNIT})  # The variance of a complex variable is that of both its parts.
        return self.mean(f * g, variables) - self.mean(f, variables) * self.mean(g, variables)

    def require_laws(self, symbols: set[sp.Symbol], node: Node) -> None:
        """Refuse a name whose law is unknown, or depends on another that is random."""
        drawn, is_listed = self.context.drawn, bool(node.args[0].args)
        for x in sorted(symbols - self.local, key=str):
            if (found := conventions.latest(x.name, drawn)) is None:
                continue
            law = self.random.get(x)
            given = sp.Tuple(*law).free_symbols if type(law) is tuple and not is_listed else set()
            is_mixed = any(conventions.latest(y.name, drawn) for y in given)
            if is_mixed or not found.settles(x.name, has_law=law is not None):
                name = printing.text(x)
                message = f"the law of {name} is not known after {found.source}; declare it with a directive."
                if is_mixed and found.is_read:
                    message = f"{found.source} depends on another random variable; write a mean for each."
                raise conventions.UnknownLaw(str(refusal(message, self.text, node.at)))
            self.notes.append(found.source)

    def random_in(self, symbols: set[sp.Symbol], is_listed: bool) -> dict[sp.Symbol, Any]:
        """The variables that a mean is over, with their laws."""
        declared = {x: law for x, law in self.random.items() if x in symbols}
        others = symbols - set(declared) - set(() if is_listed else self.context.symbols.values())
        if declared and not is_listed:
            others = {x for x in others if x.name == "xi"}
        if declared and not others:
            return declared
        has_pair = "q1" in (*self.symbols, *map(folded, self.names))
        family, variables = conventions.family(others, has_pair, self.context.law is not None, is_listed)
        if family == "law":
            return declared | dict.fromkeys(variables, self.law(Node("law", 0, "mu")))
        self.notes.append(conventions.described(family, variables))
        if family == "pair":
            return declared | dict.fromkeys(variables, means.KERNEL_PAIR)
        return declared | dict.fromkeys(
            variables, (sp.S.Zero, self.named("tau")) if family == "t" else STANDARD
        )

    def mean(self, body: sp.Expr, variables: Mapping[sp.Symbol, Any]) -> sp.Expr:
        for x, law in reversed(list(variables.items())):
            if isinstance(law, Law):
                body = means.law_mean(body, x, law, self.needs)
            elif not isinstance(law, means.Pair):
                body = means.gaussian_mean(body, x, law[0], law[1], self.needs)
        for pair in {law for law in variables.values() if isinstance(law, means.Pair)}:
            body = pair.average(body, self.needs)
        self.release(*variables)
        return body

    def differential(self, node: Node) -> sp.Expr:
        return sp.Symbol(f"d {node.text}", positive=True)

    def limit(self, node: Node) -> sp.Expr:
        node = node.ungrouped()
        if node.kind == "negative":
            return -self.limit(node.args[0])
        return sp.oo if node.text in ("inf", "oo", "Infinity") else self.value(node)

    def integral(self, node: Node) -> sp.Expr:
        ends, *terms = node.args
        measure, *extra = _differentials(terms[-1])
        x, dx = self.variable(measure.text), self.differential(measure)
        x = sp.Symbol(x.name) if node.text == "∮" else x
        with self.binding({measure.text: x}):
            self.dummies.add(x)
            *first, last = map(self.value, terms)
            if extra or ((last / dx).has(dx) and last != 0):
                raise RmtsymError("The differential must be one factor of the integrand. Move it to the end.")
            body = sp.Add(*first, last / dx)
            circle = self.circle(ends, x) if node.text == "∮" and not measure.args else None
        self.has_operator = True
        value = (
            integrals.round_circle(body, x, *circle, self.needs)
            if circle
            else self.on_line(body, x, ends, measure)
        )
        self.release(x)
        return value

    def on_line(self, body: sp.Expr, x: sp.Symbol, ends: Node, measure: Node) -> sp.Expr:
        if len(ends.args) == 1 and ends.args[0].text != "R":
            raise RmtsymError("The range of this integral is not read. Give both its limits.")
        a, b = map(self.limit, ends.args) if len(ends.args) == 2 else (-sp.oo, sp.oo)
        law = self.law(measure.args[0]) if measure.args else None
        if isinstance(law, Law):
            is_whole = b is sp.oo and (a is -sp.oo or (a == 0 and law.model.is_positive_law))
            if not is_whole and law.atoms():
                raise RmtsymError("It is unclear whether these limits take in the atoms. Use an indicator.")
            return means.law_mean(body if is_whole else _between(body, x, a, b), x, law, self.needs)
        if not ends.args and law is None:
            self.notes.append("an integral without limits is over the whole line")
            self.unlimited.add(x.name)
        weight = 1 if law is None else calls.call("phi", [x], {})
        return integrals.definite(body * weight, x, a, b, self.needs)

    def circle(self, ends: Node, z: sp.Symbol) -> tuple[sp.Expr, sp.Expr]:
        if len(ends.args) == 1 and ends.args[0].text == "==":
            distance, radius = ends.args[0].args
            if distance.text == "abs" and not (centre := z - self.value(distance.args[0])).has(z):
                return centre, self.value(radius)
        raise RmtsymError(r"The contour must be a circle. Write it as in \oint_{|z - a| = r}.")

    def derivative(self, node: Node) -> sp.Expr:
        """With a stand-in for each variable, which may itself have a value here."""
        body, *variables = node.args
        outer = {x.text: self.named(x.text) for x in variables}
        inner = {name: x if x.is_Symbol else sp.Dummy(real=True) for name, x in outer.items()}
        start, self.has_operator = len(self.needs), True
        with self.binding(inner):
            value = self.value(body)
        for name in inner.keys() - set(body.names()):
            if not value.has(inner[name]) and value.free_symbols:
                raise RmtsymError(f"It is not given how this depends on {name}. Define it as a function.")
        for x in variables:
            value = derivatives.slope(value, inner[x.text], self.needs)
        back = {inner[name]: x for name, x in outer.items()}
        self.needs[start:] = means.substituted(self.needs[start:], back)
        return value.xreplace(back)

    def series(self, node: Node) -> sp.Expr:
        index, first, last, body = node.args

        def term(k: sp.Expr) -> sp.Expr:
            with self.binding({index.text: k}):
                return self.value(body)

        self.has_operator = True
        k = sp.Dummy(index.text, integer=True)
        return limits.checked(
            derivatives.series(term, k, self.limit(first), self.limit(last), node.text == "∑")
        )


def _entries(node: Node) -> list[Node]:
    node = node.ungrouped()
    return [x for arg in node.args for x in _entries(arg)] if node.kind == "group" else [node]


def _between(body: sp.Expr, x: sp.Symbol, a: sp.Expr, b: sp.Expr) -> sp.Expr:
    """An integrand for the whole line. With the limits the wrong way round, it changes sign."""
    cases = [
        (sign * body, (x > lo) & (x < hi))
        for sign, lo, hi in ((1, a, b), (-1, b, a))
        if (lo < hi) is not sp.false
    ]
    return sp.Piecewise(*cases, (0, True))


def _differentials(node: Node) -> list[Node]:
    if node.kind in ("differential", "integral"):
        return [node] if node.kind == "differential" else []
    return [x for arg in node.args for x in _differentials(arg)]
