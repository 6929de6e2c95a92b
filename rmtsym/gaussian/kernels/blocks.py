"""Turning a block of covariances into a block of a kernel: most entries tile by tile, the rest one by one."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from typing import Any, NamedTuple, TypeVar

import numpy as np

from rmtsym.core.lowering.interpolate import Array
from rmtsym.core.lowering.tiling import Buffers, Tiling
from rmtsym.core.quadrature.pairs import MAX_SPREAD
from rmtsym.gaussian.kernels.entries import Dense, Kernel, Scales
from rmtsym.reference.isolation import waiting

_TILE = 300  # rows and columns: enough to hide the cost of a call, and few enough to stay in the cache
_WORTH_A_TABLE = 4000  # entries

T = TypeVar("T")

# The angles of the entries (i, j), given their rounded correlations.
Angles = Callable[[Any, Any, Array], Array]
Left = tuple[Any, Any, Array]  # the rows, columns and correlations of entries that are still to do


class Gram:
    """x y', of which only the parts that are asked for are ever formed."""

    def __init__(self, x: Array, y: Array) -> None:
        self.x, self.y, self.shape = x, y, (len(x), len(y))

    def __getitem__(self, index: tuple[Any, Any]) -> Array:
        rows, columns = (k if isinstance(k, slice) else k.ravel() for k in index)
        return self.x[rows] @ self.y[columns].T


class Block(NamedTuple):
    """Covariances q12, with the variances of the rows and of the columns."""

    q12: Any  # a matrix, or a Gram
    q1: Array
    q2: Array
    symmetric: bool
    angles: Angles


def in_threads(work: Callable[..., T], tasks: Iterable[tuple[Any, ...]]) -> list[T]:
    """The results in order. The caller's thread works too, since waking it for each result is costly."""
    tasks = list(tasks)
    others = min(os.cpu_count() or 1, 8, len(tasks) // 2) - 1
    if others < 1:
        return [work(*task) for task in tasks]
    queue, results = enumerate(tasks), dict[int, T]()

    def serve() -> None:
        try:
            for k, task in queue:
                results[k] = work(*task)
        finally:
            list(queue)  # After an error or Ctrl-C, the others find nothing left to do.

    with waiting(), ThreadPoolExecutor(others) as pool:
        running = [pool.submit(serve) for _ in range(others)]
        serve()
        for future in running:
            future.result()
    return [results[k] for k in range(len(tasks))]


def tiles(shape: tuple[int, ...], symmetric: bool, size: int = _TILE) -> Iterator[tuple[slice, slice]]:
    """The tiles of a matrix, or those on and above the diagonal."""
    for i, j in product(range(0, shape[0], size), range(0, shape[1], size)):
        if not symmetric or j >= i:
            yield slice(i, i + size), slice(j, j + size)


def put(out: Array, rows: slice, columns: slice, values: Any, symmetric: bool) -> None:
    """Write a tile, and its mirror image."""
    out[rows, columns] = values
    if symmetric and rows == columns:
        tile = out[rows, columns]
        np.copyto(tile, tile.T.copy(), where=np.tri(len(tile), k=-1, dtype=bool))
    elif symmetric:
        out[columns, rows] = (
            values.T if np.shape(values) == out[rows, columns].shape else out[rows, columns].T
        )


def transform(
    kernel: Kernel,
    block: Block,
    a: Scales,
    b: Scales,
    out: Array,
    scale: float = 1,
    shift: float = 0,
    floor: float = 0,
) -> Left:
    """Write scale * kernel + shift to `out`, which may be the block itself.

    Returns the rows, columns and angles of the entries that were computed one by one. Their errors are
    judged beside `floor` too, which is the least that the caller adds to them.
    """
    if (dense := kernel.by_formula(a, b)) is not None:
        left = _by_tiles(dense, block.q12, a, b, block.symmetric, out, scale, shift)
    else:
        left = list(_by_groups(kernel, block, a, b, out, scale, shift))
    i, j, theta = angles_of(block, left)
    values = kernel.scattered(a(i), b(j), theta, floor / (scale or 1))
    finish(out, block, i, j, scale * values + shift, scale * a.norm**2 + shift)
    return i, j, theta


def scales_of(kernel: Kernel, block: Block) -> tuple[Scales, Scales]:
    a = kernel.scales(block.q1)
    return a, a if block.symmetric else kernel.scales(block.q2)


def angles_of(block: Block, left: list[Left]) -> Left:
    i, j, rho = map(np.concatenate, zip(*left, strict=True))
    return i, j, block.angles(i, j, rho)


def finish(out: Array, block: Block, i: Any, j: Any, values: Array, diagonal: Array) -> None:
    out[i, j] = values
    if block.symmetric:
        out[j, i] = values
        np.fill_diagonal(out, diagonal)


def _inverse(r: Array) -> Array:
    return 1 / np.where(r > 0, r, 1)


def _correlations(q12: Any, a: Scales, b: Scales) -> Callable[[slice, slice], Array]:
    """The tiles of rho, each in a buffer of the calling thread. Data are normalised before their product."""
    inverse_a, inverse_b, buffers = _inverse(a.r)[:, None], _inverse(b.r), Buffers()
    if isinstance(q12, Gram):
        x = q12.x * inverse_a
        y = x if a is b else q12.y * inverse_b[:, None]

    def tile(rows: slice, columns: slice) -> Array:
        (rho,) = buffers(1, (len(a.r[rows]), len(b.r[columns])))
        if isinstance(q12, Gram):
            np.matmul(x[rows], y[columns].T, out=rho)
        else:
            np.multiply(q12[rows, columns], inverse_b[columns], out=rho)
            rho *= inverse_a[rows]
        return rho

    return tile


def each_tile(
    q12: Any, a: Scales, b: Scales, symmetric: bool, lo: float, hi: float, write: Callable[..., None]
) -> list[Left]:
    """Call write(rows, columns, rho, outside) on each tile, and list the entries outside [lo, hi]."""
    correlations = _correlations(q12, a, b)

    def work(rows: slice, columns: slice) -> Left:
        rho = correlations(rows, columns)
        on_diagonal = symmetric and rows == columns
        if on_diagonal:
            np.fill_diagonal(rho, (lo + hi) / 2)
        i = j = np.arange(0)
        if rho.min() < lo or rho.max() > hi:
            outside = (rho < lo) | (rho > hi)
            i, j = np.divmod(np.flatnonzero(np.triu(outside, 1) if on_diagonal else outside), rho.shape[1])
        left = i + rows.start, j + columns.start, rho[i, j]
        with np.errstate(all="ignore"):
            write(rows, columns, rho, (i, j))
        return left

    return in_threads(work, tiles(q12.shape, symmetric))


def _by_tiles(
    dense: Dense | None,
    q12: Any,
    a: Scales,
    b: Scales,
    symmetric: bool,
    out: Array,
    scale: float,
    shift: float,
) -> list[Left]:
    if dense is None:
        return each_tile(q12, a, b, symmetric, 1, -1, lambda *_: None)
    tiling = Tiling(q12.shape)
    fill = tiling.compiled(tiling.add(tiling.multiply(scale, dense.plan(tiling)), shift))

    def write(rows: slice, columns: slice, rho: Array, _: Any) -> None:
        put(out, rows, columns, fill(rows, columns, rho)[0], symmetric)

    return each_tile(q12, a, b, symmetric, dense.lo, dense.hi, write)


def _groups(r: Array) -> list[Any]:
    """The rows, by bands of r that are narrow enough for one table."""
    positive = r[r > 0]
    if len(positive) == len(r) and r.max() <= MAX_SPREAD * r.min():
        return [slice(None)]
    spread = np.log(positive.max() / positive.min()) if len(positive) else 0
    edges = positive.min(initial=1e300) * np.exp(
        np.linspace(0, spread, 2 + int(spread / np.log(MAX_SPREAD)))[:-1]
    )
    bands = np.searchsorted(edges, r, side="right")
    return [np.flatnonzero(bands == band) for band in np.unique(bands)]


def _by_groups(
    kernel: Kernel, block: Block, a: Scales, b: Scales, out: Array, scale: float, shift: float
) -> Iterator[Left]:
    row_groups = _groups(a.r)
    column_groups = row_groups if block.symmetric else _groups(b.r)
    for (k, rows), (l, columns) in product(enumerate(row_groups), enumerate(column_groups)):
        if block.symmetric and l < k:
            continue
        i, j = np.arange(len(a.r))[rows], np.arange(len(b.r))[columns]
        whole = isinstance(rows, slice) and isinstance(columns, slice)
        q12 = block.q12 if whole else block.q12[np.ix_(i, j)]
        x, y, part = a(rows), b(columns), out if whole else q12
        dense = None
        if len(i) * len(j) > _WORTH_A_TABLE:
            dense = (not whole and kernel.by_formula(x, y)) or kernel.by_table(
                x, y, *_usual_correlations(q12, x, y)
            )
        for u, v, rho in _by_tiles(dense, q12, x, y, block.symmetric and k == l, part, scale, shift):
            yield i[u], j[v], rho
        if not whole:
            out[np.ix_(i, j)] = part
            if block.symmetric and k != l:
                out[np.ix_(j, i)] = part.T


def _usual_correlations(q12: Array, a: Scales, b: Scales) -> tuple[float, float]:
    """A range that holds all but a few entries, judged from some rows."""
    rows = np.linspace(0, len(a.r) - 1, min(len(a.r), 40_000 // q12.shape[1] + 2)).astype(int)
    rho = q12[rows, :] * _inverse(a.r[rows, None]) * _inverse(b.r)
    theta = np.arccos(rho[np.abs(rho) < 1 - 1e-9])
    if not len(theta):
        return 0, 0
    lo, hi = theta.min(), theta.max()
    margin = 0.2 * (hi - lo) + 1e-3
    return np.cos(min(hi + margin, (hi + np.pi) / 2)), np.cos(max(lo - margin, lo / 2))
