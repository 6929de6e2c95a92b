"""Expressions as NumPy and SciPy source that a person can read."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import sympy as sp
from sympy.printing.precedence import PRECEDENCE
from sympy.printing.str import StrPrinter

from rmtsym.core import parameters, printing
from rmtsym.core.errors import RmtsymError
from rmtsym.core.lowering.functions import FUNCTIONS
from rmtsym.core.lowering.stable import stable
from rmtsym.core.mean import Mean, renamed
from rmtsym.core.numeric import Numeric, numerics
from rmtsym.core.quadrature.landmarks import landmarks, switches
from rmtsym.core.roots import Root
from rmtsym.core.special import Phi2
from rmtsym.core.transcendental import precision

_GAUSSIAN_MEAN = '''\
def gaussian_mean(f, mean, variance, degree=0, breaks=()):
    """E[f(t) He_k(xi)]/sqrt(k!) for t = mean + sqrt(variance) xi, by the tanh-sinh rule between breaks."""
    mean, sd = np.asarray(mean)[..., None], np.sqrt(max(variance, 0))
    cuts = np.append(np.nan_to_num((np.array(breaks) - mean) / sd), 0 * mean + [-37, -7, 0, 7, 37], axis=-1)
    cuts = np.sort(np.clip(cuts, -37, 37))[..., None]
    u = np.arange(-100, 101) / 32
    share, length = special.expit(np.pi * np.sinh(u)), np.diff(cuts, axis=-2)
    xi = cuts[..., :-1, :] + length * share
    weight = length * share * (1 - share) * np.pi * np.cosh(u) / 32 * np.exp(-xi * xi / 2)
    terms = f(mean[..., None] + sd * xi) * special.eval_hermitenorm(degree, xi) * weight
    terms[~np.isfinite(terms) & (length * share * (1 - share) < 1e-13)] = 0  # f may have no value at a cut.
    return terms.sum(axis=(-2, -1)) / np.sqrt(2 * np.pi * special.factorial(degree))
'''
_REPLACED = '''\
def replaced(where, f, value, *arguments):
    """The value, with the quadrature f(*arguments) where its closed form is 0/0 or loses its digits."""
    where, value, *arguments = map(np.array, np.broadcast_arrays(where, value, *arguments))
    value[where] = np.vectorize(f, otypes=[float])(*(x[where] for x in arguments))
    return value
'''
_ZEROS = '''\
def zeros(g):
    """Where g changes sign, within 1000 of 0."""
    t = np.sinh(np.linspace(-7.6, 7.61, 4000))
    crossings = np.flatnonzero(np.diff(np.sign(g(t))) ** 2 > 0)
    return [optimize.bisect(g, t[k], t[k + 1], xtol=1e-15) for k in crossings]
'''
HELPERS = {"gaussian_mean": _GAUSSIAN_MEAN, "replaced": _REPLACED, "zeros": _ZEROS}
_MAX_BREAKS = 40
_MAX_CHOICES = 6  # Each doubles the pieces.


class NumPySource(StrPrinter):  # type: ignore[misc]
    def __init__(self, names: Mapping[sp.Basic, str], clips: bool) -> None:
        """`clips` is for a formula that is used on the edge of its domain, which rounding may overstep."""
        super().__init__()
        self.names, self.clips = names, clips

    def _print(self, x: Any, **options: Any) -> str:
        if x in self.names:
            return self.names[x]
        if x in (sp.pi, sp.E):
            return "np.pi" if x is sp.pi else "np.e"
        if isinstance(x, sp.CRootOf) or (x.is_Rational and max(abs(x.p), x.q) > 2**53):
            return repr(float(x))
        if x.func.__name__ in FUNCTIONS and not x.is_Pow:
            first, *others = map(self._print, x.args)
            if self.clips and isinstance(x, (sp.asin, sp.acos)):
                first = f"np.clip(np.nan_to_num({first}), -1, 1)"
            if isinstance(x, (sp.Max, sp.Min)):
                rest = self._print(x.func(*x.args[1:], evaluate=False))
                return f"np.{x.func.__name__.lower()}imum({first}, {rest})"
            return _fill(
                FUNCTIONS[x.func.__name__].on_arrays, dict(zip("xyz", (first, *others), strict=False))
            )
        return str(super()._print(x, **options))

    def _print_Remainder(self, x: sp.Expr) -> str:
        return "0"

    def _print_Pow(self, x: sp.Pow, rational: bool = False) -> str:
        if self.clips and x.exp == sp.S.Half and x.base.is_Add and not x.base.is_nonnegative:
            return f"np.sqrt(np.maximum({self._print(x.base)}, 0))"
        return re.sub(r"^(1/)?sqrt\(", r"\1np.sqrt(", super()._print_Pow(x))

    def _print_Mul(self, x: sp.Mul) -> str:
        """One root of q1 q2, so that the correlation of an input with itself is exactly 1."""
        roots = [y for y in x.args if y.is_Pow and y.exp == -sp.S.Half and y.base.is_nonnegative]
        if self.clips and len(roots) > 1:
            joined = sp.Pow(sp.Mul(*(y.base for y in roots)), -sp.S.Half, evaluate=False)
            x = sp.Mul._from_args([*(y for y in x.args if y not in roots), joined])
        return str(super()._print_Mul(x))

    def _print_Heaviside(self, x: sp.Heaviside) -> str:
        return f"np.heaviside({self._print(x.args[0])}, {self._print(x.args[1])})"

    def _print_Piecewise(self, x: sp.Piecewise) -> str:
        source = "np.nan"
        for value, condition in reversed(x.args):
            branch = self._print(value)
            source = (
                branch if condition is sp.true else f"np.where({self._print(condition)}, {branch}, {source})"
            )
        return source

    def _print_Relational(self, x: sp.Rel) -> str:
        return f"{self._print(x.lhs)} {x.rel_op} {self._print(x.rhs)}"

    def _print_And(self, x: sp.And) -> str:
        return (" & " if isinstance(x, sp.And) else " | ").join(f"({self._print(y)})" for y in x.args)

    _print_Or = _print_And

    def _print_Not(self, x: sp.Not) -> str:
        return f"np.logical_not({self._print(x.args[0])})"

    def _print_ITE(self, x: sp.ITE) -> str:
        return f"np.where({', '.join(map(self._print, x.args))})"

    def _print_Mean(self, node: Mean) -> str:
        t, mean, variance = map(self._print, (node.variables[0], node.mean[0], node.covariance[0][0]))
        if len(node.variables) == 1:
            return self._mean(node.body, node.variables[0], "", mean, variance, node.degree)
        (f, g), (u, v), (q1, q12), (_, q2) = node.factors, node.variables, *node.covariance
        slope = f"np.nan_to_num(np.divide({self._print(q12)}, {self._print(q1)}))"
        inner = self._mean(
            renamed(g, u, v), v, "", f"{slope}*{t}", f"{self._print(q2)} - {slope}*({self._print(q12)})", 0
        )
        moved = [f"({x})/{slope}" for x in self._breaks(g, u) if x != "0" and not x.startswith("*")]
        return self._mean(f, u, f"*{inner}", mean, variance, 0, moved)

    def _mean(
        self,
        f: sp.Expr,
        t: sp.Symbol,
        factor: str,
        mean: str,
        variance: str,
        degree: int,
        more: Sequence[str] = (),
    ) -> str:
        breaks = [*self._breaks(f, t), *more]
        options = [f"degree={degree}"] * bool(degree) + [f"breaks=[{', '.join(breaks)}]"] * bool(breaks)
        body = f"({self._print(stable(f))}){factor}" if factor else self._print(stable(f))
        return f"gaussian_mean({', '.join([f'lambda {self._print(t)}: {body}', mean, variance, *options])})"

    def _breaks(self, f: sp.Expr, t: sp.Symbol) -> list[str]:
        """Where f has a kink, or changes fastest. A kink that the rule ran over would cost most digits."""
        found = set()
        for g, is_sharp in (
            (y, sharp) for x, sharp in switches(f, t).items() for y in _pieces(x) if y.has(t)
        ):
            c = sp.Poly(g, t).all_coeffs() if g.is_polynomial(t) else []
            if len(c) == 2:
                found.add(self._print(-c[1] / c[0]))
            elif is_sharp and c:
                found.add(f"*np.roots([{', '.join(map(self._print, c))}]).real")
        for g, is_sharp in switches(f, t).items():
            if not is_sharp or not (curved := [x for x in _pieces(g) if not x.is_polynomial(t)]):
                continue
            if g.free_symbols == {t}:
                found.update(map(repr, _zeros(g, t)))
            else:
                found.update(f"*zeros(lambda {self._print(t)}: {self._print(stable(x))})" for x in curved)
        return sorted(found)

    def with_edge(
        self, shown: sp.Expr, closed: sp.Expr, means: sp.Expr | None, is_repeated: bool = False
    ) -> str:
        """A closed form as it is `shown`. Where it is 0/0 for parallel inputs, its `means` stand in.

        They also do for an angle that `is_repeated` in layers, since each would halve its digits there, and
        wherever a layer's bivariate CDFs cancel.
        """
        pairs = [x for x in numerics(means or sp.S.Zero) if isinstance(x, Mean) and len(x.variables) == 2]
        source = str(self.doprint(stable(shown)))
        if means is None or len(pairs) != 1:
            return source
        if not (_is_singular(closed, pairs[0]) or (is_repeated and closed.has(sp.acos))):
            return source
        (node,) = pairs
        (f, g), u, ((q1, q12), (_, q2)) = node.factors, node.variables[0], node.covariance
        sign = sp.Function("np.copysign", real=True)(1, q12)
        line = Mean.of(f.xreplace({u: sp.sqrt(q1) * u}) * g.xreplace({u: sign * sp.sqrt(q2) * u}), u, 0, 1)
        limit = means.xreplace({node: line})
        arguments = ", ".join(map(self._print, parameters.ordered(limit.free_symbols)))
        test = f"{self._print(q12**2)} >= (1 - 1e-14)*({self._print(q1 * q2)})"
        source = f"replaced({test}, lambda {arguments}: {self._print(limit)}, {source}, {arguments})"
        if not (is_repeated and (size := self.size_of_cdfs(closed))):
            return source
        test = f"~({size} < 1e5*abs(value := {source}))"
        return f"replaced({test}, lambda {arguments}: {self._print(means)}, value, {arguments})"

    def size_of_cdfs(self, closed: sp.Expr) -> str:
        """The total weight of the bivariate CDFs, whose errors are absolute; or "" if there is none."""
        cdfs = {x: sp.Dummy(real=True) for x in sp.ordered(closed.atoms(Phi2))}
        weights = (closed.xreplace(cdfs).diff(x) for x in cdfs.values())
        at_most = dict.fromkeys(cdfs.values(), sp.S.One)
        return " + ".join(f"abs({self._print(x.xreplace(at_most))})" for x in weights)

    def _print_Root(self, root: Root) -> str:
        return self._print(root.symbol)

    _print_Recursion = _print_Root

    def _print_Numeric(self, node: Numeric) -> str:
        raise RmtsymError(f"there is no stand-alone code for {printing.text(node)}; call the formula instead")

    def parenthesize(self, x: Any, level: int, strict: bool = False) -> str:
        bare = x in self.names or isinstance(x, sp.Function)
        return (
            self._print(x)
            if bare and level <= PRECEDENCE["Pow"]
            else str(super().parenthesize(x, level, strict))
        )


def _is_singular(closed: sp.Expr, pair: Mean) -> bool:
    """Whether a closed form has a bivariate CDF, or divides by the determinant of the pair."""
    (q1, q12), (_, q2) = pair.covariance
    divisors = [x.base for x in closed.atoms(sp.Pow) if x.exp.is_negative and x.base.is_Add]
    return closed.has(Phi2) or any(sp.denom(sp.cancel(x / (q1 * q2 - q12**2))).is_number for x in divisors)


def _pieces(g: sp.Expr) -> list[sp.Expr]:
    """Expressions without max, min or absolute value, one of which equals g at each point."""
    if not 0 < len(nodes := g.atoms(sp.Max, sp.Min, sp.Abs)) <= _MAX_CHOICES:
        return [g]
    x = next(sp.ordered(nodes))
    choices = (x.args[0], -x.args[0]) if isinstance(x, sp.Abs) else x.args
    return [piece for y in choices for piece in _pieces(g.xreplace({x: y}))]


def _zeros(g: sp.Expr, t: sp.Symbol) -> list[float]:
    """Those within 1000 of 0."""
    with precision(20):
        found = [float(x.point) for x in landmarks(sp.Abs(g, evaluate=False), t, (), 0, 25) if not x.width]
    if len(found) > _MAX_BREAKS:
        raise RmtsymError(
            f"there is no stand-alone code, since it would list the many zeros of {printing.text(g)}; "
            "call the formula instead"
        )
    return found


def _fill(template: str, arguments: Mapping[str, str]) -> str:
    if re.fullmatch(r"[\w.]+\((0, )?x(, y)?\)", template):
        return re.sub(r"\b[xy]\b", lambda match: arguments[match[0]], template)
    return f"(lambda {', '.join(arguments)}: {template})({', '.join(arguments.values())})"
