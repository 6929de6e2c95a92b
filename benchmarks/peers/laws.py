"""Time one task in another package for spectral laws, and print one line of JSON.

The peers are not dependencies, and each needs an environment of its own:

    python -m venv peer-rmtool && peer-rmtool/bin/pip install rmtool==1.0.0
    python -m venv peer-freealg && peer-freealg/bin/pip install freealg==0.12.2
    python -m venv peer-skrmt && peer-skrmt/bin/pip install scikit-rmt==2.1.1

    peer-rmtool/bin/python benchmarks/peers/laws.py rmtool-density

"seconds" is the least wall time over some runs, from construction and with SymPy's cache cleared, and
"cpu_seconds" the least CPU time. The whole input is `np.linspace(*grid)`; "points" is a sample of it, and
"values" has the peer's answers there. Marchenko-Pastur has c = 1/2.
"""

import json
import sys
import time
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from typing import Any

import numpy as np

Result = dict[str, Any]

C = 0.5
POINTS = (0.01, 3.0, 10**6)
LEVELS = (0.0001, 0.9999, 10**4)


def timed(work: Callable[[], Any]) -> tuple[Any, Result]:
    """Run up to 20 times, and start no run after 3 seconds."""
    wall: list[float] = []
    cpu: list[float] = []
    while len(wall) < 20 and sum(wall) < 3:
        if "sympy" in sys.modules:
            sys.modules["sympy"].core.cache.clear_cache()
        start, cpu_start = time.perf_counter(), time.process_time()
        answer = work()
        wall.append(time.perf_counter() - start)
        cpu.append(time.process_time() - cpu_start)
    return answer, {"seconds": min(wall), "cpu_seconds": min(cpu)}


def on_grid(function: Callable[[Any], Any], grid: tuple[float, float, int]) -> Result:
    points = np.linspace(*grid)
    values, times = timed(lambda: function(points))
    sample = slice(None, None, points.size // 200)
    return {**times, "grid": grid, "points": points[sample].tolist(), "values": values[sample].tolist()}


def rmtool_density() -> Result:
    """Population {1, 3, 7} and c = 1/10. The "edges" are its candidates, the real branch points."""
    import rmtool
    from sympy import Rational

    found = {}

    def density(x: Any) -> Any:
        population = rmtool.atomLmz([1, 3, 7], [Rational(1, 3)] * 3)
        found["info"] = rmtool.Lmz2pdf(rmtool.AtimesWish(population, Rational(1, 10)), x)
        return found["info"].best_density()

    result = on_grid(density, (0.01, 11.0, 2000))
    roots = np.array(found["info"].multipleroots, dtype=complex).ravel()
    return {**result, "edges": np.unique(roots.real[abs(roots.imag) < 1e-9]).tolist()}


def rmtool_moments(product: bool) -> Result:
    """Moments 0 to 10, in a symbolic c, of Wigner plus Wishart or of Wishart times Wishart."""
    import rmtool

    def moments() -> Any:
        wishart = rmtool.wishartpol(rmtool.c)
        law = rmtool.AtimesB(wishart, wishart) if product else rmtool.AplusB(rmtool.wignerpol(), wishart)
        return rmtool.Lmz2MomS(law, 10)

    values, times = timed(moments)
    return {**times, "values": [str(moment) for moment in values]}


def freealg_density() -> Result:
    from freealg.distributions import MarchenkoPastur

    return on_grid(lambda x: MarchenkoPastur(C).density(x), POINTS)


def skrmt(method: str, grid: tuple[float, float, int]) -> Result:
    from skrmt.ensemble.spectral_law import MarchenkoPasturDistribution

    return on_grid(lambda x: getattr(MarchenkoPasturDistribution(ratio=C), method)(x), grid)


TASKS: dict[str, tuple[str, Callable[[], Result]]] = {
    "rmtool-density": ("rmtool", rmtool_density),
    "rmtool-sum-moments": ("rmtool", partial(rmtool_moments, product=False)),
    "rmtool-product-moments": ("rmtool", partial(rmtool_moments, product=True)),
    "freealg-density": ("freealg", freealg_density),
    "skrmt-density": ("scikit-rmt", partial(skrmt, "pdf", POINTS)),
    "skrmt-cdf": ("scikit-rmt", partial(skrmt, "cdf", POINTS)),
    "skrmt-quantiles": ("scikit-rmt", partial(skrmt, "ppf", LEVELS)),
}

if __name__ == "__main__":
    if len(sys.argv) != 2 or sys.argv[1] not in TASKS:
        sys.exit(f"Give one task: {', '.join(TASKS)}")
    peer, task = TASKS[sys.argv[1]]
    print(json.dumps({"task": sys.argv[1], "peer": peer, "version": version(peer), **task()}))
