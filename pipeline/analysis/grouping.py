"""Gives each event its report and its story, by looking up the events near it in time."""

import sqlite3
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import msgspec

from tidings.pipeline.analysis.tables import DAY, HOUR
from tidings.pipeline.analysis.wording import Wording, number_for
from tidings.pipeline.records import Event

_GAP = DAY  # the longest between two linked reports
_SPAN = 3 * DAY  # of a story, or a much-mentioned name would make one without end
_TALLY_SPAN = 20 * HOUR  # less than the time between daily counts
_NEAREST = """
    SELECT number, report, story, events.at FROM events JOIN (
        SELECT * FROM (SELECT number FROM keys WHERE key = :key AND at BETWEEN :at - :gap AND :at
            ORDER BY at DESC LIMIT 5)
        UNION ALL SELECT * FROM (SELECT number FROM keys WHERE key = :key AND at > :at AND at <= :at + :gap
            ORDER BY at LIMIT 5)
    ) USING (number)"""


class Neighbour(NamedTuple):
    number: int
    report: int
    story: int
    at: int


class Group(NamedTuple):
    """None where the event starts a new one."""

    report: int | None
    story: int | None


class Grouping:
    """Links hold in both directions of time, so the order of arrival matters little."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self._wording = lru_cache(5_000)(self._stored_wording)

    def place(self, event: Event, wording: Wording, at: int) -> Group:
        """Also merges the stories that this event shows to be one."""
        span = _TALLY_SPAN if wording.is_tally else _SPAN
        keys = [*wording.text_keys(), *wording.name_keys(to_find=True)]
        if event.repost_of:
            keys.append(wording.origin)
        linked = set()
        for near in self._neighbours(event.type, keys, at, min(span, _GAP)):
            if (other := self._wording(near.number)) is None:
                continue
            if (event.repost_of and other.origin == wording.origin) or wording.is_copy_of(other):
                return Group(near.report, near.story)
            if wording.shares_subject_with(other) or (wording.has_text and wording.is_like(other)):
                linked.add(near.story)
        return Group(None, self._joined(sorted(linked), at, span))

    def index(self, number: int, event: Event, wording: Wording, at: int) -> None:
        rows = [(key, at, number) for key in _stored_keys(event, wording)]
        self._database.executemany("INSERT OR IGNORE INTO keys VALUES (?, ?, ?)", rows)

    def remove(self, number: int, at: int) -> None:
        if event := self.body(number):
            rows = [(key, at, number) for key in _stored_keys(event, Wording.of(event))]
            self._database.executemany("DELETE FROM keys WHERE key = ? AND at = ? AND number = ?", rows)
            self._database.execute("DELETE FROM bodies WHERE number = ?", (number,))

    def clear_cache(self) -> None:
        self._wording.cache_clear()

    def body(self, number: int) -> Event | None:
        row = self._database.execute("SELECT event FROM bodies WHERE number = ?", (number,)).fetchone()
        return msgspec.json.decode(row[0], type=Event) if row else None

    def _stored_wording(self, number: int) -> Wording | None:
        event = self.body(number)
        return Wording.of(event) if event else None

    def _neighbours(self, event_type: str, keys: Iterable[str], at: int, gap: int) -> list[Neighbour]:
        """The nearest in time first."""
        found: set[tuple[int, int, int, int]] = set()
        for key in keys:
            asked = {"key": number_for(event_type, key), "at": at, "gap": gap}
            found.update(self._database.execute(_NEAREST, asked))
        return sorted(map(Neighbour._make, found), key=lambda near: (abs(near.at - at), near.number))

    def _joined(self, stories: list[int], at: int, span: int) -> int | None:
        kept, first, last = None, at, at
        for story in stories:
            start, end = self._database.execute(
                "SELECT (SELECT min(at) FROM events WHERE story = ?1), "
                "(SELECT max(at) FROM events WHERE story = ?1)",
                (story,),
            ).fetchone()
            if max(last, end) - min(first, start) > max(span, end - start):
                continue
            first, last = min(first, start), max(last, end)
            if kept is None:
                kept = story
            else:
                self._database.execute("UPDATE events SET story = ? WHERE story = ?", (kept, story))
                self._database.execute("INSERT OR IGNORE INTO changed_stories VALUES (?)", (story,))
        return kept


def _stored_keys(event: Event, wording: Wording) -> list[int]:
    keys = (*wording.text_keys(), *wording.name_keys(to_find=False), wording.origin)
    return [number_for(event.type, key) for key in keys]
