"""A function of one variable in float64, with what a quadrature needs to know of its shape."""

from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import sympy as sp

from rmtsym.core.lowering.arithmetic import Raw
from rmtsym.core.lowering.interpolate import Array
from rmtsym.core.lowering.run import exact_balls, float_function, run
from rmtsym.core.numeric import Values
from rmtsym.core.quadrature.integrable import critical_variance, require_convergence
from rmtsym.core.quadrature.landmarks import landmarks
from rmtsym.core.transcendental import precision

USUAL_REACH = 11.0  # standard deviations: exp(-x^2/4) is 7e-14 there


class Profile:
    """f on arrays, accurate beside its own size on the scale at which it is sampled."""

    def __init__(self, expr: sp.Expr, t: sp.Symbol, values: Values) -> None:
        self.expr, self.t, self.values = expr, t, values
        self._arithmetic = Raw()
        self._inputs = exact_balls(values, self._arithmetic)

    def __call__(self, t: Array) -> Array:
        """t has one row for each scale."""
        with np.errstate(all="ignore"):
            y: Array = run(self.expr, self._arithmetic, {**self._inputs, self.t: t})
            y = np.broadcast_to(y, t.shape)
            if self._cancels_below or not np.isfinite(y.sum()):
                y = self._repaired(t, np.array(y, dtype=float))
        return y

    def _repaired(self, t: Array, y: Array) -> Array:
        from rmtsym.core.evaluate import on_arrays

        size = np.abs(t)
        largest = size.max(axis=tuple(range(1, t.ndim)), keepdims=True)
        cancelled = (largest < 10 * self._cancels_below) & (size > 1e-9 * largest)
        overflowed = ~np.isfinite(y) & (size > 5)
        y[~np.isfinite(y)] = 0  # A node that rounds onto a singularity has no weight to speak of.
        if (again := cancelled | overflowed).any():
            fixed = {x: np.array(float(value)) for x, value in self.values}
            y[again] = on_arrays(self.expr, {**fixed, self.t: t[again]}, {})
        return y

    @cached_property
    def _cancels_below(self) -> float:
        """The scale of t under which float64 loses digits, as it does in t - tanh(t)."""
        t = np.geomspace(1e-12, 10, 105) * 1.0173  # off round numbers, where a kink would have no bound
        y, error = (
            np.nan_to_num(np.abs(x))
            for x in float_function(self.expr, self.t, self.values)(np.stack([t, -t]))
        )
        size = np.maximum.accumulate(y.max(axis=0))
        lossy = np.where(y, error, 0).max(axis=0) > 3e-14 * size + 1e-250  # An exact 0 is a flat piece.
        return float(t[lossy].max(initial=0))

    def require_variance(self, largest: float) -> None:
        square = sp.Pow(self.expr, 2, evaluate=False)
        require_convergence(square, critical_variance(square, self.t, self.values), largest)

    def marks(self, largest: float) -> tuple[Array, Array]:
        """The landmarks that matter to standard deviations up to this one, and their widths."""
        scale = 4.0 ** np.ceil(np.log2(max(largest, 1e-300)) / 2)
        return _marks(self.expr, self.t, self.values, scale)

    def reach(self, r: Array) -> float:
        """How many standard deviations hold f(r x)^2, for every r given."""
        x = np.linspace(-49.5, 49.5, 100)
        scales = np.geomspace(r[r > 0].min(), r.max(), 12) if r.any() else r[:1]
        with np.errstate(all="ignore"):
            y = run(self.expr, self._arithmetic, {**self._inputs, self.t: scales[:, None] * x})
            height = np.nan_to_num(np.log(np.abs(y)) - x * x / 4, nan=-np.inf, posinf=-np.inf, neginf=-np.inf)
        height = np.broadcast_to(height, (len(scales), len(x)))
        matters = (height > height.max(axis=1, keepdims=True) - 29).any(axis=0)
        return max(USUAL_REACH, float(np.abs(x[matters]).max(initial=-1)) + 0.5)


@lru_cache(maxsize=64)
def _marks(expr: sp.Expr, t: sp.Symbol, values: Values, scale: float) -> tuple[Any, Any]:
    with precision(20):
        found = [x for x in landmarks(expr, t, values, 0.0, scale / 3) if abs(x.point) < 50 * scale]
    return np.array([float(x.point) for x in found]), np.array([x.width for x in found])


@lru_cache(maxsize=64)
def profile(expr: sp.Expr, t: sp.Symbol, values: Values) -> Profile:
    return Profile(expr, t, values)
