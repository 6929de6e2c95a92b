"""From a definition written in Gaussian means to a Formula."""

from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import sympy as sp

from rmtsym.core import parameters, printing
from rmtsym.core.algebra import HALF, Reader, express, length
from rmtsym.core.algebra.pieces import Case, NoRule
from rmtsym.core.errors import RmtsymError
from rmtsym.core.formula import Formula, formula
from rmtsym.core.mean import Mean
from rmtsym.core.numeric import Equations
from rmtsym.core.parsing import read_function, read_number, unified
from rmtsym.core.steps import Condition, Step, conditions_of, strongest
from rmtsym.core.subterms import fresh, name_repeats
from rmtsym.core.verification.definition import Definition
from rmtsym.gaussian.cases import Branch, branches, piecewise
from rmtsym.gaussian.means import gaussian_mean

LONG = 36  # A formula of more symbols than this gets named subterms.


def _nodes(definition: sp.Expr) -> list[Mean]:
    if isinstance(definition, Mean):
        return [definition]
    found = (node for arg in definition.args for node in _nodes(arg))
    return sorted(dict.fromkeys(found), key=lambda node: (length(node.body), node.degree))


@lru_cache(maxsize=512)
def _tidy(node: Mean, case: Case) -> sp.Expr:
    value = gaussian_mean(node, case).value
    return node if node in value.atoms else express(value)


def _evaluate(definition: sp.Expr, case: Case) -> tuple[sp.Expr, tuple[Condition, ...]]:
    """The definition with its means put in, and its outer factors multiplied in if that is shorter."""
    results = [gaussian_mean(node, case) for node in _nodes(definition)]
    forms = [definition.xreplace({result.node: _tidy(result.node, case) for result in results})]
    if forms[0].has(sp.zoo, sp.nan):
        raise ZeroDivisionError
    if definition.is_Add and sum(len(result.value) for result in results) < LONG:
        forms.insert(0, express(Reader({r.node: r.value for r in results})(definition).normal()))
    if definition.is_Mul and len(results) == 1 and len(value := results[0].value) > 1:
        scale = definition / results[0].node ** 2
        if not scale.has(Mean) and scale.is_positive:
            forms.append(express((Reader()(scale).power(HALF) * value).normal()) ** 2)
    return min(forms, key=length), tuple(x for result in results for x in result.conditions)


@lru_cache(maxsize=512)
def _branches(definition: sp.Expr) -> list[Branch]:
    try:
        return branches(partial(_evaluate, definition))
    except NoRule:
        return []
    except ZeroDivisionError:
        raise RmtsymError(f"{printing.text(definition)} divides by 0; check the function") from None


def _closed(definition: sp.Expr) -> tuple[sp.Expr, tuple[Condition, ...]]:
    found = _branches(definition)
    return piecewise(found) if found else (definition, ())


def _explain(
    definition: sp.Expr, name: sp.Expr | None, names: Mapping[Mean, sp.Symbol], result: sp.Expr
) -> tuple[Step, ...]:
    steps = []
    for node in _nodes(definition):
        own_name = name if node == definition and name is not None else names.get(node, node)
        steps.append(Step("by definition", own_name, node))
        for relations, value, _, case in _branches(node):
            where = f"for {' and '.join(map(printing.text, relations))}, " if relations else ""
            own = [] if value in (None, sp.nan) else gaussian_mean(node, case).steps(own_name)
            steps += [Step(where + step.rule, step.before, step.after, step.source) for step in own]
    if not isinstance(definition, Mean):
        steps.append(Step("by definition", name, definition.xreplace(names)))
        if result != steps[-1].after:
            steps.append(Step("put the means in, and simplify", name, result))
    return tuple(step for step in dict.fromkeys(steps) if step.before != step.after)


def derive(
    definition: sp.Expr,
    name: sp.Expr | None,
    given: Equations = (),
    names: Mapping[Mean, sp.Symbol] | None = None,
) -> Formula:
    """Work out each mean in the definition. `names` are for those means, should the result be long."""
    symbols, check = parameters.ordered(definition.free_symbols), Definition(definition)
    constants = _long_constants(definition, symbols)
    if constants:
        put = _by_value(constants)
        definition, names = definition.xreplace(put), {k.xreplace(put): x for k, x in (names or {}).items()}
    nodes = _nodes(definition)
    body, conditions = _closed(definition)
    result = body
    definitions: Equations = ()
    if length(body) > LONG or (names and body.has(Mean)):
        taken = [*definition.free_symbols, *(t for node in nodes for t in node.variables)]
        if names:
            parts = {node: _closed(node)[0] for node in nodes}
            named = {node: names[node] for node in nodes if length(parts[node]) > 3}
            body = definition.xreplace(parts | named)
            definitions = tuple((symbol, parts[node]) for node, symbol in named.items())
            result = body
        else:
            body, definitions = name_repeats(body, taken)
    for node in nodes:
        conditions = conditions_of(node.body, *node.variables) + conditions
    used = sp.Tuple(body, *(value for _, value in definitions))
    definitions = (*(pair for pair in constants if used.has(pair[0])), *definitions)
    explain = partial(_explain, definition, name, names or {}, result)
    has_gap = any(
        x.args[-1].cond is not sp.true for x in used.atoms(sp.Piecewise) if x.free_symbols <= set(symbols)
    )
    equal_to = check.expr if has_gap else None
    return Formula(
        body, symbols, check, name, definitions, strongest(conditions), explain, given, equal_to=equal_to
    )


def _long_constants(definition: sp.Expr, taken: tuple[sp.Symbol, ...]) -> Equations:
    """Names for numbers such as SELU's, whose products would fill the page, if they raise no cases."""
    found = sorted({abs(x) for x in definition.atoms(sp.Rational) if min(abs(x.p), x.q) > 10**9})
    if not 0 < len(found) <= 4:
        return ()
    named = tuple((fresh(sp.Symbol(f"c{k}", positive=True), taken), x) for k, x in enumerate(found, start=1))
    cases = _branches(definition.xreplace(_by_value(named)))
    if len(cases) != 1 or cases[0].value is None:
        return ()
    return () if cases[0].conditions or cases[0].value.has(Mean) else named


def _by_value(constants: Equations) -> dict[sp.Expr, sp.Expr]:
    return {sign * value: sign * x for x, value in constants for sign in (1, -1)}


def expect(function: Any, mean: Any = 0, variance: Any = 1) -> Formula:
    """E[f(x)] for x ~ N(mean, variance). The mean and variance may be numbers or symbols.

    >>> print(expect("sin(x)", mean=1, variance=4).expr)
    exp(-2)*sin(1)
    """
    f, t = read_function(function)
    f, m, v = unified(f, read_number(mean, "mean"), read_number(variance, "variance"))
    if t.name in {x.name for x in m.free_symbols | v.free_symbols}:
        raise RmtsymError(f"{t.name} is the function's variable, so it cannot be in the mean or the variance")
    if v.is_negative:
        raise RmtsymError(f"variance = {printing.text(v)}, but a variance must be zero or more")
    name = Mean.of(f, t, m, v)
    if v.is_positive:
        return replace(derive(name, None), name=name)
    if v == 0:
        return replace(formula(f.xreplace({t: m})), name=name)
    stand_in = sp.Dummy(v.name if v.is_Symbol else "v", positive=True)
    found = derive(Mean.of(f, t, m, stand_in), None).substituted({stand_in: v})
    positive = (replace(found.conditions[0], reason="the Gaussian has no density"), *found.conditions[1:])
    return replace(found, name=name, conditions=positive, given=())
