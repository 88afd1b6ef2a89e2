"""A progress bar on a terminal, and an occasional plain line in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from tidings.workers.terminal import say

_SECONDS_BETWEEN_LINES = 30

Show = Callable[[str, int, int | None], None]  # the status, how much is done, and of how much


@contextmanager
def progress_bar(first_status: str) -> Iterator[Show]:
    last_line_at = time.monotonic()

    def write_line_if_due(status: str, done: int, total: int | None) -> None:
        nonlocal last_line_at
        if time.monotonic() - last_line_at >= _SECONDS_BETWEEN_LINES:
            last_line_at = time.monotonic()
            say(f"{min(done / total, 1):.0%}: {status}" if total else status)

    if not sys.stderr.isatty():
        yield write_line_if_due
        return
    columns = BarColumn(), TaskProgressColumn(), TextColumn("{task.description}"), TimeRemainingColumn()
    console = Console(stderr=True, markup=False, emoji=False, highlight=False)
    with Progress(*columns, console=console, transient=True, refresh_per_second=4) as bar:
        task = bar.add_task(first_status, total=None)
        yield lambda status, done, total: bar.update(task, description=status, completed=done, total=total)
