"""Infinitely wide fully connected networks, in the NTK parametrisation (Jacot, Gabriel and Hongler 2018).

With weight variance w, bias variance b and inputs of dimension d, K = Theta = w x.y/d + b at first.
Each hidden layer then maps K to w E[s(u) s(v)] + b, and Theta to the new K plus w E[s'(u) s'(v)] Theta.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import sympy as sp
from mpmath import mp

from rmtsym.core import parameters, printing
from rmtsym.core.errors import RmtsymError
from rmtsym.core.formula import Formula
from rmtsym.core.mean import Mean
from rmtsym.core.numeric import Values, exact
from rmtsym.core.recursion import Recursion
from rmtsym.core.result import Result
from rmtsym.core.steps import Step
from rmtsym.core.subterms import fresh
from rmtsym.core.table import Table
from rmtsym.core.verification import definition, means
from rmtsym.core.verification.compare import Reference
from rmtsym.gaussian.activation import TAU, Activation
from rmtsym.gaussian.activation import activation as read_activation
from rmtsym.gaussian.kernels import propagation
from rmtsym.gaussian.kernels.formula import Q1, Q2, Q12, VALID_COVARIANCE
from rmtsym.gaussian.slopes import Jump

MAX_DEPTH = 10_000
_SOURCE = "Neal 1996; Jacot, Gabriel and Hongler 2018"
_REPLICATES = 8


@dataclass(frozen=True)
class LayerByLayer:
    """Checks a recursion by running its means, as they are defined, through quadrature and simulation."""

    recursion: Recursion
    preferred: tuple[sp.Basic, ...] = (Q12**2 < Q1 * Q2 / 2,)

    @property
    def attempts(self) -> int:
        return int(self.recursion.count <= 2)

    def substituted(self, values: Mapping[sp.Symbol, sp.Expr]) -> "LayerByLayer":
        return LayerByLayer(
            self.recursion.xreplace(values), tuple(x.xreplace(values) for x in self.preferred)
        )

    def _run(self, point: Values, estimate: Any) -> tuple[Any, Any]:
        """The result, and the sum of the relative errors on the way."""
        errors = []

        def compute(_: sp.Expr, mean: sp.Expr, known: dict[sp.Symbol, Any], k: int) -> sp.Expr:
            value, error = estimate(mean, (*point, *known.items()))
            errors.append(error / (abs(value) or 1))
            return exact(value) if mp.isfinite(value) else sp.S.One

        return means.number(self.recursion.run(compute), ()), mp.fsum(errors)

    def precise(self, point: Values) -> Reference:
        value, error = self._run(point, definition.precise)
        return Reference(
            "mpmath quadrature", value if mp.isfinite(error) else mp.nan, 10 * abs(value) * error
        )

    def sampled(self, point: Values, seed: int) -> Iterator[Reference]:
        if not self.attempts:
            (coarse, _), (fine, doubt) = (
                self._run(point, partial(definition.in_floats, order=n)) for n in (16, 28)
            )
            if mp.isfinite(doubt) and abs(fine - coarse) <= 1e-4 * abs(fine):
                yield Reference("float64 quadrature", fine, 10 * abs(fine - coarse) + 1e-6 * abs(fine))
        for draws in definition.DRAWS:
            seeds = range(_REPLICATES * seed, _REPLICATES * (seed + 1))
            runs = [self._run(point, partial(definition.sampled, draws=draws, seed=k))[0] for k in seeds]
            mean = mp.fsum(runs) / _REPLICATES
            error = mp.sqrt(mp.fsum((x - mean) ** 2 for x in runs) / (_REPLICATES * (_REPLICATES - 1)))
            yield Reference(
                f"simulation, {_REPLICATES * draws:,} draws a layer", mean, 8 * error + 1e-9 * abs(mean)
            )


@dataclass(frozen=True, repr=False)
class Network(Result):
    """`depth` hidden layers and a linear readout. In its formulas q1, q2, q12 are x.x/d, y.y/d and x.y/d."""

    activation: Activation
    depth: int
    weight_variance: sp.Expr
    bias_variance: sp.Expr

    @cached_property
    def nngp(self) -> Formula:
        """The covariance of the output at initialisation."""
        return self._formula(tangent=False)

    @cached_property
    def ntk(self) -> Formula:
        """The neural tangent kernel."""
        return self._formula(tangent=True)

    @cached_property
    def unrolled(self) -> Table:
        """`nngp` and `ntk` with each layer written out. An activation that jumps has only the first."""
        try:
            kernels = {"nngp": self.nngp, "ntk": self.ntk}
        except Jump:
            remark = "The activation jumps, so the tangent kernel is infinite."
            kernels = {"nngp": replace(self.nngp, remarks=(remark,))}
        entries = {}
        for name, f in kernels.items():
            *layers, (_, body) = f.body.unrolled()
            entries[name] = replace(f, body=body, definitions=tuple(layers), equal_to=f.body)
        return Table(entries)

    def _formula(self, tangent: bool) -> Formula:
        act, w, b = self.activation, self.weight_variance, self.bias_variance
        own = parameters.ordered(sp.Tuple(act.expr, w, b).free_symbols - {act.variable})
        A, B = (fresh(sp.Symbol(name, nonnegative=True), own) for name in ("U", "V"))
        K, Theta = (fresh(sp.Symbol(name, real=True), own) for name in ("K", "Theta"))
        states = (A, B, K, Theta) if tangent else (A, B, K)
        new = {x: sp.Symbol(x.name + "'", **x.assumptions0) for x in states}
        at = {Q1: A, Q2: B, Q12: K}
        square = Mean.of_square(act.expr, act.variable, TAU)
        rows = [(x, act.second_moment, square, {TAU: x}, w, b) for x in (A, B)]
        rows.append((K, act.kernel, act.kernel.check.expr, at, w, b))
        if tangent:
            rows.append(
                (Theta, act.derivative.kernel, act.derivative.kernel.check.expr, at, w * Theta, new[K])
            )
        step = [
            (new[x], scale * f.unfolded.xreplace(put) + shift, scale * mean.xreplace(put) + shift)
            for x, f, mean, put, scale, shift in rows
        ]
        start = tuple((x, w * q + b) for x, q in zip(states, (Q1, Q2, Q12, Q12), strict=False))
        name = fresh(sp.Symbol("NTK" if tangent else "NNGP", real=True), own)
        node = Recursion.of(name, len(states) - 1, self.depth, start, step)
        conditions = (
            VALID_COVARIANCE,
            *(x for x in act.kernel.conditions if not x.relation.has(Q1, Q2, Q12)),
        )
        explain = partial(_explain, [f for _, f, *_ in rows[1:]], step)
        f = Formula(
            node, (Q1, Q2, Q12, *own), LayerByLayer(node), name, (), conditions, explain, act.kernel.given
        )
        return propagation.within_domain(f, w, b)

    def nngp_matrix(self, X: Any, Y: Any = None, /, **values: Any) -> Any:
        """The NNGP kernel between the rows of X and those of Y (X by default)."""
        return self._matrix(X, Y, values, tangent=False)

    def ntk_matrix(self, X: Any, Y: Any = None, /, **values: Any) -> Any:
        """The neural tangent kernel between the rows of X and those of Y (X by default)."""
        return self._matrix(X, Y, values, tangent=True)

    def _matrix(self, X: Any, Y: Any, values: Mapping[str, Any], tangent: bool) -> Any:
        from rmtsym.gaussian.kernels import layers, matrices

        net = self.subs(**values) if values else self
        if missing := sorted(x.name for x in sp.Tuple(net.weight_variance, net.bias_variance).free_symbols):
            raise RmtsymError(f"no value was given for {', '.join(missing)}; pass {missing[0]}=...")
        w, b = float(net.weight_variance), float(net.bias_variance)
        kernel = net.activation.numeric_kernel({})
        slope = net.activation.derivative.numeric_kernel({}) if tangent else None
        work = partial(layers.network_block, kernel, slope, self.depth, w, b)
        return matrices.by_blocks(X, Y, work, w / matrices.as_data(X, "X").shape[1], b)

    def subs(self, /, **values: Any) -> "Network":
        """The network with numbers or expressions in place of parameters."""
        parts = sp.Tuple(self.activation.expr, self.weight_variance, self.bias_variance)
        symbols = parameters.ordered(parts.free_symbols - {self.activation.variable})
        put = parameters.as_exact(parameters.bind(symbols, (), (), values), symbols)
        act = self.activation.subs(
            **{x.name: y for x, y in put.items() if x.name in self.activation.parameters}
        )
        return network(act, self.depth, self.weight_variance.xreplace(put), self.bias_variance.xreplace(put))

    @cached_property
    def maps(self) -> Table:
        """What one layer does: `variance_map` in q, `correlation_map` in q and rho (Poole et al. 2016)."""
        w, b = self.weight_variance, self.bias_variance
        return propagation.all_within_domain(propagation.maps(self.activation, w, b), w, b)

    @cached_property
    def fixed_points(self) -> Table:
        """The `variance` and `correlation` that deep layers settle to, and the `susceptibility` there."""
        w, b = self.weight_variance, self.bias_variance
        return propagation.all_within_domain(propagation.fixed_points(self.activation, w, b), w, b)

    def __repr__(self) -> str:
        w, b = map(printing.text, (self.weight_variance, self.bias_variance))
        return f"Network of depth {self.depth}, weight variance {w}, bias variance {b}, {self.activation}"


def _explain(formulas: list[Formula], step: list[tuple[sp.Expr, ...]]) -> tuple[Step, ...]:
    limits = [Step("in the limit of infinite width", x, mean, _SOURCE) for x, _, mean in step]
    results = [Step("put the means in", x, value) for x, value, mean in step if value != mean]
    return (*limits, *(own for f in formulas for own in f.steps), *results)


def network(
    activation: Any, /, depth: int = 1, weight_variance: Any = None, bias_variance: Any = None
) -> Network:
    """An infinitely wide network. Variances that are left out stay symbols.

    >>> net = network("relu", depth=1, weight_variance=1, bias_variance=0)
    >>> print(net.ntk.evalf(16, q1=1, q2=1, q12="1/2"))
    0.4711655571887813
    """
    act = read_activation(activation)
    if "tau" in act.parameters:
        raise RmtsymError(
            "in a network the variance changes from layer to layer; call the parameter tau something else"
        )
    w, b = propagation.variances(act, weight_variance=weight_variance, bias_variance=bias_variance)
    if taken := {x.name for x in sp.Tuple(act.expr, w, b).free_symbols} & {x.name for x in (Q1, Q2, Q12)}:
        raise RmtsymError(f"{min(taken)} belongs to the network's inputs; give the parameter another name")
    return Network(act, parameters.whole_number(depth, "depth", 0, MAX_DEPTH), w, b)
