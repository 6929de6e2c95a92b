"""The matrices that a proof is checked on, and the values of what the calculus adds to SymPy.

Every value is an array with four axes: draws, further draws of a column that was left out, rows and columns.
"""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from typing import Any

import numpy as np
import sympy as sp

from rmtsym.reference.isolation import turn
from rmtsym.resolvent.calculus import nodes
from rmtsym.resolvent.evaluation import Array, Singular, coloured, evaluated, square_root
from rmtsym.resolvent.matrices import GaussianMatrix, SymmetricMatrix, WignerMatrix


@lru_cache(maxsize=64)
def _pattern(name: str, rows: int, columns: int, symmetric: bool, seed: int) -> Array:
    """A well-conditioned matrix with no structure, and a trace that does not vanish."""
    rng = np.random.default_rng([seed, zlib.crc32(name.encode())])
    if symmetric:
        U = np.linalg.qr(rng.standard_normal((rows, rows)))[0]
        return np.asarray(U * rng.uniform(0.4, 2.0, rows) @ U.T)
    noise = rng.standard_normal((rows, columns))
    return np.asarray(np.eye(rows, columns) + 0.7 * noise / np.linalg.norm(noise, 2))


@dataclass(frozen=True)
class Sample:
    """One batch of draws, with each dimension at `scale` times its value at the point."""

    point: Mapping[sp.Symbol, sp.Expr]
    growing: frozenset[sp.Symbol]
    seed: int
    scale: int = 1
    stream: int = 0  # with its name, this seeds each random matrix
    draws: int = 3
    repeats: int = 1
    known: dict[Any, Array] = field(default_factory=dict)

    def number(self, x: sp.Expr) -> sp.Expr:
        return x.xreplace({s: v * self.scale if s in self.growing else v for s, v in self.point.items()})

    def shape(self, x: sp.MatrixExpr) -> tuple[int, int]:
        rows, columns = map(self.number, x.shape)
        if not all(size.is_Integer and size > 0 for size in (rows, columns)):
            raise Singular(f"{x} would have the shape {rows, columns}. Pass other dimensions to verify().")
        return int(rows), int(columns)

    def value(self, x: sp.Basic) -> Array:
        if x not in self.known:
            value = self._symbol(x) if isinstance(x, nodes.LEAVES) else self._operation(x)
            self.known[x] = np.reshape(value, (1,) * (4 - np.ndim(value)) + np.shape(value))
        return self.known[x]

    def _symbol(self, x: sp.MatrixExpr) -> Array:
        rows, columns = self.shape(x)
        if isinstance(x, sp.Identity | sp.ZeroMatrix):
            return np.eye(rows, columns) * isinstance(x, sp.Identity)
        if isinstance(x, nodes.OtherColumns):
            return self.value(x.whole)[..., 1:]
        if isinstance(x, nodes.FirstColumn) and self.repeats == 1:
            return self.value(x.whole)[..., :1]
        return self._random(x) if isinstance(x, GaussianMatrix | WignerMatrix) else self._fixed(x)

    def _fixed(self, x: sp.MatrixSymbol) -> Array:
        """Copies of one small matrix, so that traces and forms are the same at every scale."""
        (rows, columns), (r, c) = self.shape(x), replace(self, scale=1).shape(x)
        small = _pattern(x.name, r, c, isinstance(x, SymmetricMatrix), self.seed)
        a, b = -(-rows // r), -(-columns // c)
        copies = np.ones((a, b)) / np.sqrt(a * b) if 1 in (a, b) else np.eye(a, b)
        return np.kron(copies, small)[:rows, :columns]

    def _random(self, X: GaussianMatrix | WignerMatrix) -> Array:
        rng = np.random.default_rng([self.seed, zlib.crc32(X.name.encode()), self.scale, self.stream])
        alone = X.cols == 1 and not X.rows.is_number
        Z = rng.standard_normal((self.draws, self.repeats if alone else 1, *self.shape(X)))
        if isinstance(X, WignerMatrix):
            return np.asarray((Z + Z.mT) / np.sqrt(2))
        Z = np.sign(Z) if isinstance(X, nodes.NonGaussianMatrix) else Z
        return coloured(Z, X, self.value, partial(square_root, value=self.value))

    def _operation(self, x: sp.Basic) -> Any:
        if not x.has(sp.MatrixExpr) and not x.has(sp.Derivative):
            with turn():  # SymPy may change mpmath's precision.
                number = complex(self.number(x))
            return number if number.imag else number.real
        match x:
            case sp.Derivative():
                return self._derivative(x)
            case nodes.Eigenvalue():
                return np.linalg.eigvalsh(self.value(x.args[1]))[..., None]
            case nodes.OperatorNorm():
                return np.linalg.norm(self.value(x.args[0]), 2, axis=(2, 3), keepdims=True)
            case nodes.Averaged():
                return self.value(x.arg).mean(axis=(0, 1), keepdims=True)
            case sp.BlockMatrix():
                parts, k = [self.value(y) for y in x.blocks], x.blockshape[1]
                draws = np.broadcast_shapes(*(part.shape[:2] for part in parts))
                parts = [np.broadcast_to(part, draws + part.shape[2:]) for part in parts]
                return np.block([parts[i : i + k] for i in range(0, len(parts), k)])
        return evaluated(x, self.value)

    def _derivative(self, x: sp.Derivative) -> Array:
        """Central differences of sixth order, on the same draws."""
        t, *others = x.variables
        f = sp.Derivative(x.expr, *others) if others else x.expr
        h = (abs(self.point[t]) or sp.S.One) / 200

        def at(k: int) -> Array:
            return replace(self, point={**self.point, t: self.point[t] + k * h}, known={}).value(f)

        return np.asarray(sum(w * (at(k) - at(-k)) for k, w in ((1, 45), (2, -9), (3, 1))) / float(60 * h))
