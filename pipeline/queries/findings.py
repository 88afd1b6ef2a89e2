"""Lists of the stories and alerts in a state folder. They can be read while a run or worker writes."""

import glob
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import duckdb
import msgspec
import pyarrow as pa
import pyarrow.parquet as pq

from tidings.pipeline.analysis.records import Alert, Story
from tidings.pipeline.analysis.shelves import ALERTS, STORIES, Kept, Shelves
from tidings.pipeline.errors import StateError
from tidings.pipeline.places.gazetteer import place_name
from tidings.pipeline.queries.export import Columns
from tidings.pipeline.queries.filters import Filter
from tidings.pipeline.queries.store import OPTIONS, EventStore
from tidings.pipeline.records import SCHEMA, Event

StoryOrder = Literal["largest", "newest"]

_NEWEST = '"end" DESC NULLS LAST, id'
_ORDERS = {"largest": f"reports DESC, posts DESC, {_NEWEST}", "newest": _NEWEST}
# An alert for a predicate answers to each of its types.
_BY_TYPE = "SELECT * REPLACE (unnest(list_append(types, type)) AS type) FROM stored"
_RECORDS_AT_ONCE = 5_000

STORY_COLUMNS: Columns[Story] = {
    "start": lambda story: story.start,
    "end": lambda story: story.end,
    "type": lambda story: story.type,
    "subject": lambda story: story.subject,
    "reports": lambda story: story.reports,
    "posts": lambda story: story.posts,
    "authors": lambda story: story.authors,
    "score": lambda story: story.score,
    "country": lambda story: story.country,
    "region": lambda story: story.region,
    "example": lambda story: first_text(story),
    "url": lambda story: story.examples[0].url if story.examples else None,
    "first_post": lambda story: story.first_post,
    "last_post": lambda story: story.last_post,
    "id": lambda story: story.id,
}
ALERT_COLUMNS: Columns[Alert] = {
    "start": lambda alert: alert.start,
    "end": lambda alert: alert.end,
    "kind": lambda alert: alert.kind,
    "type": lambda alert: alert.type,
    "observed": lambda alert: alert.observed,
    "expected": lambda alert: alert.expected,
    "score": lambda alert: alert.score,
    "country": lambda alert: alert.country,
    "region": lambda alert: alert.region,
    "watch": lambda alert: alert.watch,
    "source": lambda alert: alert.source,
    "example": lambda alert: first_text(alert),
    "url": lambda alert: alert.examples[0].url if alert.examples else None,
    "id": lambda alert: alert.id,
}


def first_text(found: Story | Alert) -> str | None:
    return found.examples[0].text if found.examples else None


def where(found: Story | Alert) -> str:
    return place_name(found.country, found.region)


def find_stories(
    state: Path, wanted: Filter, limit: int | None = None, skip: int = 0, order: StoryOrder = "largest"
) -> Iterator[Story]:
    """Words are looked for in a story's examples, and a span of time takes any story that overlaps it."""
    return _records(STORIES, _search(STORIES, state, "FROM stored", wanted, _ORDERS[order], limit, skip))


def find_alerts(state: Path, wanted: Filter, limit: int | None = None, skip: int = 0) -> Iterator[Alert]:
    """The newest first."""
    return _records(ALERTS, _search(ALERTS, state, _BY_TYPE, wanted, _NEWEST, limit, skip))


def story_with_events(state: Path, events: EventStore, story_id: str) -> tuple[Story, list[Event]] | None:
    """The start of an id will do. The events are its earliest, up to a limit; `posts` counts them all."""
    found = _ask(STORIES, state, "SELECT filename, id FROM stored WHERE starts_with(id, ?)", [story_id])
    if len(found) != 1 or not (rows := _rows(found[0][0], [found[0][1]])):
        return None
    story = STORIES.from_row(rows[0])
    # Undated members have no time, so only the other rows can be ruled out by theirs.
    query = (
        "FROM events WHERE type = ? AND (created_at BETWEEN ? AND ? OR created_at IS NULL) "
        "AND id IN (SELECT unnest(?::VARCHAR[]))"
    )
    values = [story.type, story.start, story.end, rows[0]["event_ids"]]
    stored = events.rows(query, values)
    # A sink may not have written the latest yet.
    known = {one.id: one for one in (*story.examples, *msgspec.convert(stored.to_pylist(), list[Event]))}
    return story, [known[one] for one in rows[0]["event_ids"] if one in known]


def _search(
    shelves: Shelves[Kept], state: Path, rows: str, wanted: Filter, order: str, limit: int | None, skip: int
) -> list[tuple[str, str]]:
    timeless: Filter = replace(wanted, since=None, until=None)
    values: list[object]
    condition, values = timeless.as_sql()
    for clause, time in (('"end" >= ?', wanted.since), ("start < ?", wanted.until)):
        if time:
            condition += f" AND {clause}"
            values.append(time)
    distinct = "" if rows == "FROM stored" else "DISTINCT"
    query = f"SELECT {distinct} filename, id FROM ({rows}) WHERE {condition} ORDER BY {order}"
    return _ask(shelves, state, f"{query} LIMIT ? OFFSET ?", [*values, limit, skip])


def _ask(shelves: Shelves[Kept], state: Path, query: str, values: list[object]) -> list[Any]:
    if not (files := [glob.escape(str(path)) for path in shelves.files(state)]):
        return []
    stored = "WITH stored AS (FROM read_parquet(?, filename = true, hive_partitioning = false))"
    try:
        with duckdb.connect(config=dict(OPTIONS)) as connection:
            return connection.execute(f"{stored} {query}", [files, *values]).fetchall()
    except duckdb.Error as error:
        cause = str(error).partition("\n")[0]
        raise StateError(f"{state / shelves.name}: cannot be queried: {cause}") from error


def _records(shelves: Shelves[Kept], found: Sequence[tuple[str, str]]) -> Iterator[Kept]:
    """Whole rows are read only once the few that are wanted are known."""
    for start in range(0, len(found), _RECORDS_AT_ONCE):
        group, by_file = found[start : start + _RECORDS_AT_ONCE], defaultdict(list)
        for file, record_id in group:
            by_file[file].append(record_id)
        rows = {row["id"]: row for file, ids in by_file.items() for row in _rows(file, ids)}
        # One that has been merged or deleted since the search is left out.
        yield from (shelves.from_row(rows[one]) for _, one in group if one in rows)


def _rows(path: str, ids: list[str]) -> list[dict[str, Any]]:
    try:
        with pq.ParquetFile(path) as file:
            if int((file.schema_arrow.metadata or {}).get(b"tidings.schema", SCHEMA)) > SCHEMA:
                raise StateError(f"{path} is from a newer version: upgrade Tidings")
            table, wanted = file.read(), set(ids)
    except pa.ArrowInvalid as error:
        raise StateError(f"{path}: cannot be read: {error}") from error
    numbers = [number for number, one in enumerate(table["id"].to_pylist()) if one in wanted]
    return [table.slice(number, 1).to_pylist()[0] for number in numbers]
