"""Sums up the stories that have changed."""

import sqlite3
from collections import Counter
from collections.abc import Callable, Iterable, Iterator

import msgspec

from tidings.pipeline.analysis.records import Story
from tidings.pipeline.analysis.shelves import RECORDS_PER_FILE, STORIES, to_row
from tidings.pipeline.analysis.tables import to_time
from tidings.pipeline.records import Event, digest, to_json

EXAMPLES = 5
_EVENTS_LISTED = 500
_ID_BYTES = 16
_SUMS = """
    SELECT count(*), count(DISTINCT report), count(DISTINCT CASE WHEN is_first THEN author END), max(score),
        min(CASE WHEN clock != 'none' THEN at END), max(CASE WHEN clock != 'none' THEN at END)
    FROM events WHERE story = ?"""


def update_stories(database: sqlite3.Connection, body: Callable[[int], Event | None]) -> None:
    for (story,) in database.execute("SELECT story FROM changed_stories"):
        place, record = database.execute(
            "SELECT max(place), record FROM stories WHERE story = ?", (story,)
        ).fetchone()
        before = msgspec.json.decode(record, type=Story) if record else None
        if summary := _summary(database, story, before, body):
            place = database.execute(
                "INSERT OR REPLACE INTO stories VALUES (?, ?, ?, ?)", (place, story, *summary)
            ).lastrowid
        else:
            database.execute("DELETE FROM stories WHERE story = ?", (story,))
        if place is not None:
            shelf = (STORIES.name, place // RECORDS_PER_FILE)
            database.execute("INSERT OR IGNORE INTO changed_shelves VALUES (?, ?)", shelf)
    database.execute("DELETE FROM changed_stories")


def story_rows(database: sqlite3.Connection, places: tuple[int, int]) -> Iterator[dict[str, object]]:
    query = "SELECT record, event_ids FROM stories WHERE place >= ? AND place < ?"
    for record, ids in database.execute(query, places):
        listed = [ids[start : start + _ID_BYTES].hex() for start in range(0, len(ids), _ID_BYTES)]
        yield to_row(msgspec.json.decode(record, type=Story)) | {"event_ids": listed}


def commonest_place(places: Counter[tuple[str, str]], least: float) -> tuple[str | None, str | None]:
    """The country, and the region, that over half of the placed reports give, and at least `least`."""
    countries: Counter[str] = Counter()
    for (country, _), reports in places.items():
        countries[country] += reports if country else 0
    if not countries.total():
        return None, None
    country, reports = countries.most_common(1)[0]
    if reports <= countries.total() / 2 or reports < least:
        return None, None
    regions = (region for (its, region), count in places.items() if its == country and count > reports / 2)
    return country, next(regions, None) or None


def _summary(
    database: sqlite3.Connection, story: int, before: Story | None, body: Callable[[int], Event | None]
) -> tuple[bytes, bytes] | None:
    posts, reports, authors, score, start, end = database.execute(_SUMS, (story,)).fetchone()
    if posts < 2:
        return None
    earliest = database.execute(
        "SELECT id, post_id, type FROM events WHERE story = ? ORDER BY at, number LIMIT ?",
        (story, _EVENTS_LISTED),
    ).fetchall()
    (last_post,) = database.execute(
        "SELECT post_id FROM events WHERE story = ? ORDER BY at DESC, number DESC LIMIT 1", (story,)
    ).fetchone()
    names: Counter[str] = Counter()
    places: Counter[tuple[str, str]] = Counter()
    for name, country, region, count in database.execute(
        "SELECT name, country, region, count(*) FROM events WHERE story = ? AND is_first GROUP BY 1, 2, 3",
        (story,),
    ):
        names.update({name: count} if name else {})
        places[country, region] += count
    country, region = commonest_place(places, reports / 4)
    record = Story(
        id=before.id if before else digest("story", earliest[0][0].hex(), str(story)),
        type=earliest[0][2],
        subject=max(names, key=lambda name: (names[name], name.count(" ")), default=None),
        start=None if start is None else to_time(start),
        end=None if end is None else to_time(end),
        first_post=earliest[0][1],
        last_post=last_post,
        reports=reports,
        posts=posts,
        authors=authors or None,
        score=score,
        country=country,
        region=region,
        examples=_examples(database, story, before.examples if before else [], body),
    )
    return to_json(record), b"".join(row[0] for row in earliest)


def _examples(
    database: sqlite3.Connection, story: int, before: Iterable[Event], body: Callable[[int], Event | None]
) -> list[Event]:
    """Its earliest reports and its latest. An old story's events are whole only in its record."""
    known = {event.id: event for event in before}
    chosen: dict[int, tuple[int, Event]] = {}
    for order, wanted in (("at, number", EXAMPLES - 1), ("at DESC, number DESC", EXAMPLES)):
        query = f"SELECT number, id, at FROM events WHERE story = ? AND is_first ORDER BY {order}"
        for number, event_id, at in database.execute(query, (story,)):
            if len(chosen) >= wanted:
                break
            if event := known.get(event_id.hex()) or body(number):
                chosen[number] = at, event
    return [event for _, event in sorted(chosen.values(), key=lambda example: example[0])]
