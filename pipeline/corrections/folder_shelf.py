"""Corrections in a state folder."""

import sqlite3
from collections.abc import Collection, Iterable
from contextlib import closing
from pathlib import Path

from tidings.config.settings import Settings
from tidings.pipeline.corrections.store import Corrections
from tidings.pipeline.forgetting.deletions import Deletion
from tidings.pipeline.forgetting.memory import Forgotten
from tidings.pipeline.parquet import EVENTS_FOLDER
from tidings.pipeline.sinks.folders import LocalFolder
from tidings.pipeline.state.database import open_database, transaction

_FORMAT = 1
_TABLES = ("CREATE TABLE corrections (id TEXT PRIMARY KEY, label TEXT NOT NULL, document BLOB NOT NULL)",)


def erase_in_folder(settings: Settings, deletions: Iterable[Deletion] = ()) -> int:
    with closing(Corrections(FolderShelf(settings.state))) as corrections:
        return corrections.erase(settings.keep_days, deletions)


class FolderShelf:
    """Reading creates no file."""

    def __init__(self, state: Path) -> None:
        self._state, self._path = state, state / "corrections.sqlite"
        self._database: sqlite3.Connection | None = None
        self.location = str(self._path)

    def close(self) -> None:
        if self._database:
            self._database.close()

    def put(self, event_id: str, label: str, document: bytes) -> None:
        self._open().execute("REPLACE INTO corrections VALUES (?, ?, ?)", (event_id, label, document))

    def labels(self) -> dict[str, str]:
        return dict(self._open().execute("SELECT id, label FROM corrections")) if self._path.is_file() else {}

    def documents(self) -> dict[str, bytes]:
        query = "SELECT id, document FROM corrections"
        return dict(self._open().execute(query)) if self._path.is_file() else {}

    def delete(self, event_ids: Collection[str]) -> int:
        if not event_ids or not self._path.is_file():
            return 0
        with transaction(database := self._open()):
            return database.executemany("DELETE FROM corrections WHERE id = ?", zip(event_ids)).rowcount

    def forgotten_among(self, marks: Iterable[str]) -> set[str]:
        return Forgotten(LocalFolder(self._state / EVENTS_FOLDER)).among(marks)

    def _open(self) -> sqlite3.Connection:
        self._database = self._database or open_database(self._path, _FORMAT, _TABLES)
        return self._database
