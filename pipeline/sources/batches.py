"""Groups what a file yields into batches, without keeping a slow pipe's posts waiting."""

import queue
import threading
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import TypeVar

from tidings.pipeline.forgetting.deletions import Deletion
from tidings.pipeline.records import SetAside
from tidings.pipeline.sources.files import Entry, PostFile
from tidings.pipeline.sources.interpreter import Item

# Long posts close a batch early, which bounds its memory and the wait after Ctrl-C.
_MAX_BATCH_CHARS = 200_000
_MAX_WAIT_SECONDS = 0.25
_READ_AHEAD = 64

_T = TypeVar("_T")


@dataclass
class Batch:
    entries: list[Entry] = field(default_factory=list)
    set_aside: list[SetAside] = field(default_factory=list)
    deletions: list[Deletion] = field(default_factory=list)
    count: int = 0
    chars: int = 0

    def add(self, item: Item) -> None:
        self.count += 1
        if isinstance(item, Entry):
            self.entries.append(item)
            self.chars += len(item.post.text)
        elif isinstance(item, SetAside):
            self.set_aside.append(item)
            self.chars += len(item.raw)
        else:
            self.deletions.append(item)

    def is_full(self, size: int) -> bool:
        return self.count >= size or self.chars >= _MAX_BATCH_CHARS


def read_batches(file: PostFile, size: int, *, deletions: bool = False) -> Iterator[Batch]:
    """A quiet pipe gives short or empty batches, so that the caller can flush, or stop."""
    items = file.with_deletions()
    batch = Batch()
    for item in items if file.size is not None else _with_ticks(items):
        if not deletions and isinstance(item, Deletion):
            file.report.passed_over["deletions"] += 1
        elif item is not None:
            batch.add(item)
        if item is None or batch.is_full(size):
            yield batch
            batch = Batch()
    yield batch


def _with_ticks(items: Iterable[Item]) -> Iterator[Item | None]:
    """The items, and a None whenever the wait for them adds up to the longest allowed."""
    arrivals: queue.Queue[Item | Exception] = queue.Queue(_READ_AHEAD)
    threading.Thread(target=_read_into, args=(items, arrivals), daemon=True).start()
    for item in drain_with_ticks(arrivals):
        if isinstance(item, StopIteration):
            return
        if isinstance(item, Exception):
            raise item
        yield item


def drain_with_ticks(arrivals: queue.Queue[_T]) -> Iterator[_T | None]:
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
        yield item


def _read_into(items: Iterable[Item], arrivals: queue.Queue[Item | Exception]) -> None:
    try:
        for item in items:
            arrivals.put(item)
        arrivals.put(StopIteration())
    except Exception as error:
        arrivals.put(error)
