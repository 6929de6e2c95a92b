"""The gradient flow of a deep linear network: what it conserves, where it ends, and how fast."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import sympy as sp

from rmtsym.core import parameters, printing
from rmtsym.core.errors import RmtsymError
from rmtsym.core.formula import Formula
from rmtsym.core.steps import Condition, Step
from rmtsym.core.table import MissingEntry, Table
from rmtsym.models import deep_linear_numbers as numbers
from rmtsym.models import deep_linear_proofs as proofs
from rmtsym.models.deep_linear_check import FlowReport, check
from rmtsym.models.deep_linear_network import Network, Saddle, read_network
from rmtsym.models.deep_linear_proofs import LOSS, T

RATE, FIRST = sp.Symbol("a", positive=True), sp.Symbol("L_0", nonnegative=True)
_SETTING = (
    "The data are whitened, so the target Σ holds its singular values on the diagonal. M is Σ less the "
    "product of the weights, and they follow minus the gradient of L = Tr[MᵀM]/2."
)
_EIGENVALUES = (
    "aⱼ is the k-th largest eigenvalue of Cⱼ, where k is the width of the next layer. The rate needs each to "
    "be positive, and widths that do not grow from the first hidden layer on."
)


@dataclass(frozen=True, eq=False)
class _Flow:
    """Stands where a Formula has its check."""

    network: Network

    def substituted(self, values: Any) -> "_Flow":
        return self


class Entry(Formula):
    """A formula that is checked with its whole network."""

    def verify(self, seed: int = 0) -> FlowReport:
        return DeepLinear.of(self.check.network).verify(seed)


@dataclass(frozen=True, eq=False, repr=False)
class Invariant(Entry):
    """The matrix that is conserved at a hidden layer. It converts to an array; its steps are the proof."""

    layer: int = 0

    def __call__(self, /, *only: Any, **values: Any) -> Any:
        parameters.bind(self.symbols, (), only, values)
        if not (arrays := self.check.network.arrays):
            raise RmtsymError(
                f"{printing.text(self.name)} has no value, as the weights are symbols; pass arrays"
            )
        return numbers.imbalance(*arrays[self.layer : self.layer + 2])

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        return np.asarray(self(), dtype=dtype)

    def evalf(self, digits: int = 15, /, **values: Any) -> Any:
        raise RmtsymError(f"{printing.text(self.name)} is a matrix; call it for an array")

    def code(self) -> str:
        raise RmtsymError(f"{printing.text(self.name)} is a matrix of your weights; call it for an array")


@dataclass(frozen=True, eq=False, repr=False)
class DeepLinear(Table):
    """`obstacle` says why there is no rate, if there is none."""

    network: Network
    obstacle: str | None

    @classmethod
    def of(cls, network: Network) -> "DeepLinear":
        entries: dict[str, Formula] = {
            f"invariant{j + 1}": _invariant(network, j) for j in range(network.depth - 1)
        }
        factors = _factors(network)
        obstacle = network.widening or _not_positive(network, factors)
        return cls(entries | _losses(network, None if obstacle else factors), network, obstacle)

    def __getitem__(self, name: Any) -> Any:
        if name in ("rate", "loss_bound") and self.obstacle:
            raise MissingEntry(f"no rate of convergence is guaranteed: {self.obstacle}")
        return super().__getitem__(name)

    def __getattr__(self, name: str) -> Any:
        if name in ("network", "obstacle"):  # while it is unpickled
            raise AttributeError(name)
        return super().__getattr__(name)

    @property
    def invariants(self) -> tuple[Invariant, ...]:
        """One for each hidden layer."""
        return tuple(f for f in self.formulas if isinstance(f, Invariant))

    @cached_property
    def critical_values(self) -> tuple[sp.Expr, ...]:
        """The values that the loss can end at, each once, and rising if they are numbers."""
        found = dict.fromkeys(map(self.network.critical_value, self.network.subsets()))
        return tuple(found if sp.Tuple(*found).free_symbols else sorted(found))

    @cached_property
    def saddles(self) -> tuple[Saddle, ...]:
        """With one hidden layer, each subset but the whole gives a strict saddle. The origin is last."""
        if self.network.depth > 2:
            raise RmtsymError(
                f"with {self.network.depth - 1} hidden layers the Hessian at the origin is 0, so a saddle "
                "need not have a negative eigenvalue; see critical_values, which hold at any depth"
            )
        found = [self.network.saddle(x) for x in self.network.subsets()[1:]]
        return tuple(
            found if sp.Tuple(*self.network.values).free_symbols else sorted(found, key=lambda x: x.loss)
        )

    def verify(self, seed: int = 0) -> FlowReport:
        """Integrate the flow. Weights or singular values that are symbols are given examples."""
        seed = parameters.whole_number(seed, "seed", 0, 2**63)
        is_ready = self.network.arrays and (self.obstacle or self.loss_bound.symbols == (T,))
        return check(self if is_ready else self.of(self.network.example(seed)), seed)


def _letters(network: Network) -> proofs.Letters:
    """Under the user's names, if there are any."""
    net = proofs.letters(network.depth)
    if taken := {W.name for W in network.symbols} & {"M", "D", "Sigma"}:
        raise RmtsymError(f"{min(taken)} has its own meaning in this model; give the layer another name")
    named = (sp.MatrixSymbol(x.name, *W.shape) for x, W in zip(network.symbols, net.weights, strict=False))
    return net._replace(weights=tuple(named) or net.weights)


def _entry(network: Network, name: sp.Expr, body: sp.Expr, *steps: Step, **more: Any) -> Entry:
    free = sp.Tuple(body, *(y for _, y in more.get("definitions", ()))).free_symbols
    symbols = parameters.ordered(free - {x for x, _ in more.get("definitions", ())})
    more["remarks"] = (_SETTING, *more.get("remarks", ()))
    return Entry(body, symbols, _Flow(network), name, explain=partial(tuple, steps), **more)


def _invariant(network: Network, j: int) -> Invariant:
    net = _letters(network)
    body = net.invariant(j)
    name, remarks = sp.MatrixSymbol(f"C_{j + 1}", *body.shape), [_SETTING]
    if network.symbols:
        body = net._replace(weights=network.symbols).invariant(j)
    explain = partial(proofs.conservation, net, j, name)
    if network.arrays and (rational := numbers.exact(network.arrays[j : j + 2])):
        value = sp.ImmutableMatrix(numbers.imbalance(*rational))
        explain, body = partial(_at_start, explain, name, body, value), value
    return Invariant(body, (), _Flow(network), name, explain=explain, remarks=tuple(remarks), layer=j)


def _at_start(proof: Any, name: sp.Expr, definition: sp.Expr, value: sp.Expr) -> tuple[Step, ...]:
    return Step("by definition", name, definition), *proof(), Step("so it keeps its first value", name, value)


def _factors(network: Network) -> dict[sp.Symbol, sp.Expr]:
    names = sp.symbols(f"a_1:{network.depth}", positive=True)
    if not network.arrays or network.widening:
        return dict(zip(names, names, strict=True))
    return {x: numbers.eigenvalue(x, *network.arrays[j : j + 2]) for j, x in enumerate(names)}


def _not_positive(network: Network, factors: Mapping[sp.Symbol, sp.Expr]) -> str | None:
    for j, x in enumerate(factors.values() if network.arrays else (), start=1):
        value, error = x.estimate((), 15) if isinstance(x, numbers.Eigenvalue) else (x, 0)
        if not value > error:
            shown = f"{float(value):.6g}" if -value >= error else "0 to within rounding"
            return (
                f"eigenvalue {network.widths[j + 1]} of C_{j}, from the largest, is {shown} and must be "
                f"positive; start layer {j + 1} larger than layer {j}"
            )
    return None


def _losses(network: Network, factors: Mapping[sp.Symbol, sp.Expr] | None) -> dict[str, Formula]:
    net = _letters(network)
    definition = Step("by definition, at t = 0", FIRST, proofs.half_square(net.residual))
    first = numbers.loss(FIRST, network.arrays, network.values) if network.arrays else FIRST
    found: dict[str, Formula] = {}
    if network.arrays:
        found["initial_loss"] = _entry(network, FIRST, first, definition, remarks=_in_numbers({FIRST: first}))
    if factors is not None:
        a = sp.Mul(*factors.values())
        steps = (Step("the product of one eigenvalue of each invariant", RATE, sp.Mul(*factors)),)
        remarks = (_EIGENVALUES, *_in_numbers(factors))
        found["rate"] = _entry(network, RATE, a, *steps, *proofs.decay(net, RATE), remarks=remarks)
        bound = FIRST * sp.exp(-2 * RATE * T)
        step = Step("integrate", LOSS, bound, "Grönwall's inequality", "≤")
        named = ((RATE, a), (FIRST, first)) if network.arrays else ((RATE, a),)
        more = {"definitions": named, "relation": "≤", "remarks": (*remarks, *_in_numbers({FIRST: first}))}
        found["loss_bound"] = _entry(network, LOSS, bound, *found["rate"].steps, step, **more)
    return found | ({"critical_value": _critical(network)} if 0 < len(network.values) <= 100 else {})


def _in_numbers(named: Mapping[sp.Symbol, sp.Expr]) -> tuple[str, ...]:
    nodes = {x: y for x, y in named.items() if isinstance(y, numbers.OfWeights)}
    values = ", ".join(
        f"{printing.text(x)} = {float(y.estimate((), 15).value):.6g}" for x, y in nodes.items()
    )
    return (f"In numbers: {values}.",) if nodes else ()


def _critical(network: Network) -> Entry:
    left_out = sp.symbols(f"b_1:{len(network.values) + 1}", integer=True, nonnegative=True)
    name = sp.Symbol("L_c", nonnegative=True)
    body = sp.Add(*(b * s**2 / 2 for b, s in zip(left_out, network.values, strict=True)))
    rule = "so the product and M are orthogonal on both sides, and share out the singular values of Σ"
    steps = (*proofs.criticality(_letters(network)), Step(rule, name, body))
    remark = "At a critical point, bᵢ is 0 if the i-th singular value is fitted and 1 if it is not."
    if len(network.groups) < len(network.values):
        remark += " For a repeated one, that holds in some basis of its singular vectors."
    needs = tuple(Condition(b <= 1, f"{printing.text(b)} is neither 0 nor 1") for b in left_out)
    return _entry(network, name, body, *steps, remarks=(remark,), conditions=needs)


def deep_linear(weights: Any, singular_values: Any = None) -> DeepLinear:
    """The `invariants`, `rate`, `loss_bound`, `critical_values` and `saddles` of a deep linear network.

    `weights` are arrays or matrix symbols from the first layer on, each with a row for each of its outputs,
    or else their number. The loss is ‖[diag(singular_values) | 0] − W⋯W‖²/2, as it is for whitened data.

    >>> float(deep_linear([np.eye(3) / 2, np.eye(2, 3)], [3, 1]).rate)
    0.75
    """
    return DeepLinear.of(read_network(weights, singular_values))
