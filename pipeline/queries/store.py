"""The stored events as one DuckDB table, while writers add, merge and rewrite their files."""

import glob
import os
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import datetime
from pathlib import Path
from typing import NamedTuple, Protocol, TypeVar

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from tidings.pipeline.errors import StateError
from tidings.pipeline.parquet import EVENT_SCHEMA, open_events
from tidings.pipeline.queries.facts import COLUMNS, Facts
from tidings.pipeline.sinks.series import current_files

Answer = TypeVar("Answer")
Connection = duckdb.DuckDBPyConnection

_TIMES = ["created_at", "detected_at"]
_TRIES = 10
_PAUSE_SECONDS = 0.05
OPTIONS: dict[str, str | bool | int | float | list[str]] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    "enable_external_file_cache": False,  # it could keep the text of a deleted post
    "memory_limit": "1GB",
}


class Waiting(Protocol):
    """Events that have been detected, but may not be in a file yet."""

    def table(self) -> pa.Table:
        """The very same table for as long as they are unchanged."""


class _File(NamedTuple):
    path: str
    inode: int
    changed_at: int


class Extent(NamedTuple):
    events: int
    newest_post: datetime | None
    last_detection: datetime | None

    @classmethod
    def of(cls, table: pa.Table) -> "Extent":
        return cls(table.num_rows, *(pc.max(table[name]).as_py() for name in _TIMES))


class EventStore:
    """Can be shared between threads."""

    def __init__(self, folder: Path, waiting: Waiting | None = None) -> None:
        self.folder = folder
        self._waiting = waiting
        self._none_waiting = EVENT_SCHEMA.empty_table()
        self._spill = tempfile.TemporaryDirectory(prefix="tidings-")
        self._database = duckdb.connect(config={**OPTIONS, "temp_directory": self._spill.name})
        self._database.execute("SET GLOBAL TimeZone = 'UTC'")
        self._extents: dict[_File, Extent] = {}
        self._lock = threading.Lock()
        self._seen: tuple[pa.Table, set[_File]] = (self._none_waiting, set())
        self._version = 0
        self._facts: dict[_File, Facts] = {}
        self._facts_lock = threading.Lock()

    def close(self) -> None:
        self._database.close()
        self._spill.cleanup()

    def version(self) -> int:
        """Rises whenever the events may have changed."""
        with self._lock:
            waiting, files = self._waiting_now(), self._files()
            if waiting is not self._seen[0] or files != self._seen[1]:
                self._seen, self._version = (waiting, files), self._version + 1
            return self._version

    def rows(self, query: str, values: Sequence[object], since: datetime | None = None) -> pa.Table:
        return self.ask(lambda connection: connection.sql(query, params=values).to_arrow_table(), since)

    def ask(self, question: Callable[[Connection], Answer], since: datetime | None = None) -> Answer:
        with self.asked(question, since) as answer:
            return answer

    @contextmanager
    def asked(
        self, question: Callable[[Connection], Answer], since: datetime | None = None
    ) -> Iterator[Answer]:
        """Calls it with a connection that has the view `events`, and again if a file changed meanwhile.

        The connection stays open inside the block, for an answer that reads from a temporary table.
        A question only about posts from `since` on can say so, and the files that have none are left out.
        """
        with self._steadily(lambda connection, _: question(connection), since) as answer:
            yield answer

    def extents(self) -> list[Extent]:
        """Of each file, and of the events that are in none yet."""

        def read(connection: Connection, files: set[_File]) -> list[Extent]:
            return [
                *self._extents_of(files).values(),
                Extent.of(connection.table("unstored").to_arrow_table()),
            ]

        with self._steadily(read) as found:
            return found

    def facts(self) -> list[Facts]:
        """Of every event. A file's are read once, and kept for as long as it is unchanged."""

        def read(connection: Connection, files: set[_File]) -> list[Facts]:
            self._facts = {file: self._facts.get(file) or Facts.of(_read(file, COLUMNS)) for file in files}
            return [*self._facts.values(), Facts.of(connection.table("unstored").to_arrow_table())]

        with self._facts_lock, self._steadily(read) as found:
            return found

    @contextmanager
    def _steadily(
        self, question: Callable[[Connection, set[_File]], Answer], since: datetime | None = None
    ) -> Iterator[Answer]:
        for attempt in range(_TRIES):
            time.sleep(attempt * _PAUSE_SECONDS)
            # In this order, an event that moves to a file is seen twice, which can be mended, and not never.
            waiting, files = self._waiting_now(), self._files()
            with closing(self._database.cursor()) as connection:
                try:
                    newest = {file: extent.newest_post for file, extent in self._extents_of(files).items()}
                    needed = {file for file, last in newest.items() if not since or (last and last >= since)}
                    _define_events(connection, needed, waiting)
                    answer = question(connection, files)
                except (duckdb.Error, OSError, StateError) as error:
                    if files <= self._files():
                        raise StateError(_first_line(self.folder, error)) from error
                    continue
                if files <= self._files():
                    yield answer
                    return
        raise StateError(f"the files in {self.folder} keep changing; try again when compaction has ended")

    def _waiting_now(self) -> pa.Table:
        return self._waiting.table() if self._waiting else self._none_waiting

    def _files(self) -> set[_File]:
        found = set()
        for folder, subfolders, names in os.walk(self.folder):
            subfolders[:] = [name for name in subfolders if name[0] not in "._"]
            for name in current_files(names):
                path = f"{folder}/{name}"
                try:
                    status = os.lstat(path)
                except FileNotFoundError:  # merged since the listing, which then lacks its successor
                    return self._files()
                found.add(_File(path, status.st_ino, status.st_mtime_ns))
        return found

    def _extents_of(self, files: set[_File]) -> dict[_File, Extent]:
        """Opening a file also checks its format."""
        known = self._extents
        extents = self._extents = {file: known.get(file) or Extent.of(_read(file, _TIMES)) for file in files}
        return extents


def _read(file: _File, columns: list[str]) -> pa.Table:
    with open_events(Path(file.path), file.path) as opened:
        return opened.read(columns)


def _define_events(connection: Connection, files: set[_File], waiting: pa.Table) -> None:
    connection.register("waiting", waiting)
    if not files or not waiting.num_rows:
        connection.execute("CREATE TEMP VIEW unstored AS FROM waiting")
    if not files:
        connection.execute("CREATE TEMP VIEW events AS FROM waiting")
        return
    # A view takes no parameters, and DuckDB reads each name as a glob.
    # With the newest first, a search for the newest rows can rule most files out by their statistics.
    newest_first = sorted(files, key=lambda file: (file.changed_at, file.path), reverse=True)
    paths = ", ".join("'" + glob.escape(file.path).replace("'", "''") + "'" for file in newest_first)
    stored = f"FROM read_parquet([{paths}], hive_partitioning = false)"
    if not waiting.num_rows:
        connection.execute(f"CREATE TEMP VIEW events AS {stored}")
        return
    connection.execute(
        "CREATE TEMP TABLE unstored AS FROM waiting WHERE id NOT IN "
        f"(SELECT id {stored} WHERE detected_at >= (SELECT min(detected_at) FROM waiting))"
    )
    connection.execute(f"CREATE TEMP VIEW events AS {stored} UNION ALL BY NAME FROM unstored")


def _first_line(folder: Path, error: Exception) -> str:
    if isinstance(error, StateError):
        return str(error)
    return f"{folder}: cannot be queried: {str(error).partition(chr(10))[0]}"
