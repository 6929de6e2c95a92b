"""Time neural-tangents on one network, under its own interpreter.

    pip install neural-tangents==0.6.5 jax==0.4.30 jaxlib==0.4.30 tensorflow==2.22.1 tf2jax==0.3.6
    python benchmarks/peers/kernels.py

Each line of standard input is a JSON task. The matrix goes to the file `out`, and the seconds to
standard output. Compilation is not timed, and neural-tangents runs in float64, as rmtsym does.
"""

import json
import sys
import time

import jax
import numpy as np
from neural_tangents import stax

jax.config.update("jax_enable_x64", True)
LAYERS = {
    "relu": stax.Relu,
    "erf": stax.Erf,
    "gelu": stax.Gelu,
    "tanh": lambda: stax.ElementwiseNumerical(jax.numpy.tanh, deg=25),
    "silu": lambda: stax.ElementwiseNumerical(jax.nn.silu, deg=25),
}

for line in sys.stdin:
    task = json.loads(line)
    dense = stax.Dense(1, W_std=task["w"] ** 0.5, b_std=task["b"] ** 0.5 or None)
    kernel = jax.jit(
        stax.serial(*[dense, LAYERS[task["name"]]()] * task["depth"], dense)[2], static_argnames="get"
    )
    X = jax.numpy.asarray(np.load(task["data"]))
    times = []
    while len(times) < 2 or (len(times) < 8 and sum(times[1:]) < 2):
        start = time.perf_counter()
        K = kernel(X, None, get=task["get"]).block_until_ready()
        times.append(time.perf_counter() - start)
    np.save(task["out"], K)
    print(min(times[1:]), flush=True)
