"""One progress bar for all the trials of a call, drawn only if the call is long."""

import sys
from importlib import import_module
from time import monotonic
from typing import Any

DELAY = 2.0  # seconds
_INTERVAL = 0.1  # between drawings
_WIDTH = 24  # of the bar itself


class Bar:
    """One line that is rewritten in place: of stderr, or of a notebook's output.

    A check that asks for a second batch decides as it goes how many trials it needs, so it has no total.
    rich's live display is not used: it needs ipywidgets in a notebook, and takes over stdout and the cursor.
    """

    def __init__(self) -> None:
        self._batches: list[int] = []
        self._done = self._columns = 0
        self._output: Any = None  # the handle of a notebook's display
        self._start = monotonic()
        self._due = self._start + DELAY

    def expect(self, count: int) -> None:
        self._batches.append(count)

    def advance(self) -> None:
        self._done += 1
        if (now := monotonic()) >= self._due:
            self._due = now + _INTERVAL
            self._draw(now - self._start)

    def _draw(self, seconds: float) -> None:
        from rich.console import Console
        from rich.progress_bar import ProgressBar

        total = None if self._batches[1:] else self._batches[0]
        words = f"{self._done}{f'/{total}' if total else ''} trials, {seconds:.0f} s"
        console = Console(stderr=True)
        if console.is_jupyter:
            self._display(words)
        elif console.file.isatty() and console.is_interactive:
            with console.capture() as bar:
                console.print(ProgressBar(total, self._done, _WIDTH), end="")
            self._write(f"{bar.get()} {words}", _WIDTH + 1 + len(words))
        else:
            self._due = float("inf")

    def _display(self, words: str) -> None:
        """An export would keep every line that a carriage return had overwritten."""
        if self._output is None:
            self._output = import_module("IPython.display").display(
                {"text/plain": words}, raw=True, display_id=True
            )
        else:
            self._output.update({"text/plain": words}, raw=True)

    def _write(self, line: str, columns: int) -> None:
        print("\r" + " " * self._columns + "\r" + line, end="", file=sys.stderr, flush=True)
        self._columns = columns

    def close(self) -> None:
        if self._output is not None:
            self._display("")
        if self._columns:
            self._write("", 0)
