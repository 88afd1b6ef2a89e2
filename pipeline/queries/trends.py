"""Counts of events over time, by type and by place."""

from collections import Counter, defaultdict
from datetime import UTC, datetime

import msgspec

from tidings.pipeline.places.gazetteer import place_name
from tidings.pipeline.queries.filters import Filter
from tidings.pipeline.queries.store import Connection, EventStore

_HOUR, _DAY = 3600, 86_400
_STEPS = (60, 300, 900, _HOUR, 3 * _HOUR, 6 * _HOUR, _DAY, 7 * _DAY, 28 * _DAY, 364 * _DAY)
_MOST_STEPS = 130
_A_MONDAY = int(datetime(1, 1, 1, tzinfo=UTC).timestamp())  # and before any post
_MOST_PLACES = 12


class Series(msgspec.Struct, frozen=True):
    type: str
    total: int
    counts: list[int]


class PlaceCount(msgspec.Struct, frozen=True):
    country: str
    region: str | None
    name: str
    total: int


class Trends(msgspec.Struct, frozen=True):
    """Count number i is of the posts from `start` + i * `step_seconds`."""

    total: int
    undated: int  # in the totals, but in no count
    start: datetime | None
    step_seconds: int
    counts: list[int]
    type_count: int
    types: list[Series]  # the commonest
    places: list[PlaceCount]  # countries, or the regions of the country that is asked for


def find_trends(store: EventStore, wanted: Filter, most_types: int) -> Trends:
    return store.ask(lambda connection: _trends(connection, wanted, most_types))


def _trends(connection: Connection, wanted: Filter, most_types: int) -> Trends:
    condition, values = wanted.as_sql()
    rows = f"FROM events WHERE {condition}"
    if wanted.words or wanted.without_words:  # the text is slow to read, so read it once
        columns = "type, created_at, time_precision, country, region"
        connection.execute(f"CREATE TEMP TABLE matching AS SELECT {columns} {rows}", values)
        rows, values = "FROM matching", []
    area = "region" if wanted.place else "NULL"
    by_place = connection.execute(
        f"SELECT country, {area}, count(*), epoch_ms(min(created_at)) // 1000, "
        f"epoch_ms(max(created_at)) // 1000, count(*) FILTER (time_precision = 'day') {rows} GROUP BY 1, 2",
        values,
    ).fetchall()
    total, dated = sum(row[2] for row in by_place), [row for row in by_place if row[3] is not None]
    first, last = min((row[3] for row in dated), default=0), max((row[4] for row in dated), default=0)
    # Posts that carry only a day would pile up at midnight.
    shortest = _DAY if sum(row[5] for row in dated) * 20 > total else 0
    fitting = (step for step in _STEPS if step >= shortest and (last - first) // step < _MOST_STEPS)
    step = next(fitting, _STEPS[-1] * 100)
    start = first - (first - _A_MONDAY) % step
    length = (last - start) // step + 1 if dated else 0

    totals: Counter[str] = Counter()
    overall, counts = [0] * length, defaultdict[str, list[int]](lambda: [0] * length)
    numbered = f"(epoch_ms(created_at) - {start * 1000}) // {step * 1000}"
    query = f"SELECT type, {numbered}, count(*) {rows} GROUP BY 1, 2"
    for name, number, count in connection.execute(query, values).fetchall():
        totals[name] += count
        if number is not None:
            overall[number] += count
            counts[name][number] = count
    commonest = sorted(totals, key=lambda name: (-totals[name], name))[:most_types]
    places = sorted((row[:3] for row in by_place if row[0]), key=lambda row: (-row[2], str(row)))
    return Trends(
        total=total,
        undated=total - sum(overall),
        start=datetime.fromtimestamp(start, UTC) if dated else None,
        step_seconds=step,
        counts=overall,
        type_count=len(totals),
        types=[Series(name, totals[name], counts[name]) for name in commonest],
        places=[
            PlaceCount(country, region, place_name(country, region), count)
            for country, region, count in places[:_MOST_PLACES]
        ],
    )
