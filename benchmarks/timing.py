"""What the benchmarks share: cold caches, a timer, and a table."""

import gc
import sys
import time
from collections.abc import Callable, Iterable

from sympy.core.cache import clear_cache


def clear_caches() -> None:
    """SymPy's cache, and every memoised function in rmtsym."""
    clear_cache()
    for name, module in list(sys.modules.items()):
        if name.startswith("rmtsym."):
            for member in vars(module).values():
                if callable(getattr(member, "cache_clear", None)):
                    member.cache_clear()


def seconds(work: Callable[[], object], repeats: int = 3, cold: bool = True) -> float:
    """The least wall time over some runs."""
    times = []
    for _ in range(repeats):
        if cold:
            clear_caches()
        gc.collect()
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def table(title: str, header: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    """Print Markdown, a row at a time."""
    header = list(header)
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def ms(time: float) -> str:
    return f"{1e3 * time:,.1f} ms" if time < 0.1 else f"{1e3 * time:,.0f} ms"
