"""Training's progress: a bar on a terminal, and an occasional plain line in a log."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from tidings.workers.terminal import say

_SECONDS_BETWEEN_LINES = 30


class TrainingReporter:
    def __init__(self, bar: Progress) -> None:
        self._bar = bar
        self._task = bar.add_task("preparing", total=None)
        self._last_line_at = time.monotonic()

    def note(self, message: str) -> None:
        say(message)

    def advance(self, step: int, steps: int, loss: float) -> None:
        status = f"step {step:,} of {steps:,}, loss {loss:.3f}"
        self._bar.update(self._task, completed=step, total=steps, description=status)
        if self._bar.disable and time.monotonic() - self._last_line_at >= _SECONDS_BETWEEN_LINES:
            self._last_line_at = time.monotonic()
            say(status)


@contextmanager
def show_training() -> Iterator[TrainingReporter]:
    columns = BarColumn(), TaskProgressColumn(), TextColumn("{task.description}"), TimeRemainingColumn()
    console = Console(stderr=True, markup=False, emoji=False, highlight=False)
    with Progress(*columns, console=console, transient=True, disable=not sys.stderr.isatty()) as bar:
        yield TrainingReporter(bar)
