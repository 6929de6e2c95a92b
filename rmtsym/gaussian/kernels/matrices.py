"""From data to a kernel matrix, block by block, in bounded memory."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from rmtsym.core import parameters
from rmtsym.core.errors import RmtsymError
from rmtsym.core.lowering.interpolate import Array
from rmtsym.gaussian.kernels.blocks import Block, Gram, put, scales_of, tiles, transform
from rmtsym.gaussian.kernels.entries import Kernel
from rmtsym.reference.blas import one_blas_thread

_BLOCK = 2500  # rows and columns at once
_REMEASURED = 0.05  # Smaller angles are measured on the data, since arccos would magnify rounding.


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
        parameters.require_finite(X, name)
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
        return work(Block(Gram(x, y), q1[rows], q2[columns], mirrored, partial(_angles, x, y)))

    shape = len(X), len(Y)
    # The tiles have threads of their own, with which those of BLAS would only compete.
    with one_blas_thread():
        if min(shape) > 0 and max(shape) <= _BLOCK:
            return block(slice(None), slice(None))
        out = np.empty(shape)
        for rows, columns in tiles(shape, symmetric, _BLOCK):
            put(out, rows, columns, block(rows, columns), symmetric and rows != columns)
    return out


def kernel_block(kernel: Kernel, block: Block) -> Array:
    out = np.empty(block.q12.shape)
    transform(kernel, block, *scales_of(kernel, block), out)
    return out
