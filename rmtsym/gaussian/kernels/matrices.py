"""From data to a kernel matrix, or to the NNGP and tangent kernels of a network, in bounded memory."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from rmtsym.core import parameters
from rmtsym.core.errors import RmtsymError
from rmtsym.core.lowering.interpolate import Array
from rmtsym.core.quadrature.nested import nested
from rmtsym.gaussian.kernels.blocks import Block, in_threads, put, tiles, transform
from rmtsym.gaussian.kernels.entries import Kernel

_BLOCK = 2500  # rows and columns at once
_REMEASURED = 0.05  # Smaller angles are measured on the data, since arccos would magnify rounding.
_TRACKED = 1e-5  # Smaller angles are carried through the layers apart from the covariances.
_BLAS = ThreadpoolController()


def as_data(X: Any, name: str) -> Array:
    """A matrix with one sample in each row."""
    data = parameters.as_array(X, name)
    if data.ndim != 2 or not data.shape[1]:
        hint = f"; for one sample pass {name}[None, :], and for one feature {name}[:, None]" * (
            data.ndim == 1
        )
        raise RmtsymError(
            f"{name} has shape {data.shape}, but must be a matrix with one sample in each row{hint}"
        )
    return np.ascontiguousarray(data)


def _variances(X: Array, name: str) -> Array:
    with np.errstate(all="ignore"):
        q: Array = np.vecdot(X, X)
    if len(bad := np.flatnonzero(~(q < 1e150))):
        row = X[bad[0]]
        if not np.isfinite(row).all():
            column = int(np.isfinite(row).argmin())
            raise RmtsymError(
                f"{name} holds {row[column]} in row {bad[0]}, column {column}; remove or fill it"
            )
        raise RmtsymError(f"row {bad[0]} of {name} has a squared norm over 1e150; scale the data down")
    return q


def _angles(X: Array, Y: Array, i: Any, j: Any, rho: Array) -> Array:
    theta = np.arccos(np.clip(rho, -1, 1))
    near = np.flatnonzero(np.abs(rho) > np.cos(_REMEASURED))
    for rows in np.array_split(near, len(near) * X.shape[1] // 2**18 + 1):
        x, y = (z / np.linalg.norm(z, axis=1, keepdims=True) for z in (X[i[rows]], Y[j[rows]]))
        theta[rows] = 2 * np.arctan2(np.linalg.norm(x - y, axis=1), np.linalg.norm(x + y, axis=1))
    return theta


def by_blocks(X: Any, Y: Any, work: Callable[[Block], Array], scale: float = 1, shift: float = 0) -> Array:
    """Apply `work` to each block of the covariances scale * x.y + shift."""
    symmetric = Y is None or Y is X
    X = as_data(X, "X")
    Y = X if symmetric else as_data(Y, "Y")
    if X.shape[1] != Y.shape[1]:
        raise RmtsymError(
            f"X has {X.shape[1]} columns and Y has {Y.shape[1]}; samples are rows, of one length"
        )
    q1, q2 = _variances(X, "X"), _variances(Y, "Y")
    if (scale, shift) != (1, 0):
        X, Y = (np.hstack([Z * np.sqrt(scale), np.full((len(Z), 1), np.sqrt(shift))]) for Z in (X, Y))
        q1, q2 = _variances(X, "X"), _variances(Y, "Y")

    def block(rows: slice, columns: slice) -> Array:
        x, y, mirrored = X[rows], Y[columns], symmetric and rows == columns
        q12 = np.empty((len(x), len(y)))
        in_threads(lambda i, j: put(q12, i, j, x[i] @ y[j].T, mirrored), tiles(q12.shape, mirrored))
        return work(Block(q12, q1[rows], q2[columns], mirrored, partial(_angles, x, y)))

    shape = len(X), len(Y)
    # The tiles have threads of their own, with which those of BLAS would only compete.
    with _BLAS.limit(limits=1, user_api="blas"):
        if min(shape) > 0 and max(shape) <= _BLOCK:
            return block(slice(None), slice(None))
        out = np.empty(shape)
        for rows, columns in tiles(shape, symmetric, _BLOCK):
            put(out, rows, columns, block(rows, columns), symmetric and rows != columns)
    return out


def kernel_block(kernel: Kernel, block: Block) -> Array:
    transform(kernel, block, block.q12)
    return block.q12


def network_block(
    kernel: Kernel, slope: Kernel | None, depth: int, w: float, b: float, block: Block
) -> Array:
    """K after so many layers, or the tangent kernel if the derivative's kernel `slope` is given."""
    K = block.q12
    tangent, scratch = (K, K) if slope is None else (K.copy(), np.empty_like(K))
    for _ in range(depth):
        if slope is not None:
            transform(slope, block, scratch, w)
        seen: list[tuple[Any, Any, Array]] = []

        def recorded(i: Any, j: Any, rho: Array, block: Block = block, seen: Any = seen) -> Array:
            seen.append((i, j, block.angles(i, j, rho)))
            return np.asarray(seen[0][2])

        q1, q2 = transform(kernel, block._replace(angles=recorded), K, w, b)
        block = Block(K, q1, q2, block.symmetric, _carried(kernel, block, *seen[0], q1, q2, w, b))
        if slope is not None:
            in_threads(
                partial(_accumulate, tangent, scratch, K), ((slice(k, k + 32),) for k in range(0, len(K), 32))
            )
    return tangent


def _accumulate(tangent: Array, slope: Array, K: Array, rows: slice) -> None:
    tangent[rows] *= slope[rows]
    tangent[rows] += K[rows]


def _carried(
    kernel: Kernel, old: Block, i: Any, j: Any, theta: Array, q1: Array, q2: Array, w: float, b: float
) -> Callable[[Any, Any, Array], Array]:
    """The angles of the next layer. Those that stay tiny come from E|y1/|y1| - y2/|y2||^2, which cancels nothing."""
    n1, n2 = np.sqrt(q1[i]), np.sqrt(q2[j])
    close = (np.sin(theta) < _TRACKED) & (np.abs(old.q12[i, j]) > n1 * n2 * np.cos(_TRACKED))
    i, j, sign = i[close], j[close], np.sign(old.q12[i[close], j[close]])
    columns = np.sqrt(old.q1[i]), np.sqrt(old.q2[j]), theta[close], n1[close], n2[close] * sign
    (r1, r2, theta, n1, n2), back = np.unique(np.stack(columns), axis=1, return_inverse=True)
    gap = b * (1 / n1 - 1 / n2) ** 2
    if len(theta):
        f = kernel.profile
        gap += w * nested(
            f, f, r1, r2, theta, lambda y, _: 1e-6 * y + 1e-28, lambda x, y, k: (x / n1[k] - y / n2[k]) ** 2
        )
    small = 2 * np.arcsin(np.sqrt(gap) / 2)[back.ravel()]
    small[small < 1e-15] = 0
    keys, known = i * len(q2) + j, np.where(sign > 0, small, np.pi - small)
    order = np.argsort(keys)

    def angles(i: Any, j: Any, rho: Array) -> Array:
        theta = np.arccos(np.clip(rho, -1, 1))
        for key in (i * len(q2) + j, j * len(q2) + i)[: (1 + old.symmetric) * bool(len(keys))]:
            at = order[np.minimum(np.searchsorted(keys, key, sorter=order), len(keys) - 1)]
            theta = np.where(keys[at] == key, known[at], theta)
        return np.asarray(theta)

    return angles
