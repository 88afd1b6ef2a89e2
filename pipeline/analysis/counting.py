"""Keeps the counts that alerts are judged on, and notes which times have news."""

import sqlite3
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from tidings.pipeline.analysis.tables import GRAINS, HOUR, MINUTE, Clock, to_seconds
from tidings.pipeline.records import MinuteCount

_ADD_TALLY = """
    INSERT INTO tallies VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET
    reports = reports + excluded.reports, main_reports = main_reports + excluded.main_reports,
    posts = posts + excluded.posts"""


class Counted(NamedTuple):
    """What an event is counted under."""

    at: int
    clock: Clock
    predicate: str
    type: str
    country: str
    region: str
    is_main: bool


def tally(database: sqlite3.Connection, event: Counted, *, reports: int, posts: int) -> None:
    for grain in GRAINS[event.clock]:
        slot = event.at - event.at % grain
        key = grain, event.predicate, slot, event.type, event.country, event.region
        database.execute(_ADD_TALLY, (*key, reports, reports * event.is_main, posts))
        if reports > 0 and grain != MINUTE:
            database.execute("INSERT OR IGNORE INTO unjudged VALUES (?, ?, 0)", (grain, slot))


def note_version(database: sqlite3.Connection, event: Counted, version: int) -> None:
    """Which registry was in use when, so that a type's silence before it was registered is no baseline."""
    database.execute("INSERT OR IGNORE INTO predicates VALUES (?)", (event.predicate,))
    database.execute("INSERT OR IGNORE INTO looked_for VALUES (?, ?)", (event.type, version))
    for grain in GRAINS[event.clock][-1:]:
        database.execute(
            "INSERT INTO versions VALUES (?, ?, ?, 1) ON CONFLICT DO UPDATE SET events = events + 1",
            (grain, event.at - event.at % grain, version),
        )


def add_volumes(database: sqlite3.Connection, counts: Iterable[MinuteCount], heard_at: float | None) -> None:
    """`heard_at` is the clock's time, if the posts came from a stream that should go on."""
    slots: Counter[tuple[int, int, str]] = Counter()
    for count in counts:
        if count.minute:
            at = to_seconds(count.minute)
            for grain in GRAINS[count.time_precision]:
                slots[grain, at - at % grain, count.source] += count.posts
    for (grain, at, source), posts in slots.items():
        if grain != MINUTE:
            database.execute(
                "INSERT INTO unjudged SELECT ?1, ?2, NOT EXISTS (SELECT 1 FROM volumes WHERE grain = ?1 AND "
                "at = ?2) WHERE true ON CONFLICT DO UPDATE SET was_empty = was_empty OR excluded.was_empty",
                (grain, at),
            )
        database.execute(
            "INSERT INTO volumes VALUES (?, ?, ?, ?) "
            "ON CONFLICT DO UPDATE SET posts = posts + excluded.posts",
            (grain, at, source, posts),
        )
    sources = {source for grain, _, source in slots if grain == HOUR}
    database.executemany("INSERT OR REPLACE INTO sources VALUES (?, ?)", [(one, heard_at) for one in sources])
