"""The one interface of live sources."""

import queue
import threading
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import ClassVar

from tidings.pipeline.errors import ServiceError
from tidings.pipeline.sources.batches import drain_with_ticks
from tidings.pipeline.sources.entries import Entry
from tidings.pipeline.sources.formats.json_lines import parse_line
from tidings.pipeline.sources.interpreter import Interpreter, Item
from tidings.pipeline.sources.limits import Limits
from tidings.pipeline.sources.options import ReadOptions
from tidings.pipeline.sources.report import ReadReport
from tidings.pipeline.sources.rows import Row

_READ_AHEAD = 2000
_TICKS_AFTER_STOP = 8  # how long a request that is under way may still take


class SourceError(ServiceError):
    """A failure that trying again will not mend, such as a refused token."""


@dataclass(frozen=True)
class Gap:
    """A stretch of time whose posts were missed."""

    source: str
    start: datetime
    end: datetime
    reason: str

    def __str__(self) -> str:
        start, end = (f"{time:%Y-%m-%d %H:%M:%S}" for time in (self.start, self.end))
        return f"{self.source}: posts from {start} to {end} UTC may be missing: {self.reason}"


@dataclass(frozen=True)
class Notice:
    """Something that the user should hear of now, such as a failure that is being tried again."""

    source: str
    message: str

    def __str__(self) -> str:
        return f"{self.source}: {self.message}"


@dataclass(frozen=True)
class Idle:
    """Nothing has come for a moment, so the caller can flush, or stop."""


LiveItem = Item | Gap | Notice | Idle


@dataclass(frozen=True)
class _Checkpoint:
    cursor: str


class _Abandoned(BaseException):
    """Ends the producing thread once nobody listens. Not an Exception, which tweepy would swallow."""


class LiveSource(ABC):
    """Iterate once. `cursor` never runs ahead of the items yielded: store those, then save it.

    A source made with a saved cursor carries on from there, and may repeat some posts.
    """

    cursor_name: ClassVar[str]  # to save the cursor under; each kind of source has its own form

    def __init__(self, name: str, limits: Limits, cursor: str | None, max_posts: int | None) -> None:
        self.name = name
        self.cursor = cursor
        self.report = ReadReport(name)
        self._limits = limits
        self._posts_left = max_posts
        self._interpreter = Interpreter(limits, ReadOptions(), self.report)
        self._messages = 0
        self._arrivals: queue.Queue[LiveItem | _Checkpoint | Exception] = queue.Queue(_READ_AHEAD)
        self._stopping = threading.Event()
        self._abandoned = threading.Event()

    def __iter__(self) -> Generator[LiveItem, None, None]:
        """Ends at the cap on posts, after `stop`, or with a SourceError once all before it is yielded."""
        threading.Thread(target=self._run, name=self.name, daemon=True).start()
        ticks_after_stop = 0
        try:
            for item in drain_with_ticks(self._arrivals):
                if isinstance(item, StopIteration):
                    return
                if isinstance(item, Exception):
                    raise item
                if isinstance(item, _Checkpoint):
                    self.cursor = item.cursor
                    continue
                yield item or Idle()
                ticks_after_stop += item is None and self._stopping.is_set()
                if ticks_after_stop > _TICKS_AFTER_STOP and self._arrivals.empty():
                    return
        finally:
            self._abandoned.set()
            self.stop()

    def stop(self) -> None:
        """Asks for no more. Keep iterating, to get what has already come."""
        self._stopping.set()

    @abstractmethod
    def _produce(self) -> None:
        """Runs in a thread of its own, and calls `_emit` for as long as `_wants_more`."""

    @property
    def _wants_more(self) -> bool:
        return not self._stopping.is_set() and not self._is_capped

    @property
    def _is_capped(self) -> bool:
        return self._posts_left is not None and self._posts_left <= 0

    def _emit(self, item: LiveItem | _Checkpoint | Exception) -> None:
        if isinstance(item, Entry) and self._posts_left is not None:
            self._posts_left -= 1
        while not self._abandoned.is_set():
            try:
                return self._arrivals.put(item, timeout=0.2)
            except queue.Full:
                continue
        raise _Abandoned

    def _notify(self, message: str) -> None:
        self._emit(Notice(self.name, message))

    def _checkpoint(self, cursor: str) -> None:
        self._emit(_Checkpoint(cursor))

    def _pause(self, seconds: float, reason: str | None = None) -> None:
        if reason:
            self._notify(f"{reason}; trying again in {seconds:,.1f} s")
        self._stopping.wait(seconds)

    def _rows(self, message: bytes) -> Iterator[Row]:
        """A row's `line` is the number of its message."""
        self._messages += 1
        text = message.decode("utf-8", "replace")
        if len(text) > self._limits.max_record_chars:
            yield Row(self.name, self._messages, text[:10_000], self._limits.record_too_long)
        else:
            yield from (Row(self.name, self._messages, raw, content) for raw, content in parse_line(text))

    def _run(self) -> None:
        try:
            try:
                self._produce()
                if self._is_capped:
                    self._notify("stopped at the cap on posts (--max-posts)")
                self._emit(StopIteration())
            except Exception as error:
                self._emit(error)
        except _Abandoned:
            pass
