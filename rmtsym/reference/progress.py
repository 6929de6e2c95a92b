"""One progress bar for all the trials of a call, drawn only if the call is long."""

import sys
from time import monotonic

DELAY = 2.0  # seconds
_INTERVAL = 0.1  # between drawings
_WIDTH = 24  # of the bar itself


class Bar:
    """One line of stderr, rewritten in place.

    rich's live display is not used: it needs ipywidgets in a notebook, and takes over stdout and the cursor.
    """

    def __init__(self) -> None:
        self.done = self.total = self._columns = 0
        self._start = monotonic()
        self._due = self._start + DELAY

    def advance(self) -> None:
        self.done += 1
        if (now := monotonic()) >= self._due:
            self._due = now + _INTERVAL
            self._draw(now - self._start)

    def _draw(self, seconds: float) -> None:
        from rich.console import Console
        from rich.progress_bar import ProgressBar

        found = Console(stderr=True)
        if not (found.is_jupyter or (found.file.isatty() and found.is_interactive)):
            self._due = float("inf")
            return
        console = Console(stderr=True, force_jupyter=False, force_terminal=True)
        words = f" {self.done}/{self.total} trials, {seconds:.0f} s"
        with console.capture() as bar:
            console.print(ProgressBar(self.total, self.done, _WIDTH), end="")
        self._write(bar.get() + words, _WIDTH + len(words))

    def _write(self, line: str, columns: int) -> None:
        print("\r" + " " * self._columns + "\r" + line, end="", file=sys.stderr, flush=True)
        self._columns = columns

    def close(self) -> None:
        if self._columns:
            self._write("", 0)
