"""Kernel matrices against neural-tangents: python benchmarks/kernels.py [PYTHON]

PYTHON is an interpreter that has neural-tangents (see peers/kernels.py). The digits need scikit-learn.
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from activations import ACTIVATIONS
from sklearn.datasets import load_digits
from timing import ms, seconds, table

import rmtsym as rs

Peer = Callable[..., tuple[float, np.ndarray]]


def start_peer(python: str, folder: Path) -> Peer:
    script = Path(__file__).parent / "peers/kernels.py"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen([python, script], text=True, **pipes)

    def run(X: np.ndarray, **task: object) -> tuple[float, np.ndarray]:
        np.save(folder / "X.npy", X)
        files = {"data": str(folder / "X.npy"), "out": str(folder / "K.npy")}
        print(json.dumps(task | files), file=process.stdin, flush=True)
        return float(process.stdout.readline()), np.load(folder / "K.npy")

    return run


def rows(X: np.ndarray, peer: Peer | None) -> Iterator[list[str]]:
    """X has rows of squared norm about d, as neural-tangents expects."""
    one_layer = [(name, 1, "nngp") for name in ("relu", "erf", "gelu", "tanh", "silu", "elu", "hardswish")]
    relu_time = None
    for name, depth, get in [*one_layer, *((name, 5, "ntk") for name in ("relu", "erf", "gelu"))]:
        w, b = (1, 0) if depth == 1 else (2, 0.05)
        if depth == 1:
            work = partial(rs.activation(name).kernel_matrix, X / np.sqrt(X.shape[1]))
        else:
            work = partial(rs.network(name, depth, w, b).ntk_matrix, X)
        K, ours = work(), seconds(work, repeats=7, cold=False)
        relu_time = relu_time or ours
        row = [name if depth == 1 else f"{name}, NTK at depth {depth}", ms(ours), f"{ours / relu_time:.1f}"]
        if peer is None or name in ("elu", "hardswish"):
            yield [*row, "–", "–", "–"]
            continue
        theirs, other = peer(X, name=name, depth=depth, get=get, w=w, b=b)
        gap = np.abs(other - K) / np.sqrt(np.outer(K.diagonal(), K.diagonal()))
        yield [*row, ms(theirs), f"{theirs / ours:.1f}", f"{gap.max():.0e}"]


def derivations() -> None:
    times = {x["name"]: seconds(lambda x=x: rs.activation(x["expr"]).kernel.expr) for x in ACTIVATIONS}
    slowest = max(times, key=times.get)
    row = [len(times), ms(float(np.median(list(times.values())))), f"{ms(times[slowest])} ({slowest})"]
    table("Deriving a kernel, with cold caches", ["activations", "median", "slowest"], [row])


if __name__ == "__main__":
    derivations()
    digits = load_digits().data
    datasets = {
        "2000 Gaussian rows in dimension 100": np.random.default_rng(0).standard_normal((2000, 100)),
        "1797 digits, not centred": digits / np.sqrt(np.mean(digits**2)),
    }
    with tempfile.TemporaryDirectory() as folder:
        peer = start_peer(sys.argv[1], Path(folder)) if sys.argv[1:] else None
        for title, X in datasets.items():
            header = ["", "rmtsym", "times its ReLU", "neural-tangents", "ratio", "largest gap"]
            table(title, header, rows(X, peer))
