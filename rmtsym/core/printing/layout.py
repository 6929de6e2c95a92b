"""From a SymPy expression to the layout tree."""

from collections.abc import Iterable, Sequence
from types import MappingProxyType

import sympy as sp
from sympy.core.function import AppliedUndef

from rmtsym.core.contour import ContourIntegral, OverRoots, Residue
from rmtsym.core.mean import Mean
from rmtsym.core.notation import Applied, Written
from rmtsym.core.numeric import Named
from rmtsym.core.printing import arithmetic, conditions, names, respelling, tree
from rmtsym.core.printing.characters import SUBSCRIPT
from rmtsym.core.printing.functions import CONSTANTS, ELEMENTARY, FENCES, HEADS
from rmtsym.core.printing.matrices import MatrixLayout, is_form, is_ordered
from rmtsym.core.printing.tree import Atom, Call, Fence, Node, Operator, Row, call, joined
from rmtsym.core.special import Phi2

_RELATIONS = MappingProxyType(
    {
        "==": Operator(" = ", " = "),
        "!=": Operator(r" \ne ", " ≠ "),
        "<": Operator(" < ", " < "),
        "<=": Operator(r" \le ", " ≤ "),
        ">": Operator(" > ", " > "),
        ">=": Operator(r" \ge ", " ≥ "),
    }
)
_MEAN = Atom(r"\mathbb{E}", "E", "head")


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


def _number(figures: str) -> Atom:
    return Atom(figures, figures, "number")


def _phrase(words: str) -> Atom:
    return Atom(rf"\text{{{words}}}", words)


def _primed(head: Atom, order: int) -> Atom:
    if order > 3 or head.text.endswith("'"):
        return Atom(f"{{{head.tex}}}^{{({order})}}", f"{head.text}^({order})", head.kind)
    return Atom(head.tex + "'" * order, head.text + "'" * order, head.kind)


def _is_lone_case(expr: sp.Basic) -> bool:
    """Whether it is one value with its condition, which needs no brace."""
    return isinstance(expr, sp.Piecewise) and len(expr.args) == 1 and expr.args[0].cond is not sp.true


def law_is_understood(mean: Mean) -> bool:
    """Whether the mean is over one of the three laws that go without saying."""
    if any(m != 0 for m in mean.mean):
        return False
    entries = [entry.name if entry.is_Symbol else entry for row in mean.covariance for entry in row]
    standard = entries == [1] and mean.variables[0].name in ("xi", "ξ")
    return standard or entries in (["tau"], ["τ"], ["q1", "q12", "q12", "q2"])


class _Layout(MatrixLayout):
    """One method for each class of expression, found by that class's name as in SymPy's printers."""

    def __init__(self, spelling: dict[str, Atom]) -> None:
        self.spelling = spelling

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

    def nodes(self, exprs: Iterable[sp.Basic]) -> list[Node]:
        return [self.node(expr) for expr in exprs]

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

    def _Number(self, number: sp.Number) -> Node:
        if arithmetic.has_minus(number):
            return self.signed([number])
        if number.is_Float:
            mantissa, _, exponent = sp.sstr(number, full_prec=False).partition("e")
            figures = _number(mantissa.removesuffix(".0"))
            if not exponent:
                return figures
            return tree.product([figures, tree.Power(_number("10"), self.node(sp.Integer(exponent)))])
        if figures_ := arithmetic.decimal(number):
            if not figures_.startswith("0.000000"):
                return _number(figures_)
            digits = figures_[2:].lstrip("0")
            power = tree.Power(_number("10"), self.node(sp.Integer(len(digits) + 1 - len(figures_))))
            mantissa = _number(f"{digits[0]}.{digits[1:]}".rstrip("."))
            return tree.product([mantissa, power])
        top = _number(arithmetic.digits(number.p))
        return top if number.q == 1 else tree.Fraction(top, _number(arithmetic.digits(number.q)))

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
        return tree.Power(tree.as_base(self.node(expr.base)), self.node(expr.exp))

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

    def _DiracDelta(self, expr: sp.Expr) -> Node:
        x, order = (*expr.args, 0)[:2]
        return call(_primed(HEADS[sp.DiracDelta], int(order)), self.node(x))

    def _factorial(self, expr: sp.Expr) -> Node:
        n = self.node(expr.args[0])
        return Row((n if isinstance(n, Atom) else Fence(n), Atom("!", "!")), "tight")

    def _binomial(self, expr: sp.Expr) -> Node:
        return tree.Binomial(*self.nodes(expr.args))

    def _Order(self, expr: sp.Order) -> Node:
        arrows = [
            self.tends(x, point) for x, point in zip(expr.variables, expr.point, strict=True) if point != 0
        ]
        return call(HEADS[sp.Order], joined([self.node(expr.expr), *arrows], tree.SEMICOLON))

    def _ComplexRootOf(self, expr: sp.CRootOf) -> Node:
        return call(tree.word("CRootOf"), self.node(expr.expr), _number(str(expr.index)))

    def _Tuple(self, expr: sp.Tuple) -> Node:
        return Fence(joined(self.nodes(expr.args)))

    def _UnevaluatedExpr(self, expr: sp.Expr) -> Node:
        return self.node(expr.args[0])

    def _Relational(self, expr: sp.Rel) -> Node:
        return joined(map(self.side, expr.args), _RELATIONS[expr.rel_op])

    def side(self, expr: sp.Basic) -> Node:
        compound = expr.is_Relational or isinstance(expr, sp.And | sp.Or | sp.Not)
        return Fence(self.node(expr)) if compound else self.node(expr)

    def _And(self, expr: sp.And) -> Node:
        if not (pair := conditions.chain(expr)):
            return self.connected(expr, "and")
        first, second = (_RELATIONS[relation.rel_op.replace(">", "<")] for relation in pair)
        low, middle, high = self.nodes([pair[0].lts, pair[0].gts, pair[1].gts])
        return Row((low, first, middle, second, high))

    def _Or(self, expr: sp.Or) -> Node:
        return self.connected(expr, "or")

    def _Not(self, expr: sp.Not) -> Node:
        return Row((_phrase("not "), self.side(expr.args[0])))

    def connected(self, expr: sp.Basic, word: str) -> Node:
        parts = (self.node(part) if part.is_Relational else self.side(part) for part in expr.args)
        return joined(parts, Operator(rf" \text{{ {word} }} ", f" {word} "))

    def condition(self, condition: sp.Basic) -> Node:
        return self.node(conditions.oriented(condition))

    def indicator(self, condition: sp.Basic) -> Node:
        return Call(Atom(r"\mathbf{1}", "1", "number"), Fence(self.condition(condition), "{"))

    def _Heaviside(self, expr: sp.Heaviside) -> Node:
        return self.indicator(conditions.step_condition(expr))

    def _Piecewise(self, expr: sp.Piecewise) -> Node:
        if (condition := conditions.indicated(expr)) is not None:
            return self.indicator(condition)
        if expr.args[0].cond is sp.true:
            return self.node(expr.args[0].expr)
        whens = [
            _phrase("otherwise")
            if condition is sp.true
            else Row((Atom(r"\text{if }" if alone else r"\text{else if }", "if "), self.condition(condition)))
            for condition, alone in conditions.exclusive([branch.cond for branch in expr.args])
        ]
        values = [Fence(self.node(x)) if _is_lone_case(x) else self.node(x) for x, _ in expr.args]
        if _is_lone_case(expr):
            return Row((values[0], Operator(r"\quad ", " "), whens[0]))
        return tree.Cases(tuple(zip(values, whens, strict=True)))

    def _Mean(self, mean: Mean) -> Node:
        if mean.degree:
            return self.product(arithmetic.factors(mean))
        body = Fence(self.node(mean.body), "[")
        if law_is_understood(mean):
            return Call(_MEAN, body)
        if len(mean.variables) == 1:
            x, m, v = self.nodes([*mean.variables, *mean.mean, *mean.covariance[0]])
        else:
            x, m = self.nodes(mean.args[1:3])
            v = tree.Grid(tuple(tuple(self.nodes(row)) for row in mean.covariance))
        law = Row((x, Operator(r" \sim ", " ~ "), call(Atom(r"\mathcal{N}", "N", "head"), m, v)))
        return Call(tree.Limits(_MEAN, law), body)

    def _Derivative(self, expr: sp.Derivative, at: sp.Expr | None = None) -> Node:
        f, (x, order), *others = expr.args
        if isinstance(f, AppliedUndef) and f.args == (x,) and order.is_Integer and not others:
            return call(_primed(self.spelling[f.name], int(order)), self.node(x if at is None else at))
        d = Atom(r"\partial", "∂") if len(f.free_symbols) > 1 else Atom("d", "d")
        signs: list[Node] = []
        for x, order in expr.variable_count:
            top, bottom = d, tree.as_base(self.node(x))
            parts = [node if order == 1 else tree.Power(node, self.node(order)) for node in (top, bottom)]
            signs += [tree.Fraction(parts[0], Row((d, parts[1]), "tight")), tree.SPACE]
        node = Row((*signs, Fence(self.node(f), "[")), "prefix")
        return node if at is None else self.evaluated(node, [x], [at])

    def _Subs(self, expr: sp.Subs) -> Node:
        body, variables, point = expr.args
        if isinstance(body, sp.Derivative) and set(body.variables) == set(variables) and len(point) == 1:
            return self._Derivative(body, point[0])
        return self.evaluated(self.node(body), variables, point)

    def evaluated(self, body: Node, variables: Iterable[sp.Expr], point: Iterable[sp.Expr]) -> Node:
        where = (joined(self.nodes(pair), _RELATIONS["=="]) for pair in zip(variables, point, strict=True))
        return Row((Fence(body), tree.Limits(Atom(r"\big|", "|"), joined(where))), "tight")

    def _Integral(self, expr: sp.Integral) -> Node:
        sign, items = Atom(r"\int", "∫"), [tree.as_factor(self.node(expr.function))]
        for x, *ends in expr.limits:
            limits = self.nodes(ends) if len(ends) != 1 else [Row(()), self.node(ends[0])]
            items = [tree.Limits(sign, *limits) if ends else sign, Operator(" ", " "), *items]
            items += [tree.SPACE, Row((Atom("d", "d"), tree.as_base(self.node(x))), "tight")]
        return Row(tuple(items), "prefix")

    def _ContourIntegral(self, expr: ContourIntegral) -> Node:
        z, path = expr.variable, expr.contour
        below = self.circle(z, path, "==") if isinstance(path, sp.Tuple) else self.node(path)
        scale = tree.Fraction(tree.ONE, Row((Atom(r"2 \pi \mathrm{i}", "(2πi)"),), "tight"))
        sign, body = tree.Limits(Atom(r"\oint", "∮"), below), tree.as_factor(self.node(expr.body))
        dz = Row((Atom("d", "d"), tree.as_base(self.node(z))), "tight")
        return Row((scale, Atom(" ", " "), sign, Operator(" ", " "), body, tree.SPACE, dz), "prefix")

    def circle(self, z: sp.Symbol, circle: sp.Tuple, relation: str) -> Node:
        shifts = arithmetic.ordered_terms(sp.Add.make_args(circle[0]))
        offset = self.signed([z, *(-x for x in shifts if x != 0)])
        return joined([Fence(offset, "|"), self.node(circle[1])], _RELATIONS[relation])

    def _Residue(self, expr: Residue) -> Node:
        below = joined(self.nodes(expr.args[1:]), _RELATIONS["=="])
        sign = tree.Limits(Atom(r"\operatorname*{Res}", "Res"), below)
        return Row((sign, Operator(" ", " "), tree.as_term(self.node(expr.body))), "prefix")

    def _OverRoots(self, expr: OverRoots) -> Node:
        equation = joined([self.node(expr.polynomial), _number("0")], _RELATIONS["=="])
        inside = self.circle(expr.variable, expr.contour, "<")
        sign = tree.Limits(Atom(r"\sum", "∑"), joined([equation, inside]))
        return Row((sign, Operator(" ", " "), tree.as_term(self.node(expr.body))), "prefix")

    def _Sum(self, expr: sp.Sum) -> Node:
        sign = Atom(r"\sum", "∑") if isinstance(expr, sp.Sum) else Atom(r"\prod", "∏")
        node = tree.as_term(self.node(expr.function))
        for k, first, last in expr.limits:
            limits = tree.Limits(sign, joined(self.nodes([k, first]), _RELATIONS["=="]), self.node(last))
            node = Row((limits, Operator(" ", " "), node), "prefix")
        return node

    _Product = _Sum

    def _Limit(self, expr: sp.Limit) -> Node:
        body, x, point, direction = expr.args
        arrow = self.tends(x, point)
        if not point.is_infinite and str(direction) in ("+", "-"):
            side = Atom("+", "+") if str(direction) == "+" else tree.NEGATIVE
            arrow = Row((*arrow.items[:2], tree.Power(tree.as_base(arrow.items[2]), side)))
        limits = tree.Limits(Atom(r"\lim", "lim"), arrow)
        return Row((limits, Operator(" ", " "), tree.as_term(self.node(body))), "prefix")

    def tends(self, x: sp.Symbol, point: sp.Expr) -> Row:
        return Row((self.node(x), Operator(r" \to ", " → "), self.node(point)))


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
