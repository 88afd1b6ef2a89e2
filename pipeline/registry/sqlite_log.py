"""A registry's versions in a state folder."""

import sqlite3
from pathlib import Path

from tidings.pipeline.state.database import open_database, transaction

_FORMAT = 1
_TABLES = ("CREATE TABLE revisions (version INTEGER PRIMARY KEY, document BLOB NOT NULL)",)


class SqliteLog:
    """Reading creates no file."""

    def __init__(self, state: Path) -> None:
        self._path = state / "registry.sqlite"
        self._database: sqlite3.Connection | None = None
        self.location = str(self._path)

    def exists(self) -> bool:
        return self._database is not None or self._path.is_file()

    def close(self) -> None:
        if self._database:
            self._database.close()

    def stamp(self) -> object:
        return self.exists() and self._open().execute("SELECT max(version) FROM revisions").fetchall()

    def latest(self) -> bytes | None:
        return self._document("ORDER BY version DESC LIMIT 1")

    def get(self, version: int) -> bytes | None:
        return self._document("WHERE version = ?", version)

    def append(self, version: int, document: bytes, *, after: int) -> bool:
        database = self._open()
        with transaction(database):
            (latest,) = database.execute("SELECT coalesce(max(version), 0) FROM revisions").fetchone()
            if latest != after:
                return False
            database.execute("INSERT INTO revisions VALUES (?, ?)", (version, document))
        return True

    def _document(self, clause: str, *values: int) -> bytes | None:
        if not self.exists():
            return None
        rows = self._open().execute(f"SELECT document FROM revisions {clause}", values).fetchall()
        return rows[0][0] if rows else None

    def _open(self) -> sqlite3.Connection:
        self._database = self._database or open_database(self._path, _FORMAT, _TABLES)
        return self._database
