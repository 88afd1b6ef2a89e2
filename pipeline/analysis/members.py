"""Takes events into the working file, and out of it again."""

import sqlite3
from collections.abc import Iterable, Sequence

from tidings.pipeline.analysis.counting import Counted, note_version, tally
from tidings.pipeline.analysis.grouping import Grouping
from tidings.pipeline.analysis.tables import Clock, to_seconds
from tidings.pipeline.analysis.wording import Wording, number_for
from tidings.pipeline.forgetting.marks import author_mark, marks_of
from tidings.pipeline.records import Event, to_json

_MARK_BYTES = 16
_WHOLE_EVENTS = 500_000  # a later event can be matched with this many of the latest arrivals
_EXPIRED_AT_ONCE = 20_000
_COUNTED = "at, clock, predicate, type, country, region, is_main"


class Members:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self.grouping = Grouping(database)

    def add(self, events: Iterable[Event]) -> int:
        """Returns how many were new. Wishes, denials and questions report nothing, and are left out."""
        actual = (event for event in events if event.actual)
        return sum(map(self._add, sorted(actual, key=lambda event: event.created_at or event.detected_at)))

    def marked(self, packed: bytes) -> list[int]:
        """The events that bear one of these marks, and the reposts of those."""
        query = "SELECT number, substr(marks, 1, ?) FROM marks JOIN events USING (number) WHERE mark = ?"
        found: dict[int, bytes] = {}
        waiting = {mark for mark, _ in _marks(packed, 0)}
        while waiting:
            rows = (row for mark in waiting for row in self._database.execute(query, (_MARK_BYTES, mark)))
            new = {number: identity for number, identity in rows if number not in found}
            found |= new
            waiting = set(new.values())
        return sorted(found)

    def detected_before(self, seconds: float) -> list[int]:
        query = "SELECT number FROM events WHERE detected < ? LIMIT ?"
        return [number for (number,) in self._database.execute(query, (seconds, _EXPIRED_AT_ONCE))]

    def remove(self, numbers: Sequence[int]) -> None:
        """Their counts stay, since the counts of all posts do."""
        database, orphaned = self._database, set()
        for number in numbers:
            at, marks, report, story, is_first = database.execute(
                "SELECT at, marks, report, story, is_first FROM events WHERE number = ?", (number,)
            ).fetchone()
            self.grouping.remove(number, at)
            database.executemany("DELETE FROM marks WHERE mark = ? AND number = ?", _marks(marks, number))
            database.execute("DELETE FROM events WHERE number = ?", (number,))
            database.execute("INSERT OR IGNORE INTO changed_stories VALUES (?)", (story,))
            if is_first:
                orphaned.add((story, report))
        for story, report in orphaned:
            self._promote_a_copy(story, report)
        self.grouping.clear_cache()

    def prune(self) -> None:
        oldest, newest = self._database.execute(
            "SELECT (SELECT min(number) FROM bodies), (SELECT max(number) FROM bodies)"
        ).fetchone()
        if newest and newest - oldest > 1.1 * _WHOLE_EVENTS:  # in steps, since it reads every key
            for table in ("bodies", "keys"):
                self._database.execute(f"DELETE FROM {table} WHERE number <= ?", (newest - _WHOLE_EVENTS,))

    def _add(self, event: Event) -> bool:
        database, event_id = self._database, bytes.fromhex(event.id)
        marks, predicate = marks_of(event), event.predicate.concept
        post, at = number_for(marks[0]), to_seconds(event.created_at or event.detected_at)
        siblings = [
            one for (one,) in database.execute("SELECT predicate FROM events WHERE post = ?", (post,))
        ]
        clock: Clock = event.time_precision if event.created_at else "none"
        place = event.country or "", event.region or ""
        counted = Counted(at, clock, predicate, event.type, *place, predicate not in siblings)
        note_version(database, counted, event.registry_version)  # a repeat too: it was looked at again
        if database.execute("SELECT 1 FROM events WHERE id = ?", (event_id,)).fetchone():
            return False
        wording = Wording.of(event)
        report, story = self.grouping.place(event, wording, at)
        is_first = report is None or self._comes_before(report, at)
        author = event.original_author or event.author
        packed = bytes.fromhex("".join(marks))
        row = {
            **counted._asdict(),
            "id": event_id,
            "post": post,
            "post_id": event.post_id,
            "marks": packed,
            "detected": to_seconds(event.detected_at),
            "name": wording.name and wording.name.text,
            "author": number_for(author_mark(author)) if author else None,
            "score": event.score,
            "is_first": is_first,
        }
        number = self._insert(row, report, story)
        database.executemany("INSERT OR IGNORE INTO marks VALUES (?, ?)", _marks(packed, number))
        database.execute("INSERT INTO bodies VALUES (?, ?)", (number, to_json(event)))
        if is_first:
            self.grouping.index(number, event, wording, at)
        if story is not None:
            database.execute("INSERT OR IGNORE INTO changed_stories VALUES (?)", (story,))
        tally(database, counted, reports=is_first, posts=1)
        return True

    def _insert(self, row: dict[str, object], report: int | None, story: int | None) -> int:
        found = self._database.execute("SELECT seq FROM sqlite_sequence WHERE name = 'events'").fetchone()
        number = int(found[0]) + 1 if found else 1
        row |= {"number": number, "report": report or number, "story": story or number}
        self._database.execute(f"INSERT INTO events ({', '.join(row)}) VALUES (:{', :'.join(row)})", row)
        return number

    def _comes_before(self, report: int, at: int) -> bool:
        """If so, the report is counted at this time instead."""
        query = f"SELECT number, {_COUNTED} FROM events WHERE report = ? AND is_first"
        number, *columns = self._database.execute(query, (report,)).fetchone()
        if at >= (first := Counted(*columns)).at:
            return False
        self._database.execute("UPDATE events SET is_first = 0 WHERE number = ?", (number,))
        tally(self._database, first, reports=-1, posts=0)
        return True

    def _promote_a_copy(self, story: int, report: int) -> None:
        query = "SELECT number, at FROM events WHERE story = ? AND report = ? ORDER BY at, number LIMIT 1"
        for number, at in self._database.execute(query, (story, report)).fetchall():
            self._database.execute("UPDATE events SET is_first = 1 WHERE number = ?", (number,))
            if event := self.grouping.body(number):
                self.grouping.index(number, event, Wording.of(event), at)


def _marks(packed: bytes, number: int) -> list[tuple[bytes, int]]:
    return [(packed[start : start + _MARK_BYTES], number) for start in range(0, len(packed), _MARK_BYTES)]
