"""The ids that a partition has stored lately, and the events that wait for its next file."""

import sqlite3
from collections.abc import Iterable, Iterator

import msgspec

from tidings.pipeline.records import Event, to_json

_PAGE = 1_000


class Staging:
    """A temporary database keeps these out of memory. The folder and Kafka can always rebuild it."""

    def __init__(self) -> None:
        self._database = sqlite3.connect("", check_same_thread=False)
        self._database.executescript(
            """
            PRAGMA journal_mode = OFF;
            PRAGMA secure_delete = ON;
            CREATE TABLE ids (id TEXT PRIMARY KEY, arrived REAL NOT NULL) WITHOUT ROWID;
            CREATE TABLE waiting (id TEXT NOT NULL, event BLOB NOT NULL);
            """
        )
        self.waiting_count = 0

    def close(self) -> None:
        self._database.close()

    def remember(self, ids: Iterable[str], arrived: float) -> None:
        with self._database:
            self._database.executemany(
                "INSERT OR REPLACE INTO ids VALUES (?, ?)", ((i, arrived) for i in ids)
            )

    def add(self, events: Iterable[Event], now: float, window_seconds: float) -> int:
        """Returns how many were not repeats."""
        claim = (
            "INSERT INTO ids VALUES (?1, ?2) ON CONFLICT (id) DO UPDATE SET arrived = ?2 WHERE arrived < ?3"
        )
        with self._database as database:
            new = [e for e in events if database.execute(claim, (e.id, now, now - window_seconds)).rowcount]
            database.executemany("INSERT INTO waiting VALUES (?, ?)", ((e.id, to_json(e)) for e in new))
        self.waiting_count += len(new)
        return len(new)

    def waiting(self) -> Iterator[list[Event]]:
        decoder = msgspec.json.Decoder(Event)
        rows = self._database.execute("SELECT event FROM waiting ORDER BY rowid")
        while page := rows.fetchmany(_PAGE):
            yield [decoder.decode(event) for (event,) in page]

    def clear_waiting(self, *, stored: bool) -> None:
        with self._database as database:
            if not stored:
                database.execute("DELETE FROM ids WHERE id IN (SELECT id FROM waiting)")
            database.execute("DELETE FROM waiting")
        self.waiting_count = 0

    def forget(self, before: float, most_ids: int) -> None:
        with self._database as database:
            oldest_kept = "SELECT arrived FROM ids ORDER BY arrived DESC LIMIT 1 OFFSET ?"
            (cutoff,) = database.execute(oldest_kept, (most_ids - 1,)).fetchone() or (before,)
            database.execute("DELETE FROM ids WHERE arrived < ?", (max(before, cutoff),))
