"""From a SymPy expression to the layout tree."""

from collections.abc import Iterable, Sequence

import sympy as sp
from sympy.core.function import AppliedUndef

from rmtsym.core.notation import Applied, Labelled, Related, Written
from rmtsym.core.numeric import Named
from rmtsym.core.printing import arithmetic, names, respelling, tree
from rmtsym.core.printing.analysis import AnalysisLayout
from rmtsym.core.printing.characters import SUBSCRIPT
from rmtsym.core.printing.conditions import ConditionLayout
from rmtsym.core.printing.functions import CONSTANTS, ELEMENTARY, FENCES, HEADS
from rmtsym.core.printing.matrices import MatrixLayout, is_form, is_ordered
from rmtsym.core.printing.prose import in_math
from rmtsym.core.printing.tree import Atom, Call, Fence, Node, Row, call, joined
from rmtsym.core.special import Phi2


def lay_out(*exprs: sp.Basic, notated: bool = False) -> list[Node]:
    """Lay out expressions that are read together, so that no two of their names look alike.

    Those that go on the page are `notated`: they follow the user's notation, if there is one.
    """
    exprs = tuple(sp.sympify(expr, strict=True) for expr in exprs)
    symbols, functions, taken = set(), set(), set()
    stack = list(exprs)
    while stack:
        expr = stack.pop()
        stack += [expr.symbol] if isinstance(expr, Named) else expr.args
        if isinstance(expr, sp.Symbol | sp.MatrixSymbol) and not isinstance(expr, Written):
            symbols.add(expr.name)
        elif isinstance(expr, AppliedUndef):
            functions.add(expr.name)
        elif type(expr) in HEADS:
            taken.add(HEADS[type(expr)])
        elif isinstance(expr, sp.exp) or expr in CONSTANTS:
            taken.add(CONSTANTS.get(expr, CONSTANTS[sp.E]))
    kind = _NotatedLayout if notated and respelling.is_active() else _Layout
    layout = kind(names.spell(symbols | functions, taken, frozenset(functions)))
    return [layout.node(expr) for expr in exprs]


class _Layout(MatrixLayout, ConditionLayout, AnalysisLayout):
    """Names, numbers and arithmetic. A method is found by the name of the class, as in SymPy's printers."""

    def node(self, expr: sp.Basic) -> Node:
        if not expr.args and expr in CONSTANTS:
            return CONSTANTS[expr]
        if isinstance(expr, AppliedUndef):
            return call(self.spelling[expr.name], *self.nodes(expr.args))
        for cls in type(expr).__mro__:
            if method := getattr(self, f"_{cls.__name__}", None):
                node: Node = method(expr)
                return node
        return self.unknown(expr)

    def unknown(self, expr: sp.Basic) -> Node:
        """SymPy's own printing where it is fit for pdflatex, and otherwise the class and its arguments."""
        symbols = {x: self.spelling.get(x.name, names.styled(x.name)).tex for x in expr.atoms(sp.Symbol)}
        try:
            tex, text = sp.latex(expr, symbol_names=symbols), str(expr)
        except (TypeError, ValueError, AttributeError, NotImplementedError):
            return self._Application(expr)
        if not tex.isascii():
            return self._Application(expr)
        atom = Atom(" ".join(tex.split()), " ".join(text.split()), "word")
        return Row((atom,), "loose" if expr.args else "tight")

    def _Named(self, x: Named) -> Node:
        return self.node(x.symbol)

    def _Symbol(self, x: sp.Symbol) -> Node:
        return self.spelling.get(x.name) or names.styled(x.name)

    def _Written(self, x: Written) -> Node:
        if not x.compound:
            return Atom(x.tex, x.text, "letter")
        return Row((Atom(x.tex, x.text, "word"),), "tight" if x.text.endswith("²") else "prefix")

    def _Applied(self, x: Applied) -> Node:
        head, *arguments = x.shown
        return Call(Atom(head.tex, head.text, "head"), Fence(joined(self.nodes(arguments)), x.bracket))

    def _Related(self, x: Related) -> Node:
        sign, value = x.args
        return tree.Related((Atom(f"{{}}{sign.tex} ", f"{sign.text} "), self.node(value)))

    def _Labelled(self, x: Labelled) -> Node:
        label, name = x.args
        return Row((Atom(in_math(f"{label.name}: "), f"{label.name}: "), self.node(name)))

    def _Number(self, number: sp.Number) -> Node:
        if arithmetic.has_minus(number):
            return self.signed([number])
        if number.is_Float:
            mantissa, _, exponent = sp.sstr(number, full_prec=False).partition("e")
            figures = tree.number(mantissa.removesuffix(".0"))
            if not exponent:
                return figures
            return tree.product([figures, tree.Power(tree.number("10"), self.node(sp.Integer(exponent)))])
        if figures_ := arithmetic.decimal(number):
            if not figures_.startswith("0.000000"):
                return tree.decimal(figures_)
            digits = figures_[2:].lstrip("0")
            power = tree.Power(tree.number("10"), self.node(sp.Integer(len(digits) + 1 - len(figures_))))
            mantissa = tree.decimal(f"{digits[0]}.{digits[1:]}".rstrip("."))
            return tree.product([mantissa, power])
        top = tree.number(arithmetic.digits(number.p))
        return top if number.q == 1 else tree.Fraction(top, tree.number(arithmetic.digits(number.q)))

    def _Add(self, expr: sp.Add) -> Node:
        return self.signed(arithmetic.ordered_terms(expr.args))

    def _Mul(self, expr: sp.Mul) -> Node:
        return self.signed([expr]) if arithmetic.has_minus(expr) else self.product(arithmetic.factors(expr))

    def signed(self, terms: Sequence[sp.Expr]) -> Node:
        items: list[Node] = []
        for term in terms:
            if arithmetic.has_minus(term):
                items.append(tree.MINUS if items else tree.NEGATIVE)
            elif items:
                items.append(tree.PLUS)
            items.append(tree.as_term(self.product(arithmetic.unsigned(term))))
        return Row(tuple(items))

    def product(self, above: Iterable[sp.Expr], below: Iterable[sp.Expr] = ()) -> Node:
        above = list(above)
        if any(is_ordered(f) or is_form(f) for f in above):
            return self.ordered_product(above, below)
        parts = arithmetic.quotient(above, below)
        top, bottom, after = ([*map(self.factor, side)] for side in (parts.top, parts.bottom, parts.after))
        if not bottom:
            return tree.product(top + after)
        return tree.product(after, front=tree.Fraction(tree.product(top), tree.product(bottom)))

    def factor(self, factor: sp.Expr | arithmetic.Radical) -> Node:
        if isinstance(factor, arithmetic.Radical):
            top = (f for radicand in factor.top for f in arithmetic.factors(radicand))
            return tree.Root(self.product(top, factor.bottom))
        return self.node(factor)

    def _Pow(self, expr: sp.Pow) -> Node:
        if expr.exp.is_Rational and expr.exp.p < 0:
            return self.product([expr])
        if expr.exp is sp.S.Half:
            return tree.Root(self.node(expr.base))
        if expr.base is sp.E:
            return tree.Exponential(self.node(expr.exp))
        base = self.node(expr.base)
        if isinstance(base, Call) and type(expr.base).__name__.endswith("Trace"):
            base = Fence(base)  # Papers also write Tr[A]^2 for the trace of the square.
        return tree.Power(tree.as_base(base), self.node(expr.exp))

    def _exp(self, expr: sp.exp) -> Node:
        return tree.Exponential(self.node(expr.exp))

    def _Application(self, expr: sp.Basic) -> Node:
        function, arguments = type(expr), self.nodes(expr.args)
        if function in FENCES:
            return Fence(arguments[0], FENCES[function])
        if function is Phi2:
            return call(HEADS[Phi2], joined([joined(arguments[:2]), arguments[2]], tree.SEMICOLON))
        name = function.__name__
        head = HEADS.get(function) or HEADS.get(function.__base__)
        head = head or (tree.word(name) if name.isascii() and name.isalnum() else names.styled(name))
        return Call(head, Fence(joined(arguments)), function in ELEMENTARY)

    def _MinMaxBase(self, expr: sp.Expr) -> Node:
        arguments = sorted(expr.args, key=lambda x: (bool(x.is_number), not x.is_Symbol))
        return call(HEADS[type(expr)], *self.nodes(arguments))

    def _hermite_prob(self, expr: sp.Expr) -> Node:
        k, x = expr.args
        if k.is_Integer:
            return call(
                Atom(rf"\mathrm{{He}}_{{{k}}}", "He" + str(k).translate(SUBSCRIPT), "word"), self.node(x)
            )
        return call(tree.Limits(Atom(r"\mathrm{He}", "He"), self.node(k)), self.node(x))

    def _factorial(self, expr: sp.Expr) -> Node:
        n = self.node(expr.args[0])
        return Row((n if isinstance(n, Atom) else Fence(n), Atom("!", "!")), "tight")

    def _binomial(self, expr: sp.Expr) -> Node:
        return tree.Binomial(*self.nodes(expr.args))

    def _ComplexRootOf(self, expr: sp.CRootOf) -> Node:
        return call(tree.word("CRootOf"), self.node(expr.expr), tree.number(str(expr.index)))

    def _Tuple(self, expr: sp.Tuple) -> Node:
        return Fence(joined(self.nodes(expr.args)))

    def _UnevaluatedExpr(self, expr: sp.Expr) -> Node:
        return self.node(expr.args[0])


class _NotatedLayout(_Layout):
    def node(self, expr: sp.Basic) -> Node:
        if expr is sp.E or isinstance(expr, sp.exp) or (isinstance(expr, sp.Pow) and expr.base is sp.E):
            respelling.reserve("e")
        if expr is sp.E:
            return respelling.fixed(CONSTANTS[expr])
        # Of a symbol with a spelling of its own, only a name such as "eigenvalue" is one that users know.
        known = not isinstance(expr, Written) or (expr.name.isalpha() and len(expr.name) > 1)
        named = isinstance(expr, sp.Symbol | sp.MatrixSymbol) and known
        return respelling.respelled(super().node(expr), expr.name if named else None)
