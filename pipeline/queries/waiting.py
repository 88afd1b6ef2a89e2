"""The events that `tidings run` has found, and will write to its next parquet file."""

import io
import sqlite3
import threading
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import pyarrow as pa
import pyarrow.json

from tidings.pipeline.errors import StateError
from tidings.pipeline.parquet import EVENT_SCHEMA
from tidings.pipeline.state.store import LEDGER_FILE

_BLOCK_BYTES = 16 << 20  # must hold the longest event


class LedgerWaiting:
    def __init__(self, state: Path) -> None:
        self._path = state.absolute() / LEDGER_FILE
        self._lock = threading.Lock()
        self._lines: list[bytes] = []
        self._table = EVENT_SCHEMA.empty_table()

    def table(self) -> pa.Table:
        with self._lock:
            lines = self._read() if self._path.exists() else []
            if lines != self._lines:
                self._lines, self._table = lines, table_from_json(lines)
            return self._table

    def _read(self) -> list[bytes]:
        try:
            with closing(sqlite3.connect(f"{self._path.as_uri()}?mode=ro", uri=True, timeout=30)) as database:
                if not database.execute("PRAGMA user_version").fetchone()[0]:  # still being created
                    return []
                return [line for (line,) in database.execute("SELECT event FROM unpublished ORDER BY rowid")]
        except sqlite3.Error as error:
            # A folder that cannot be written has no run going, so its files are all there is.
            if error.sqlite_errorcode & 0xFF in (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN):
                return []
            raise StateError(f"{self._path}: cannot be read: {error}") from error


def table_from_json(lines: Sequence[bytes]) -> pa.Table:
    if not lines:
        return EVENT_SCHEMA.empty_table()
    return pyarrow.json.read_json(
        io.BytesIO(b"\n".join(lines)),
        pyarrow.json.ReadOptions(block_size=_BLOCK_BYTES),
        pyarrow.json.ParseOptions(_NULLABLE, unexpected_field_behavior="ignore"),
    )


def _nullable(field: pa.Field) -> pa.Field:
    is_struct = pa.types.is_struct(field.type)
    return pa.field(field.name, pa.struct(map(_nullable, field.type)) if is_struct else field.type)


# The JSON reader takes the fields of an empty role for missing values.
_NULLABLE = pa.schema(map(_nullable, EVENT_SCHEMA))
