"""Which stored events bear which marks, so that a deletion opens only the files that it concerns.

It is a cache: the parquet files and the memory of deletions can always rebuild it.
"""

import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import NamedTuple

from tidings.pipeline.forgetting.memory import Marks
from tidings.pipeline.state.database import open_database, transaction

_FORMAT = 1
_TABLES = (
    "CREATE TABLE files (number INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT UNIQUE, written_at, oldest)",
    "CREATE TABLE marks (mark INT, file INT, event INT, PRIMARY KEY (mark, file, event)) WITHOUT ROWID",
    "CREATE TABLE doomed (file INT, event INT, PRIMARY KEY (file, event)) WITHOUT ROWID",
    "CREATE TABLE applied (name TEXT PRIMARY KEY) WITHOUT ROWID",
)
# Half of a digest is enough to find a row by. The file's own row is checked before it is removed.
KEY_DIGITS = 15


class Marked(NamedTuple):
    event_id: str
    marks: Sequence[str]


class Index:
    def __init__(self, path: Path | None) -> None:
        """With no path, it lasts as long as the process."""
        self._database = open_database(path, _FORMAT, _TABLES)

    def close(self) -> None:
        self._database.close()

    def changing(self) -> AbstractContextManager[None]:
        return transaction(self._database)

    def files(self) -> dict[str, float]:
        return dict(self._database.execute("SELECT name, written_at FROM files"))

    def put_file(self, name: str, written_at: float, oldest: float | None) -> None:
        self._database.execute(
            "INSERT INTO files VALUES (NULL, ?1, ?2, ?3) "
            "ON CONFLICT (name) DO UPDATE SET written_at = ?2, oldest = ?3",
            (name, written_at, oldest),
        )

    def drop_files(self, names: Iterable[str]) -> None:
        database = self._database
        if database.executemany("DELETE FROM files WHERE name = ?", zip(names)).rowcount > 0:
            for table in ("marks", "doomed"):
                database.execute(f"DELETE FROM {table} WHERE file NOT IN (SELECT number FROM files)")

    def add(self, name: str, events: Sequence[Marked], forgotten: set[str]) -> None:
        file = self._number(name)
        self._database.executemany(
            "INSERT OR IGNORE INTO marks VALUES (?, ?, ?)", sorted(_rows(file, events))
        )
        doomed = ((file, _key(event.event_id)) for event in events if not forgotten.isdisjoint(event.marks))
        self._database.executemany("INSERT OR IGNORE INTO doomed VALUES (?, ?)", doomed)

    def remove(self, name: str, events: Sequence[Marked]) -> None:
        rows = _rows(self._number(name), events)
        self._database.executemany("DELETE FROM marks WHERE mark = ? AND file = ? AND event = ?", rows)

    def apply(self, memory: Mapping[str, Marks]) -> None:
        """Dooms the events that bear a mark from any file of the memory that is new here."""
        database = self._database
        applied = {name for (name,) in database.execute("SELECT name FROM applied")}
        if database.execute("SELECT 1 FROM marks LIMIT 1").fetchone():
            for name in memory.keys() - applied:
                keys = memory[name].view(">u8")[::2] >> (64 - 4 * KEY_DIGITS)
                find = "INSERT OR IGNORE INTO doomed SELECT file, event FROM marks WHERE mark = ?"
                database.executemany(find, zip(keys.tolist()))
        database.executemany("INSERT INTO applied VALUES (?)", zip(memory.keys() - applied))
        database.executemany("DELETE FROM applied WHERE name = ?", zip(applied - memory.keys()))

    def due(self, stored_before: float | None) -> list[str]:
        """The files that hold a doomed event, or one that is too old."""
        query = "SELECT name FROM files WHERE oldest < ? OR number IN (SELECT file FROM doomed) ORDER BY name"
        return [name for (name,) in self._database.execute(query, (stored_before,))]

    def doomed(self, name: str) -> list[str]:
        """The starts of those events' ids."""
        found = self._database.execute("SELECT event FROM doomed WHERE file = ?", (self._number(name),))
        return [f"{event:0{KEY_DIGITS}x}" for (event,) in found]

    def clear_doomed(self, name: str) -> None:
        self._database.execute("DELETE FROM doomed WHERE file = ?", (self._number(name),))

    def _number(self, name: str) -> int:
        row: sqlite3.Row = self._database.execute(
            "SELECT number FROM files WHERE name = ?", (name,)
        ).fetchone()
        return int(row[0])


def _rows(file: int, events: Iterable[Marked]) -> Iterator[tuple[int, int, int]]:
    return ((_key(mark), file, _key(event.event_id)) for event in events for mark in event.marks)


def _key(digest: str) -> int:
    return int(digest[:KEY_DIGITS], 16)
