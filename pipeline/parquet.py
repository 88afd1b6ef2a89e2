"""Events as parquet, in one fixed schema."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import IO

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq

from tidings.pipeline.errors import StateError
from tidings.pipeline.records import SCHEMA, Event

EVENTS_FOLDER = "events"
_VERSION_KEY = b"tidings.schema"
ROW_GROUP_EVENTS = 5_000


def _required(name: str, kind: pa.DataType) -> pa.Field:
    return pa.field(name, kind, nullable=False)


_TIME = pa.timestamp("us", "UTC")
# Were the offsets nullable, pandas would show them as floats.
_SPAN = pa.struct(
    [
        _required("concept", pa.string()),
        _required("text", pa.string()),
        _required("start", pa.int32()),
        _required("end", pa.int32()),
    ]
)
EVENT_SCHEMA = pa.schema(
    [
        _required("schema", pa.int32()),
        _required("id", pa.string()),
        _required("type", pa.string()),
        _required("score", pa.float64()),
        _required("actual", pa.bool_()),
        pa.field("subject", _SPAN),
        pa.field("predicate", _SPAN),
        pa.field("object", _SPAN),
        _required("post_id", pa.string()),
        pa.field("text", pa.string()),
        pa.field("created_at", _TIME),
        _required("time_precision", pa.string()),
        _required("source", pa.string()),
        pa.field("author", pa.string()),
        pa.field("url", pa.string()),
        pa.field("place", pa.string()),
        pa.field("country", pa.string()),
        pa.field("region", pa.string()),
        pa.field("repost_of", pa.string()),
        pa.field("original_author", pa.string()),
        _required("detected_at", _TIME),
        _required("model", pa.string()),
        _required("registry_version", pa.int64()),
        pa.field("marks", pa.list_(pa.field("element", pa.string()))),
    ],
    metadata={_VERSION_KEY: str(SCHEMA)},
)


def to_table(events: Sequence[Event]) -> pa.Table:
    return pa.Table.from_pylist(msgspec.to_builtins(events, builtin_types=(datetime,)), EVENT_SCHEMA)


def write_events(
    file: IO[bytes], events: Iterable[Event], notes: Mapping[bytes, bytes] | None = None
) -> None:
    """Holds one row group in memory at a time."""
    remaining = iter(events)
    with events_writer(file, notes) as writer:
        while group := list(itertools.islice(remaining, ROW_GROUP_EVENTS)):
            writer.write_table(to_table(group))


def events_writer(file: IO[bytes], notes: Mapping[bytes, bytes] | None) -> pq.ParquetWriter:
    """`notes` go into the file's metadata, beside its version."""
    schema = EVENT_SCHEMA.with_metadata({**(notes or {}), **EVENT_SCHEMA.metadata})
    return pq.ParquetWriter(file, schema, compression="zstd")


def read_events(folder: Path) -> pa.Table:
    tables = []
    for path in sorted(folder.rglob("[!._]*.parquet")):
        with open_events(path, str(path)) as file:
            tables.append(file.read())
    return pa.concat_tables(tables) if tables else EVENT_SCHEMA.empty_table()


def count_stored(folder: Path) -> int:
    count = 0
    for path in folder.glob("[!._]*.parquet"):
        with suppress(FileNotFoundError), open_events(path, str(path)) as file:  # it may be merged meanwhile
            count += file.metadata.num_rows
    return count


@contextmanager
def open_events(source: Path | IO[bytes], name: str) -> Iterator[pq.ParquetFile]:
    """Refuses a file that is damaged, is not ours, or is from a newer version."""
    try:
        with pq.ParquetFile(source) as file:
            version = (file.schema_arrow.metadata or {}).get(_VERSION_KEY)
            if version is None:
                raise StateError(f"{name} is not a file of Tidings events")
            if int(version) > SCHEMA:
                raise StateError(
                    f"{name} has schema {int(version)}, and this version reads {SCHEMA}: upgrade Tidings"
                )
            yield file
    except pa.ArrowInvalid as error:
        raise StateError(f"{name}: cannot be read: {error}") from error
