"""The user's samples, in rows, with their class labels or their regression targets."""

from typing import Any

import numpy as np

from rmtsym.core import parameters
from rmtsym.core.errors import RmtsymError
from rmtsym.core.lowering.interpolate import Array
from rmtsym.gaussian.kernels.matrices import as_data
from rmtsym.laws.catalogue import MAX_CLASSES

MAX_SAMPLES = 20_000  # of a regression


def read_samples(X: Any, name: str) -> Array:
    data = as_data(X, name)
    if not len(data):
        raise RmtsymError(f"{name} has no rows; it needs one for each sample")
    parameters.require_finite(data, name)
    return data


def read_classes(y: Any, count: int) -> tuple[Any, Any]:
    """The distinct labels in order, and the index of each sample's."""
    labels = np.asarray(y)
    if labels.shape not in ((count,), (count, 1)):
        raise RmtsymError(
            f"y has shape {labels.shape}, but must hold one label for each of the {count} rows of X"
        )
    labels = np.array(labels.ravel().tolist())
    if labels.dtype == object or (missing := labels.astype(str) == "nan").any():
        row = "" if labels.dtype == object else f" in row {missing.argmax()}"
        raise RmtsymError(f"y has a missing label{row}; remove that sample")
    found, index = np.unique(labels, return_inverse=True)
    if len(found) == 1:
        raise RmtsymError(f"y holds one class only ({found[0]}); a classifier needs at least two")
    if len(found) > MAX_CLASSES:
        raise RmtsymError(
            f"y has {len(found)} distinct labels, and a mixture has at most {MAX_CLASSES} classes"
        )
    return found, index


def read_pair(X: Any, y: Any, suffix: str = "") -> tuple[Array, Array]:
    """Samples, and their targets as a matrix."""
    X = read_samples(X, f"X{suffix}").copy()
    if np.asarray(y).dtype.kind in "US":
        raise RmtsymError(
            f"y{suffix} holds text, but regression needs numbers; code the classes as ±1, or one-hot"
        )
    targets = parameters.as_array(y, f"y{suffix}")
    if targets.ndim not in (1, 2) or len(targets) != len(X):
        raise RmtsymError(
            f"y{suffix} has shape {targets.shape} and X{suffix} has {len(X)} rows; samples are the rows of "
            "both"
        )
    if len(X) > MAX_SAMPLES:
        raise RmtsymError(
            f"X{suffix} has {len(X):,} rows, past the limit of {MAX_SAMPLES:,}; take a subsample"
        )
    return X, read_samples(targets.reshape(len(X), -1), f"y{suffix}").copy()


def _coded(y: Any, y_test: Any = ()) -> tuple[Any, Any]:
    """Class labels as targets: ±1 for two classes, and one-hot for more."""
    both = np.concatenate([np.ravel(y), np.ravel(y_test)]) if len(y_test) else np.ravel(y)
    labels, index = read_classes(both, len(y) + len(y_test))
    targets = 2.0 * index - 1 if len(labels) == 2 else np.eye(len(labels))[index]
    return targets[: len(y)], targets[len(y) :]


def _split(X: Any, y: Any) -> tuple[Any, Any, Any, Any]:
    """Training data, and a random third of the samples as test data."""
    X, y = read_samples(X, "X"), np.asarray(y)
    if len(y) != len(X) or len(X) < 3:
        raise RmtsymError(
            f"X has {len(X)} rows and y has {len(y)}; give one label for each of 3 or more samples"
        )
    test, train = np.split(np.random.default_rng(0).permutation(len(X)), [len(X) // 3])
    return X[train], y[train], X[test], y[test]


def regression_data(X: Any, y: Any, X_test: Any = None, y_test: Any = None) -> tuple[Any, Any, Any, Any]:
    """Without test data, a third is held out. Whole numbers with few values, and text, are class labels."""
    if X_test is None and y_test is None:
        X, y, X_test, y_test = _split(X, y)
    own = np.asarray(y)
    if own.ndim == 1 and (
        own.dtype.kind not in "fiu" or (np.all(own % 1 == 0) and len(np.unique(own)) <= 10)
    ):
        y, y_test = _coded(y, () if y_test is None else y_test)
    return X, y, X_test, y_test
