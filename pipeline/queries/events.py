"""Lists of stored events."""

from collections.abc import Generator, Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path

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

    def sort(connection: Connection) -> pa.RecordBatchReader:
        condition, values = narrowed.as_sql()
        connection.execute(
            f"CREATE TEMP TABLE found AS FROM events WHERE {condition} {_NEWEST_FIRST} LIMIT ? OFFSET ?",
            [*values, limit, skip],
        )
        return connection.table("found").to_arrow_reader(_BATCH_ROWS)

    with store.asked(sort, narrowed.since) as batches:
        for batch in batches:
            yield from _to_events(batch)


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
    query = f"FROM events WHERE {clause}"
    return _to_events(store.ask(lambda connection: connection.sql(query, params=values).to_arrow_table()))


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
    found = store.ask(
        lambda connection: connection.sql(query, params=[*values, row - 1]).to_arrow_table(), wanted.since
    )
    return next(iter(found["created_at"].to_pylist()), None)


def _to_events(rows: pa.Table | pa.RecordBatch) -> list[Event]:
    return msgspec.convert(rows.to_pylist(), list[Event])
