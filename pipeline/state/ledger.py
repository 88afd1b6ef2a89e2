"""What has been done: posts read, events found, files published, records set aside, and cursors."""

import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec

from tidings.pipeline.forgetting.deletions import Deletion
from tidings.pipeline.forgetting.marks import marks_in, marks_of
from tidings.pipeline.forgetting.memory import Forgotten
from tidings.pipeline.records import Event, SetAside, digest, to_json
from tidings.pipeline.state.database import open_database, transaction

_FORMAT = 1
_TABLES = (
    "CREATE TABLE done_posts (identity BLOB PRIMARY KEY) WITHOUT ROWID",
    "CREATE TABLE event_ids (id BLOB PRIMARY KEY) WITHOUT ROWID",
    "CREATE TABLE unpublished (event BLOB NOT NULL)",
    "CREATE TABLE parts (number INTEGER PRIMARY KEY, events INTEGER NOT NULL)",
    "CREATE TABLE set_aside (key BLOB NOT NULL UNIQUE, record BLOB NOT NULL, stored_at REAL, marks BLOB)",
    "CREATE TABLE cursors (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID",
    "CREATE TABLE unannounced (deletion BLOB NOT NULL UNIQUE)",
)
_PAGE = 1_000


class Cursor(NamedTuple):
    name: str
    value: str


class Erased(NamedTuple):
    events: int
    set_aside: int


class Ledger:
    """Progress is kept by post, not by place in a file, so it holds however the files change."""

    def __init__(self, path: Path, *, keep_text: bool = True) -> None:
        self._keep_text = keep_text
        self._database = open_database(path, _FORMAT, _TABLES)
        self._database.execute("PRAGMA journal_mode = WAL")
        self._database.execute("PRAGMA synchronous = FULL")

    @property
    def unpublished_count(self) -> int:
        return self._number("SELECT count(*) FROM unpublished")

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
            database.executemany(
                "INSERT OR IGNORE INTO set_aside VALUES (?, ?, ?, ?)", map(self._aside_row, set_aside)
            )
            if cursor:
                database.execute("INSERT OR REPLACE INTO cursors VALUES (?, ?)", cursor)
        return new

    def unpublished(self) -> Iterator[Event]:
        decoder = msgspec.json.Decoder(Event)
        for (event,) in self._database.execute("SELECT event FROM unpublished ORDER BY rowid"):
            yield decoder.decode(event)

    def part_count(self) -> int:
        return self._number("SELECT count(*) FROM parts")

    def mark_published(self, part: int) -> None:
        """From this commit on, the part's file is the only copy of its events."""
        with transaction(self._database):
            self._database.execute("INSERT INTO parts VALUES (?, ?)", (part, self.unpublished_count))
            self._database.execute("DELETE FROM unpublished")

    def has_set_aside(self) -> bool:
        return bool(self._number("SELECT EXISTS (SELECT 1 FROM set_aside)"))

    def set_aside_as_json(self) -> Iterator[bytes]:
        return (record for (record,) in self._database.execute("SELECT record FROM set_aside ORDER BY rowid"))

    def erase(self, memory: Forgotten, stored_before: float) -> Erased:
        """Removes the waiting events and the set-aside records that are forgotten or too old."""
        database, decoder = self._database, msgspec.json.Decoder(Event)
        events, records = set[int](), set[int]()
        with transaction(database):
            rows = database.execute("SELECT rowid, event FROM unpublished")
            while page := [(row, decoder.decode(event)) for row, event in rows.fetchmany(_PAGE)]:
                kept = memory.screen(page, lambda item: marks_of(item[1]))
                events |= dict(page).keys() - {
                    r for r, e in kept if e.detected_at.timestamp() >= stored_before
                }
            rows = database.execute("SELECT rowid, stored_at, marks FROM set_aside")
            while found := rows.fetchmany(_PAGE):
                covered = memory.any_in([marks for _, _, marks in found])
                records |= {
                    row[0] for row, hit in zip(found, covered, strict=True) if hit or row[1] < stored_before
                }
            memory.save()  # once the events are gone, nothing else could lead to their reposts
            database.executemany("DELETE FROM unpublished WHERE rowid = ?", zip(events))
            database.executemany("DELETE FROM set_aside WHERE rowid = ?", zip(records))
        return Erased(len(events), len(records))

    def empty_log(self) -> bool:
        """The write-ahead log keeps old pages, and so removed text. False if a reader would not let go."""
        return not self._number("PRAGMA wal_checkpoint(TRUNCATE)")

    def announce_later(self, deletions: Iterable[Deletion]) -> None:
        with transaction(self._database):
            self._database.executemany(
                "INSERT OR IGNORE INTO unannounced VALUES (?)", zip(map(to_json, deletions))
            )

    def unannounced(self) -> list[Deletion]:
        """What `tidings forget` did without a Redis to tell."""
        rows = self._database.execute("SELECT deletion FROM unannounced ORDER BY rowid")
        return [msgspec.json.decode(deletion, type=Deletion) for (deletion,) in rows]

    def mark_announced(self, deletions: Sequence[Deletion]) -> None:
        if deletions:
            with transaction(self._database):
                self._database.executemany(
                    "DELETE FROM unannounced WHERE deletion = ?", zip(map(to_json, deletions))
                )

    def _aside_row(self, record: SetAside) -> tuple[bytes, bytes, float, bytes]:
        # The file's name without its folder, which depends on where the command was typed.
        key = digest(Path(record.file).name, str(record.line), record.raw)
        if not self._keep_text:
            record = msgspec.structs.replace(record, raw="")
        return bytes.fromhex(key), to_json(record), time.time(), bytes.fromhex("".join(marks_in(record.raw)))

    def _claim(self, event_id: str) -> bool:
        return (
            self._database.execute("INSERT OR IGNORE INTO event_ids VALUES (?)", _key(event_id)).rowcount > 0
        )

    def _number(self, query: str) -> int:
        return int(self._database.execute(query).fetchone()[0])


def _key(hexadecimal: str) -> tuple[bytes]:
    return (bytes.fromhex(hexadecimal),)
