"""Lists of stored events."""

from collections.abc import Generator, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from pathlib import Path

import duckdb
import msgspec
import pyarrow as pa

from tidings.config.settings import Settings, SettingsError
from tidings.pipeline.parquet import EVENTS_FOLDER
from tidings.pipeline.queries.filters import Filter
from tidings.pipeline.queries.store import Connection, EventStore, Extent, Waiting
from tidings.pipeline.queries.waiting import LedgerWaiting
from tidings.pipeline.records import Event

_NEWEST_FIRST = "ORDER BY created_at DESC NULLS LAST, detected_at DESC, id"
_FILES_TRIED = (1, 6)
_BATCH_ROWS = 2_000


def open_events_store(settings: Settings, waiting: Waiting | None = None) -> EventStore:
    """The events of the state folder, with those that a run has not published yet, or those in `output`."""
    if settings.output is None:
        return EventStore(settings.state / EVENTS_FOLDER, waiting or LedgerWaiting(settings.state))
    if "://" in settings.output:
        raise SettingsError("queries read a folder: copy the files from S3, and give that folder as --output")
    return EventStore(Path(settings.output).expanduser(), waiting)


def find_events(
    store: EventStore, wanted: Filter, limit: int | None = None, skip: int = 0
) -> Generator[Event, None, None]:
    """The newest posts first, and those without a time last. Any number of them fits in memory."""
    narrowed = _narrowed(store, wanted, limit + skip) if limit else wanted

    def sort(among: Filter, connection: Connection) -> duckdb.DuckDBPyRelation:
        condition, values = among.as_sql()
        connection.execute(
            f"CREATE TEMP TABLE found AS FROM events WHERE {condition} {_NEWEST_FIRST} LIMIT ? OFFSET ?",
            [*values, limit, skip],
        )
        return connection.table("found")

    for among in (narrowed, wanted):
        with store.asked(partial(sort, among), among.since) as found:
            # The narrowed span held a full page. If it no longer does, events were deleted since.
            if among is wanted or len(found) == limit:
                for batch in found.to_arrow_reader(_BATCH_ROWS):
                    yield from _to_events(batch)
                return


def events_by_id(store: EventStore, ids: Sequence[str]) -> dict[str, Event]:
    """An id that is not stored is left out."""
    found = _select(store, "id IN (SELECT unnest(?::VARCHAR[]))", [list(ids)]) if ids else []
    return {event.id: event for event in found}


def detected_after(store: EventStore, time: datetime, last_id: str, limit: int) -> list[Event]:
    clause = "detected_at >= ? AND (detected_at > ? OR id > ?) ORDER BY detected_at, id LIMIT ?"
    return _select(store, clause, [time, time, last_id, limit])


def extent(store: EventStore) -> Extent:
    counts, *times = zip(*store.extents(), strict=True)
    return Extent(sum(counts), *(max(filter(None, some), default=None) for some in times))


def _select(store: EventStore, clause: str, values: list[object]) -> list[Event]:
    return _to_events(store.rows(f"FROM events WHERE {clause}", values))


def _narrowed(store: EventStore, wanted: Filter, count: int) -> Filter:
    """Finds the time of the last row first, trying the newest files before all, to read few whole rows."""
    ends = sorted({one.newest_post for one in store.extents() if one.newest_post}, reverse=True)
    ends = [end for end in ends if wanted.overlaps(end, end)]
    for since in [*(ends[rank] for rank in _FILES_TRIED if rank < len(ends)), wanted.since]:
        if time := _time_of_row(store, replace(wanted, since=since), count):
            return replace(wanted, since=time)
    return wanted


def _time_of_row(store: EventStore, wanted: Filter, row: int) -> datetime | None:
    condition, values = wanted.as_sql()
    query = f"SELECT created_at FROM events WHERE {condition} ORDER BY 1 DESC NULLS LAST LIMIT 1 OFFSET ?"
    found = store.rows(query, [*values, row - 1], wanted.since)
    return next(iter(found["created_at"].to_pylist()), None)


def _to_events(rows: pa.Table | pa.RecordBatch) -> list[Event]:
    return msgspec.convert(rows.to_pylist(), list[Event])
