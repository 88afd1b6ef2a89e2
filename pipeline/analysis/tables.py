"""The working file, `analysis.sqlite`. Times in it are seconds since 1970, in the posts' own time."""

import sqlite3
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Literal

from tidings.pipeline.records import TimePrecision
from tidings.pipeline.state.database import open_database

FILE = "analysis.sqlite"
MINUTE, HOUR, DAY = 60, 3_600, 86_400
Clock = TimePrecision | Literal["none"]
# Timed posts are counted by the minute and by the hour. Those with only a date are counted apart, by the day.
GRAINS: dict[Clock, tuple[int, ...]] = {"second": (MINUTE, HOUR), "day": (DAY,), "none": ()}

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_FORMAT = 1
_TABLES = (
    # A report is a post with its copies. It and a story are known by the number of an event in them.
    # `is_first`: the earliest of its report. `is_main`: its post's first event with that predicate.
    """CREATE TABLE events (
        number INTEGER PRIMARY KEY AUTOINCREMENT, id BLOB NOT NULL UNIQUE, post INTEGER NOT NULL,
        post_id TEXT NOT NULL, marks BLOB NOT NULL, detected INTEGER NOT NULL, at INTEGER NOT NULL,
        clock TEXT NOT NULL, type TEXT NOT NULL, predicate TEXT NOT NULL, country TEXT NOT NULL,
        region TEXT NOT NULL, name TEXT, author INTEGER, score REAL NOT NULL, report INTEGER, story INTEGER,
        is_first INTEGER NOT NULL, is_main INTEGER NOT NULL)""",
    "CREATE INDEX by_story ON events (story, at)",
    "CREATE INDEX by_report ON events (report) WHERE is_first",
    "CREATE INDEX by_time ON events (predicate, at) WHERE is_first",
    "CREATE INDEX by_post ON events (post)",
    "CREATE INDEX by_detection ON events (detected)",
    "CREATE TABLE marks (mark BLOB, number INTEGER, PRIMARY KEY (mark, number)) WITHOUT ROWID",
    # Only for the latest arrivals: each whole event, and the keys by which others find it.
    "CREATE TABLE bodies (number INTEGER PRIMARY KEY, event BLOB NOT NULL)",
    """CREATE TABLE keys (key INTEGER, at INTEGER, number INTEGER, PRIMARY KEY (key, at, number))
        WITHOUT ROWID""",
    """CREATE TABLE stories (
        place INTEGER PRIMARY KEY AUTOINCREMENT, story INTEGER NOT NULL UNIQUE, record BLOB NOT NULL,
        event_ids BLOB NOT NULL)""",
    "CREATE TABLE changed_stories (story INTEGER PRIMARY KEY)",
    "CREATE TABLE changed_shelves (name TEXT, number INTEGER, PRIMARY KEY (name, number)) WITHOUT ROWID",
    # Counts, which name nobody, and so outlast the events.
    """CREATE TABLE tallies (
        grain INTEGER, predicate TEXT, at INTEGER, type TEXT, country TEXT, region TEXT,
        reports INTEGER NOT NULL, main_reports INTEGER NOT NULL, posts INTEGER NOT NULL,
        PRIMARY KEY (grain, predicate, at, type, country, region)) WITHOUT ROWID""",
    """CREATE TABLE volumes (grain INTEGER, at INTEGER, source TEXT, posts INTEGER NOT NULL,
        PRIMARY KEY (grain, at, source)) WITHOUT ROWID""",
    "CREATE INDEX by_source ON volumes (source, grain, at)",
    """CREATE TABLE versions (grain INTEGER, at INTEGER, version INTEGER, events INTEGER NOT NULL,
        PRIMARY KEY (grain, at, version)) WITHOUT ROWID""",
    "CREATE TABLE looked_for (type TEXT, version INTEGER, PRIMARY KEY (type, version)) WITHOUT ROWID",
    "CREATE TABLE predicates (predicate TEXT PRIMARY KEY) WITHOUT ROWID",
    "CREATE TABLE sources (source TEXT PRIMARY KEY, heard_at REAL) WITHOUT ROWID",
    """CREATE TABLE unjudged (grain INTEGER, at INTEGER, was_empty INTEGER NOT NULL,
        PRIMARY KEY (grain, at)) WITHOUT ROWID""",
    "CREATE TABLE unconfirmed (witness TEXT NOT NULL, counts BLOB NOT NULL)",
    # `hour_until` and `day_until` end its cool-down, for windows of each length.
    """CREATE TABLE alerts (
        place INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, predicate TEXT,
        is_on_redis INTEGER NOT NULL, at INTEGER NOT NULL, hour_until INTEGER NOT NULL,
        day_until INTEGER NOT NULL, record BLOB NOT NULL)""",
    "CREATE INDEX by_cool_down ON alerts (day_until)",
    "CREATE TABLE examples (number INTEGER, alert TEXT, PRIMARY KEY (number, alert)) WITHOUT ROWID",
    """CREATE TABLE outbox (alert TEXT, target TEXT, attempts INTEGER NOT NULL,
        PRIMARY KEY (alert, target)) WITHOUT ROWID""",
    "CREATE TABLE swept (file TEXT PRIMARY KEY) WITHOUT ROWID",  # of the memory of deletions
    "CREATE TABLE offsets (origin TEXT PRIMARY KEY, position INTEGER NOT NULL) WITHOUT ROWID",
)


def open_tables(state: Path) -> sqlite3.Connection:
    database = open_database(state / FILE, _FORMAT, _TABLES)
    database.execute("PRAGMA journal_mode = WAL")
    database.execute("PRAGMA synchronous = FULL")
    database.execute("PRAGMA cache_size = -32000")
    return database


def to_seconds(time: datetime) -> int:
    return (time - _EPOCH) // timedelta(seconds=1)


def to_time(seconds: int) -> datetime:
    try:
        return _EPOCH + timedelta(seconds=seconds)
    except OverflowError:  # a window around a post dated in the year 1 or 9999
        return (datetime.max if seconds > 0 else datetime.min).replace(tzinfo=UTC)
