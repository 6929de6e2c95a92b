"""Taking a block of covariances through the layers of a network."""

from typing import Any

import numpy as np
import sympy as sp

from rmtsym.core.lowering.interpolate import Array
from rmtsym.core.lowering.tiling import Tiling
from rmtsym.gaussian.kernels import blocks
from rmtsym.gaussian.kernels.angles import carried
from rmtsym.gaussian.kernels.blocks import Block, Left
from rmtsym.gaussian.kernels.entries import Kernel, Scales, planned


def network_block(
    kernel: Kernel, slope: Kernel | None, depth: int, w: float, b: float, block: Block
) -> Array:
    """K after so many layers, or the tangent kernel if the derivative's kernel `slope` is given."""
    gram, K = block.q12, np.empty(block.q12.shape)
    block, result = block._replace(q12=K), K if slope is None else np.empty_like(K)
    is_whole = slope is None or not block.symmetric  # Fused layers keep only the upper triangle.

    def start(rows: slice, columns: slice) -> None:
        tile = gram[rows, columns]
        blocks.put(K, rows, columns, tile, block.symmetric and is_whole)
        if slope is not None:
            result[rows, columns] = tile

    blocks.in_threads(start, blocks.tiles(K.shape, block.symmetric))
    for _ in range(depth):
        x, y = blocks.scales_of(kernel, block)
        if slope is None:
            left = blocks.transform(kernel, block, x, y, K, w, b, b)
        elif (fused := _fused_layer(kernel, slope, block, x, y, result, w, b)) is not None:
            left, is_whole = fused, not block.symmetric
        else:
            if not is_whole:
                _mirror(K, result)
                is_whole = True
            factor, floor = np.empty_like(K), b / (max(result.max(), -result.min()) or 1)
            blocks.transform(slope, block, *blocks.scales_of(slope, block), factor, w, 0, floor)
            left = blocks.transform(kernel, block, x, y, K, w, b, b)
            result *= factor
            result += K
        q1, q2 = w * x.norm**2 + b, w * y.norm**2 + b
        block = Block(K, q1, q2, block.symmetric, carried(kernel, block, *left, q1, q2, w, b))
    if not is_whole:
        _mirror(result)
    return result


def _mirror(*matrices: Array) -> None:
    tasks = ((K, i, j) for K in matrices for i, j in blocks.tiles(K.shape, True))
    blocks.in_threads(lambda K, i, j: blocks.put(K, i, j, K[i, j].copy(), True), tasks)


def _fused_layer(
    kernel: Kernel, slope: Kernel, block: Block, x: Scales, y: Scales, tangent: Array, w: float, b: float
) -> Left | None:
    """Both closed forms in one visit to each tile, sharing their roots and arcs. None if either is unfit."""
    K, (dx, dy) = block.q12, blocks.scales_of(slope, block)
    first, second = kernel.by_formula(x, y), slope.by_formula(dx, dy)
    if first is None or second is None:
        return None
    tiling = Tiling(K.shape, inputs=2)
    value, derivative = planned(sp.Tuple(kernel.in_rho, slope.in_rho), x, y, tiling)
    new = tiling.tile(tiling.add(tiling.multiply(w, value), b))
    fill = tiling.compiled(new, tiling.add(new, tiling.multiply(w, derivative, tiling.inputs[1])))
    diagonal = w * x.norm**2 + b
    tangent_diagonal = diagonal + w * dx.norm**2 * tangent.diagonal() if block.symmetric else diagonal

    def write(rows: slice, columns: slice, rho: Array, outside: Any) -> None:
        theta = tangent[rows, columns]
        kept = theta[outside]
        K[rows, columns], theta[:] = fill(rows, columns, rho, theta)
        theta[outside] = kept

    lo, hi = max(first.lo, second.lo), min(first.hi, second.hi)
    i, j, angle = blocks.angles_of(block, blocks.each_tile(K, x, y, block.symmetric, lo, hi, write))
    values = w * kernel.scattered(x(i), y(j), angle) + b
    blocks.finish(K, block, i, j, values, diagonal)
    inherited = w * slope.scattered(dx(i), dy(j), angle) * tangent[i, j]
    blocks.finish(tangent, block, i, j, values + inherited, tangent_diagonal)
    return i, j, angle
