"""The alarm for a source that has gone silent: a gap in its posts, where it would have sent many."""

import sqlite3
import statistics
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from tidings.pipeline.analysis.records import Alert
from tidings.pipeline.analysis.tables import DAY, HOUR, MINUTE, to_time
from tidings.pipeline.records import digest

_LEAST_MISSING = 30  # posts
_LEAST_AFTER = 10  # posts that show the gap to be real, and not the way to one post with a wrong date
_DAYS = 7
_CLOCK_SKEW = 5 * MINUTE


class Silences:
    def __init__(self, database: sqlite3.Connection, minutes: float) -> None:
        self._database = database
        self._shortest = max(round(minutes), 1) * MINUTE

    def in_posts(self, hours: Sequence[int]) -> Iterator[Alert]:
        """The gaps that these hours' posts bring to light, whether the source resumed or others went on."""
        for (source,) in self._database.execute("SELECT source FROM sources").fetchall():
            gaps: dict[int, int] = {}
            for hour in sorted(hours):
                found = dict(self._gaps(source, hour)).items()
                gaps.update(gap for gap in found if self._posts_around(gap[1]) >= _LEAST_AFTER)
            yield from filter(None, (self._alarm(source, *gap) for gap in gaps.items()))

    def by_the_clock(self, now: float, listening_since: float) -> Iterator[Alert]:
        """When nothing arrives, the posts' own time stands still. Here it goes on with the clock."""
        query = "SELECT source, heard_at FROM sources WHERE heard_at IS NOT NULL"
        for source, heard_at in self._database.execute(query).fetchall():
            quiet = int(now - max(heard_at, listening_since))
            if quiet < self._shortest:
                continue
            last = self._last_minute(source, int(heard_at) + _CLOCK_SKEW)
            if last is not None and (alert := self._alarm(source, last + MINUTE, last + MINUTE + quiet)):
                yield alert

    def _gaps(self, source: str, hour: int) -> Iterator[tuple[int, int]]:
        """Each long enough gap in the source that ends in this hour, or lasts past the hour's last post."""
        rows = self._database.execute(
            "SELECT at, max(source = ?) FROM volumes WHERE grain = ? AND at >= ? AND at < ? GROUP BY at",
            (source, MINUTE, hour, hour + HOUR),
        )
        last = self._last_minute(source, hour)
        for minute, is_its_own in rows.fetchall():
            if last is not None and minute - last > self._shortest:
                yield last + MINUTE, minute
            last = minute if is_its_own else last

    def _alarm(self, source: str, start: int, end: int) -> Alert | None:
        """It is dated when the missing posts first came to enough."""
        length = self._shortest
        while length <= end - start:
            if (expected := self._usual(source, start, length)) >= _LEAST_MISSING:
                return Alert(
                    id=digest("silence", source, str(start)),
                    kind="silence",
                    type=None,
                    start=to_time(start),
                    end=to_time(start + length),
                    observed=0,
                    expected=expected,
                    source=source,
                    raised_at=datetime.now(UTC),
                )
            length += max(length // 4 // MINUTE, 1) * MINUTE
            if length > _DAYS * DAY:
                break
        return None

    def _usual(self, source: str, start: int, length: int) -> float:
        """The posts in this stretch on earlier days, so that a quiet night or weekend is no silence."""
        query = "SELECT min(at) FROM volumes WHERE source = ? AND grain = ? AND at >= ?"
        (first,) = self._database.execute(query, (source, MINUTE, start - (_DAYS + 1) * DAY)).fetchone()
        earlier = {
            days: self._posts(source, start - days * DAY, length)
            for days in range(-(-length // DAY), _DAYS + 1)
            if start - days * DAY >= first
        }
        if not earlier:  # on its first day
            return self._posts(source, start - length, length) if length == self._shortest else 0
        usual = statistics.median_low(earlier.values())
        return min(usual, earlier.get(_DAYS, usual))

    def _last_minute(self, source: str, before: int) -> int | None:
        query = "SELECT max(at) FROM volumes WHERE source = ? AND grain = ? AND at < ?"
        last: int | None = self._database.execute(query, (source, MINUTE, before)).fetchone()[0]
        return last

    def _posts(self, source: str, start: int, length: int) -> float:
        query = "SELECT total(posts) FROM volumes WHERE source = ? AND grain = ? AND at >= ? AND at < ?"
        return float(self._database.execute(query, (source, MINUTE, start, start + length)).fetchone()[0])

    def _posts_around(self, end: int) -> float:
        query = "SELECT total(posts) FROM volumes WHERE grain = ? AND at >= ? AND at < ?"
        around = (HOUR, end - end % HOUR, end + DAY)
        return float(self._database.execute(query, around).fetchone()[0])
