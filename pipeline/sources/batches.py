"""Groups what a file yields into batches, without keeping a slow pipe's posts waiting."""

import queue
import threading
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from tidings.pipeline.records import SetAside
from tidings.pipeline.sources.files import Entry, PostFile

# Long posts close a batch early, which bounds its memory and the wait after Ctrl-C.
_MAX_BATCH_CHARS = 200_000
_MAX_WAIT_SECONDS = 0.25
_READ_AHEAD = 64


@dataclass
class Batch:
    entries: list[Entry] = field(default_factory=list)
    set_aside: list[SetAside] = field(default_factory=list)


def read_batches(file: PostFile, size: int) -> Iterator[Batch]:
    """A quiet pipe gives short or empty batches, so that the caller can flush, or stop."""
    items: Iterable[Entry | SetAside | None] = file if file.size is not None else _with_ticks(file)
    batch, chars = Batch(), 0
    for item in items:
        if isinstance(item, Entry):
            batch.entries.append(item)
            chars += len(item.post.text)
        elif item is not None:
            batch.set_aside.append(item)
            chars += len(item.raw)
        if item is None or chars >= _MAX_BATCH_CHARS or len(batch.entries) + len(batch.set_aside) >= size:
            yield batch
            batch, chars = Batch(), 0
    yield batch


def _with_ticks(file: PostFile) -> Iterator[Entry | SetAside | None]:
    """The file's items, and a None whenever the wait for them adds up to the longest allowed."""
    arrivals: queue.Queue[Entry | SetAside | Exception] = queue.Queue(_READ_AHEAD)
    threading.Thread(target=_read_into, args=(file, arrivals), daemon=True).start()
    waited = 0.0
    while True:
        started = time.monotonic()
        try:
            item = arrivals.get(timeout=max(_MAX_WAIT_SECONDS - waited, 0))
        except queue.Empty:
            waited = 0.0
            yield None
            continue
        waited += time.monotonic() - started
        if isinstance(item, StopIteration):
            return
        if isinstance(item, Exception):
            raise item
        yield item


def _read_into(file: PostFile, arrivals: queue.Queue[Entry | SetAside | Exception]) -> None:
    try:
        for item in file:
            arrivals.put(item)
        arrivals.put(StopIteration())
    except Exception as error:
        arrivals.put(error)
