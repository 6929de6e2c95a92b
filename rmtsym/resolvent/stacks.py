"""Stacks of matrices, one for each point of a sweep or one for all, which stay diagonal where they can."""

from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from mpmath import mp


class Diagonal(NamedTuple):
    """One row for each point of the sweep, or one for all."""

    entries: Any


def dense(x: Any) -> Any:
    return x.entries[..., None] * np.eye(x.entries.shape[-1], dtype=int) if isinstance(x, Diagonal) else x


def largest(x: Any) -> Any:
    """The size of the largest entry, for each point of the sweep."""
    x = x.entries if isinstance(x, Diagonal) else x
    return np.abs(x).reshape(len(x), -1).max(axis=1)


def product(a: Any, b: Any) -> Any:
    if isinstance(a, Diagonal):
        return Diagonal(a.entries * b.entries) if isinstance(b, Diagonal) else a.entries[..., None] * b
    if isinstance(b, Diagonal):
        return a * b.entries[..., None, :]
    return np.tensordot(a, b[0], 1) if len(b) == 1 else a @ b


def trace(factors: list[Any]) -> Any:
    """Tr(A D B E) = d' (A' * B) e for fixed A and B and diagonal D and E."""
    full = [k for k, x in enumerate(factors) if not isinstance(x, Diagonal)]
    if not full:
        return reduce(product, factors).entries.sum(axis=-1)
    if factors[0] is factors[full[0]] and factors[0].shape[1] == 1:
        return reduce(product, factors)[:, 0, 0]
    factors = factors[full[0] :] + factors[: full[0]]
    runs: list[list[Any]] = []
    for x in factors:
        if isinstance(x, Diagonal):
            runs[-1][1] = runs[-1][1] * x.entries
        else:
            runs.append([x, np.ones((1, x.shape[2]), dtype=int)])
    if len(runs) == 1:
        return (np.diagonal(runs[0][0], axis1=1, axis2=2) * runs[0][1]).sum(axis=-1)
    if len(runs) == 2 and len(runs[0][0]) == len(runs[1][0]) == 1:
        ((A,), d), ((B,), e) = runs
        return ((d @ (A.T * B)) * e).sum(axis=-1)
    count = max(len(x) for run in runs for x in run)
    scaled = ([x[k % len(x)] * d[k % len(d)] for x, d in runs] for k in range(count))
    return np.array([(reduce(np.matmul, parts[:-1]) * parts[-1].T).sum() for parts in scaled])


def inverse(x: Any) -> Any:
    """NaN where there is none."""
    if isinstance(x, Diagonal):
        return Diagonal(1 / x.entries)
    if x.dtype == object:
        return np.array([mp.inverse(mp.matrix(y.tolist())).tolist() for y in x], dtype=object)
    try:
        return np.linalg.inv(x)
    except np.linalg.LinAlgError:
        return x * np.nan


def without_noise(values: Any) -> Any:
    """Computed eigenvalues, with those that rounding cannot tell from 0 made 0."""
    return np.where(np.abs(values) < 1e-15 * len(values) ** 0.5 * np.abs(values).max(), 0, values)
