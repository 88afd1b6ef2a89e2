"""Versioned SQLite files."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from tidings.pipeline.errors import StateError

_BUSY_SECONDS = 30


def open_database(path: Path | None, format_version: int, tables: Sequence[str]) -> sqlite3.Connection:
    """Open the file, or a temporary one, creating its tables if it is new. Refuses a newer format."""
    try:
        if path:
            path.parent.mkdir(parents=True, exist_ok=True)
        # A sink uses its database from two threads, in turn.
        database = sqlite3.connect(path or "", _BUSY_SECONDS, isolation_level=None, check_same_thread=False)
        database.execute("PRAGMA secure_delete = ON")  # or a deleted row's text stays in its page
        if _format(database) == 0:
            _create(database, format_version, tables)
        found = _format(database)
    except (OSError, sqlite3.Error) as error:
        raise StateError(f"{path}: cannot be opened: {error}") from error
    if found > format_version:
        database.close()
        raise StateError(
            f"{path} has format {found}, and this version reads {format_version}: upgrade Tidings"
        )
    return database


@contextmanager
def transaction(database: sqlite3.Connection) -> Iterator[None]:
    """Takes the write lock first, so that what is read inside is still true at the commit."""
    database.execute("BEGIN IMMEDIATE")
    with database:
        yield


def _create(database: sqlite3.Connection, format_version: int, tables: Sequence[str]) -> None:
    # Without this, the file would keep the space, and the text, of events that have been published.
    database.execute("PRAGMA auto_vacuum = FULL")
    with transaction(database):
        if _format(database) == 0:  # another process may have been quicker
            for statement in tables:
                database.execute(statement)
            database.execute(f"PRAGMA user_version = {format_version}")


def _format(database: sqlite3.Connection) -> int:
    return int(database.execute("PRAGMA user_version").fetchone()[0])
