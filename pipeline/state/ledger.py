"""What has been done: posts read, events found, files published, records set aside, and cursors."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import msgspec

from tidings.pipeline.records import Event, SetAside, digest, to_json
from tidings.pipeline.state.database import open_database, transaction

_FORMAT = 1
_TABLES = (
    "CREATE TABLE done_posts (identity BLOB PRIMARY KEY) WITHOUT ROWID",
    "CREATE TABLE event_ids (id BLOB PRIMARY KEY) WITHOUT ROWID",
    "CREATE TABLE unpublished (event BLOB NOT NULL)",
    "CREATE TABLE parts (number INTEGER PRIMARY KEY, events INTEGER NOT NULL)",
    "CREATE TABLE set_aside (key BLOB NOT NULL UNIQUE, record BLOB NOT NULL)",
)
# Made on opening, so that a ledger from before there were live sources gains it.
_CURSORS = "CREATE TABLE IF NOT EXISTS cursors (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID"


class Cursor(NamedTuple):
    name: str
    value: str


class Ledger:
    """Progress is kept by post, not by place in a file, so it holds however the files change."""

    def __init__(self, path: Path) -> None:
        self._database = open_database(path, _FORMAT, _TABLES)
        self._database.execute("PRAGMA journal_mode = WAL")
        self._database.execute("PRAGMA synchronous = FULL")
        self._database.execute(_CURSORS)
        self.unpublished_count = self._number("SELECT count(*) FROM unpublished")

    def close(self) -> None:
        self._database.close()

    def is_done(self, identity: str) -> bool:
        found = self._database.execute("SELECT 1 FROM done_posts WHERE identity = ?", _key(identity))
        return found.fetchone() is not None

    def has_event(self, event_id: str) -> bool:
        found = self._database.execute("SELECT 1 FROM event_ids WHERE id = ?", _key(event_id))
        return found.fetchone() is not None

    def cursor(self, name: str) -> str | None:
        row = self._database.execute("SELECT value FROM cursors WHERE name = ?", (name,)).fetchone()
        return str(row[0]) if row else None

    def record(
        self,
        identities: Iterable[str],
        events: Iterable[Event],
        set_aside: Iterable[SetAside],
        cursor: Cursor | None = None,
    ) -> list[Event]:
        """Keep all of a batch or none of it, and return the events that were new."""
        database = self._database
        with transaction(database):
            database.executemany("INSERT OR IGNORE INTO done_posts VALUES (?)", map(_key, identities))
            new = [event for event in events if self._claim(event.id)]
            database.executemany("INSERT INTO unpublished VALUES (?)", ((to_json(e),) for e in new))
            database.executemany("INSERT OR IGNORE INTO set_aside VALUES (?, ?)", map(_aside_row, set_aside))
            if cursor:
                database.execute("INSERT OR REPLACE INTO cursors VALUES (?, ?)", cursor)
        self.unpublished_count += len(new)
        return new

    def unpublished(self) -> Iterator[Event]:
        decoder = msgspec.json.Decoder(Event)
        for (event,) in self._database.execute("SELECT event FROM unpublished ORDER BY rowid"):
            yield decoder.decode(event)

    def part_count(self) -> int:
        return self._number("SELECT count(*) FROM parts")

    def published_count(self) -> int:
        return self._number("SELECT total(events) FROM parts")

    def mark_published(self, part: int) -> None:
        """From this commit on, the part's file is the only copy of its events."""
        with transaction(self._database):
            self._database.execute("INSERT INTO parts VALUES (?, ?)", (part, self.unpublished_count))
            self._database.execute("DELETE FROM unpublished")
        self.unpublished_count = 0

    def has_set_aside(self) -> bool:
        return bool(self._number("SELECT EXISTS (SELECT 1 FROM set_aside)"))

    def set_aside_as_json(self) -> Iterator[bytes]:
        return (record for (record,) in self._database.execute("SELECT record FROM set_aside ORDER BY rowid"))

    def _claim(self, event_id: str) -> bool:
        return (
            self._database.execute("INSERT OR IGNORE INTO event_ids VALUES (?)", _key(event_id)).rowcount > 0
        )

    def _number(self, query: str) -> int:
        return int(self._database.execute(query).fetchone()[0])


def _key(hexadecimal: str) -> tuple[bytes]:
    return (bytes.fromhex(hexadecimal),)


def _aside_row(record: SetAside) -> tuple[bytes, bytes]:
    # The file's name without its folder, which depends on where the command was typed.
    key = digest(Path(record.file).name, str(record.line), record.raw)
    return bytes.fromhex(key), to_json(record)
