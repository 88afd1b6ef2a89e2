"""A progress bar on a terminal, and an occasional plain line in a log."""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from tidings.pipeline.sources.files import PostFile
from tidings.workers.summary import Tally
from tidings.workers.terminal import counted, say

_SECONDS_BETWEEN_LINES = 30


@contextmanager
def show_progress(files: Sequence[PostFile], tally: Tally) -> Iterator[Callable[[], None]]:
    """Gives a function to call after each batch."""
    sizes = [file.size for file in files if file.size is not None]
    total_bytes = sum(sizes) if files and len(sizes) == len(files) else None
    last_line_at = time.monotonic()

    def bytes_read() -> int:
        return sum(file.bytes_read for file in files)

    def counts() -> str:
        return f"{counted(tally.posts, 'post')}, {counted(tally.events, 'new event')}"

    def write_line_if_due() -> None:
        nonlocal last_line_at
        if time.monotonic() - last_line_at >= _SECONDS_BETWEEN_LINES:
            last_line_at = time.monotonic()
            say(f"{min(bytes_read() / total_bytes, 1):.0%}: {counts()}" if total_bytes else counts())

    if not sys.stderr.isatty():
        yield write_line_if_due
        return
    columns = BarColumn(), TaskProgressColumn(), TextColumn("{task.description}"), TimeRemainingColumn()
    console = Console(stderr=True, markup=False, emoji=False, highlight=False)
    with Progress(*columns, console=console, transient=True, refresh_per_second=4) as bar:
        task = bar.add_task(counts(), total=total_bytes)
        yield lambda: bar.update(task, completed=bytes_read(), description=counts())
