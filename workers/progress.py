"""How far a run has got through its files."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from tidings.pipeline.sources.files import PostFile
from tidings.workers.progress_bar import progress_bar
from tidings.workers.summary import Tally
from tidings.workers.terminal import counted


@contextmanager
def show_progress(files: Sequence[PostFile], tally: Tally) -> Iterator[Callable[[], None]]:
    """Gives a function to call after each batch."""
    sizes = [file.size for file in files if file.size is not None]
    total_bytes = sum(sizes) if files and len(sizes) == len(files) else None

    def counts() -> str:
        return f"{counted(tally.posts, 'post')}, {counted(tally.events, 'new event')}"

    with progress_bar(counts()) as show:
        yield lambda: show(counts(), sum(file.bytes_read for file in files), total_bytes)
