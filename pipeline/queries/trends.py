"""Counts of events over time, by type and by place."""

from collections import Counter
from datetime import UTC, datetime

import msgspec
import numpy as np
from numpy.typing import NDArray

from tidings.pipeline.places.gazetteer import Place, place_name
from tidings.pipeline.queries.facts import COLUMNS, UNDATED, Facts, Mask
from tidings.pipeline.queries.filters import Filter
from tidings.pipeline.queries.store import EventStore

_HOUR, _DAY = 3600, 86_400
_STEPS = (60, 300, 900, _HOUR, 3 * _HOUR, 6 * _HOUR, _DAY, 7 * _DAY, 28 * _DAY, 364 * _DAY)
_MOST_STEPS = 130
_A_MONDAY = int(datetime(1, 1, 1, tzinfo=UTC).timestamp())  # and before any post
_MOST_PLACES = 12
_MILLION = 1_000_000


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
    pieces = [(facts, facts.passing(wanted)) for facts in _facts(store, wanted)]
    totals, areas, by_day = Counter[str](), Counter[str](), 0
    dated: list[tuple[Facts, Mask]] = []
    ends: list[int] = []
    for facts, mask in pieces:
        totals.update(facts.type.tally(mask))
        areas.update((facts.region if wanted.place else facts.country).tally(mask))
        mask = mask & (facts.microseconds != UNDATED)
        if len(times := facts.microseconds[mask]):
            dated.append((facts, mask))
            ends += int(times.min()) // _MILLION, int(times.max()) // _MILLION
            by_day += facts.time_precision.tally(mask)["day"]
    first, last = min(ends, default=0), max(ends, default=0)
    # Posts that carry only a day would pile up at midnight.
    shortest = _DAY if by_day * 20 > totals.total() else 0
    fitting = (step for step in _STEPS if step >= shortest and (last - first) // step < _MOST_STEPS)
    step = next(fitting, _STEPS[-1] * 100)
    start = first - (first - _A_MONDAY) % step
    commonest = _commonest(totals)[:most_types]
    counts = _over_time(dated, commonest, start, step, (last - start) // step + 1 if dated else 0)
    return Trends(
        total=totals.total(),
        undated=totals.total() - int(counts.sum()),
        start=datetime.fromtimestamp(start, UTC) if dated else None,
        step_seconds=step,
        counts=counts.sum(axis=0).tolist(),
        type_count=len(totals),
        types=[Series(name, totals[name], counts[row].tolist()) for row, name in enumerate(commonest)],
        places=_places(areas, wanted.place),
    )


def _facts(store: EventStore, wanted: Filter) -> list[Facts]:
    if not (wanted.words or wanted.without_words):
        return store.facts()
    condition, values = wanted.as_sql()
    query = f"SELECT {', '.join(COLUMNS)} FROM events WHERE {condition}"
    return [Facts.of(store.rows(query, values, wanted.since))]


def _commonest(counts: Counter[str]) -> list[str]:
    return sorted(counts, key=lambda name: (-counts[name], name))


def _over_time(
    pieces: list[tuple[Facts, Mask]], types: list[str], start: int, step: int, length: int
) -> NDArray[np.int64]:
    """A row for each of the types, and a last one for all the others."""
    rows = {name: row for row, name in enumerate(types)}
    counts = np.zeros((len(types) + 1) * length, np.int64)
    for facts, mask in pieces:
        row_starts = np.array([rows.get(name, len(types)) * length for name in facts.type.names])
        steps = (facts.microseconds[mask] - start * _MILLION) // (step * _MILLION)
        counts += np.bincount(row_starts[facts.type.codes[mask]] + steps, minlength=len(counts))
    return counts.reshape(len(types) + 1, length)


def _places(areas: Counter[str], within: Place | None) -> list[PlaceCount]:
    named = [name for name in _commonest(areas) if name or within][:_MOST_PLACES]
    places = (Place(within.country, name or None) if within else Place(name) for name in named)
    return [
        PlaceCount(place.country, place.region, place_name(*place), areas[name])
        for name, place in zip(named, places, strict=True)
    ]
