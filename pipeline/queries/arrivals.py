"""Events in the order in which they arrive, from a place that a client can come back to."""

import re
import threading
from contextlib import suppress
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Protocol

import pyarrow as pa

from tidings.pipeline.errors import BadRecord, InputError, Unavailable
from tidings.pipeline.parquet import to_table
from tidings.pipeline.queries.events import detected_after, extent
from tidings.pipeline.queries.store import EventStore
from tidings.pipeline.records import Event, decode_event

if TYPE_CHECKING:
    from tidings.pipeline.redis.server import RedisServer

_AT_ONCE = 1_000
_NEWEST_IN_REDIS = 1_000
_ENTRY_ID = re.compile(r"[0-9]{1,18}-[0-9]{1,18}")


class Arrivals(Protocol):
    def now(self) -> str:
        """The cursor of the present."""

    def after(self, cursor: str) -> list[tuple[str, Event | None]]:
        """Some of the next entries, each with its cursor. Raises InputError for a foreign cursor."""


class StoredArrivals:
    """One `run` detects in order, so its own clock will do."""

    def __init__(self, store: EventStore) -> None:
        self._store = store

    def now(self) -> str:
        # Not the time of day: a batch is stamped a moment before it is stored.
        newest = extent(self._store)[2] or datetime.fromtimestamp(0, UTC)
        return f"{newest.isoformat()}/z"

    def after(self, cursor: str) -> list[tuple[str, Event | None]]:
        time, _, last_id = cursor.partition("/")
        try:
            events = detected_after(self._store, datetime.fromisoformat(time), last_id, _AT_ONCE)
        except ValueError:
            raise _foreign(cursor) from None
        return [(f"{event.detected_at.isoformat()}/{event.id}", event) for event in events]


class RedisArrivals:
    """Also a `Waiting`, since the parquet sink is some minutes behind the stream."""

    def __init__(self, server: "RedisServer") -> None:
        self._server = server
        self._stream = server.key("events")
        self._lock = threading.Lock()
        self._state: object = None
        self._table = to_table([])

    def now(self) -> str:
        with self._server.use() as client:
            newest = client.xrevrange(self._stream, count=1)
        return newest[0][0].decode() if newest else "0-0"

    def after(self, cursor: str) -> list[tuple[str, Event | None]]:
        if not _ENTRY_ID.fullmatch(cursor):
            raise _foreign(cursor)
        with self._server.use() as client:
            entries = client.xrange(self._stream, f"({cursor}", count=_AT_ONCE)
        return [(entry_id.decode(), _event(fields)) for entry_id, fields in entries]

    def table(self) -> pa.Table:
        """While Redis is away it stays as it was, so that the files can still be asked."""
        with self._lock, suppress(Unavailable), self._server.use() as client:
            state = client.xlen(self._stream), self.now()
            if state != self._state:
                entries = client.xrevrange(self._stream, count=_NEWEST_IN_REDIS)
                events = {event.id: event for _, fields in entries if (event := _event(fields))}
                self._state, self._table = state, to_table(list(events.values()))
        return self._table


def _event(fields: dict[bytes, bytes]) -> Event | None:
    try:
        return decode_event(fields[b"event"])
    except (KeyError, BadRecord):  # another kind of entry, or one that subscribers report
        return None


def _foreign(cursor: str) -> InputError:
    return InputError(f"{cursor[:80]!r} is not the id of a message from this stream")
