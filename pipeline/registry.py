"""The event types that are wanted, in a registry that can change while posts flow."""

from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from tidings.pipeline.state.database import open_database, transaction

NO_REGISTRY = 0
_FILE = "registry.sqlite"
_FORMAT = 1
_TABLES = (
    "CREATE TABLE versions (version INTEGER PRIMARY KEY, changed_at TEXT NOT NULL)",
    # Rows are closed rather than deleted, so every event's registry_version can be looked up.
    "CREATE TABLE types (name TEXT NOT NULL, added_in INTEGER NOT NULL, removed_in INTEGER)",
    "CREATE UNIQUE INDEX registered ON types (name) WHERE removed_in IS NULL",
)


class Snapshot(NamedTuple):
    """The types wanted at one moment. None means every valid composition."""

    version: int
    types: frozenset[str] | None


ALL_TYPES = Snapshot(NO_REGISTRY, None)


class Registry:
    """A state folder's registry. Any number of processes may read and change it at once."""

    def __init__(self, state: Path, first_types: Iterable[str]) -> None:
        """`first_types` become version 1 of a new registry. One that the user has emptied stays empty."""
        self._database = open_database(state / _FILE, _FORMAT, _TABLES)
        if self.version() == NO_REGISTRY:
            with transaction(self._database):
                if self.version() == NO_REGISTRY:
                    self._insert(sorted(set(first_types)), self._new_version())

    @staticmethod
    def exists(state: Path) -> bool:
        return (state / _FILE).is_file()

    def close(self) -> None:
        self._database.close()

    def version(self) -> int:
        (version,) = self._database.execute("SELECT max(version) FROM versions").fetchone()
        return version or NO_REGISTRY

    def types(self, version: int) -> frozenset[str]:
        rows = self._database.execute(
            "SELECT name FROM types WHERE added_in <= :v AND (removed_in IS NULL OR removed_in > :v)",
            {"v": version},
        )
        return frozenset(name for (name,) in rows)

    def add(self, names: Iterable[str]) -> list[str]:
        """Register canonical names as one new version, and return those that were new."""
        with transaction(self._database):
            added = sorted(set(names) - self.types(self.version()))
            if added:
                self._insert(added, self._new_version())
        return added

    def remove(self, names: Iterable[str]) -> list[str]:
        """Drop names as one new version, and return those that were registered."""
        with transaction(self._database):
            removed = sorted(set(names) & self.types(self.version()))
            if removed:
                version = self._new_version()
                self._database.executemany(
                    "UPDATE types SET removed_in = ? WHERE name = ? AND removed_in IS NULL",
                    ((version, name) for name in removed),
                )
        return removed

    def _new_version(self) -> int:
        version = self.version() + 1
        self._database.execute("INSERT INTO versions VALUES (?, ?)", (version, datetime.now(UTC).isoformat()))
        return version

    def _insert(self, names: list[str], version: int) -> None:
        self._database.executemany("INSERT INTO types VALUES (?, ?, NULL)", ((n, version) for n in names))
