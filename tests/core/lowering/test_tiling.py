"""Formulas planned for tiles, against SymPy's own lambdify on the whole matrix."""

import numpy as np
import pytest
import sympy as sp

from rmtsym.core.lowering.run import run
from rmtsym.core.lowering.tiling import Tiling

a, b, x = sp.symbols("a b x", real=True)
FORMULAS = [
    x,
    sp.pi / 3,
    a + sp.exp(-b),
    a * b - x**2,
    1 - x / (a + b),
    (a + b) * (a * b + 1) * x - x * a + 1 / x,
    (a * b - x**2) ** sp.Rational(-3, 2) + sp.sqrt(a * b - x**2) * sp.acos(-x / sp.sqrt(a * b)),
    (a * x / (b + x**2)) ** -3 + (a + x) ** sp.Rational(1, 3) + x**11,
    sp.erf(x) * sp.exp(-a - b) - sp.sinh(x) ** 2 - sp.Max(a, b * x),
    sp.Piecewise((a * x, x > b / 9), (sp.log(b), a < b), (2, True)),
    sp.Piecewise((x, a > 2), (b, True)) + sp.log(1 + sp.exp(a * x)),
]


@pytest.mark.parametrize("shape", [(7, 5), (1, 5), (7, 1), (1, 1)])
def test_tiles_agree_with_the_whole_matrix(shape):
    rng = np.random.default_rng(0)
    A, B, X = rng.uniform(1, 3, (shape[0], 1)), rng.uniform(1, 3, shape[1]), rng.uniform(0.1, 0.9, shape)
    for formulas in (*([f] for f in FORMULAS), FORMULAS):
        tiling = Tiling(shape)
        fill = tiling.compiled(*(run(f, tiling, {a: A, b: B, x: tiling.inputs[0]}) for f in formulas))
        expected = [sp.lambdify((a, b, x), f, ["scipy", "numpy"])(A, B + 0 * X, X) + 0 * X for f in formulas]
        for i, j in np.ndindex(-(-shape[0] // 4), -(-shape[1] // 3)):
            tile = slice(4 * i, 4 * i + 4), slice(3 * j, 3 * j + 3)
            for found, right in zip(fill(*tile, X[tile]), expected, strict=True):
                np.testing.assert_allclose(found, right[tile], rtol=1e-13)


def test_a_long_formula_reuses_a_few_buffers():
    tiling = Tiling((4, 4))
    steps = [tiling.inputs[0]]
    for _ in range(30):
        steps.append(tiling.call("sin", steps[-1]))
    (result,) = tiling.compiled(steps[-1])(slice(4), slice(4), np.ones((4, 4)))
    assert result.base.size < 3 * 16
