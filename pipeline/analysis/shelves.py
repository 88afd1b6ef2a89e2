"""Stories and alerts as parquet. They change, so each file holds a fixed range of them and is replaced whole.

A reader therefore needs no lock, and never sees a record twice.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq

from tidings.pipeline.analysis.records import Alert, Story
from tidings.pipeline.records import SCHEMA, to_json
from tidings.pipeline.state.durable import reveal, write_hidden

Kept = TypeVar("Kept", Story, Alert)

RECORDS_PER_FILE = 2_000
_TIME = pa.timestamp("us", "UTC")


@dataclass(frozen=True)
class Shelves(Generic[Kept]):
    name: str  # of the folder, and of the table that it is copied from
    kind: type[Kept]
    schema: pa.Schema

    def files(self, state: Path) -> list[Path]:
        return sorted((state / self.name).glob("part-*.parquet"))

    def write(self, state: Path, number: int, rows: Iterable[Mapping[str, object]]) -> None:
        path = state / self.name / f"part-{number:08}.parquet"
        path.parent.mkdir(exist_ok=True)
        with write_hidden(path) as file:
            pq.write_table(pa.Table.from_pylist(list(rows), self.schema), file, compression="zstd")
        reveal(path)

    def from_row(self, row: Mapping[str, Any]) -> Kept:
        return msgspec.convert({**row, "examples": msgspec.json.decode(row["examples"])}, self.kind)


def to_row(record: Story | Alert) -> dict[str, object]:
    return msgspec.structs.asdict(record) | {
        "examples": to_json(record.examples).decode(),
        "text": "\n".join(example.text for example in record.examples),
    }


def _schema(**own: pa.DataType) -> pa.Schema:
    first = {"schema": pa.int32(), "id": pa.string(), "type": pa.string(), "start": _TIME, "end": _TIME}
    last = {
        "score": pa.float64(),
        "country": pa.string(),
        "region": pa.string(),
        "text": pa.string(),  # of the examples, for a search by words
        "examples": pa.string(),  # as JSON
    }
    return pa.schema(first | own | last, metadata={"tidings.schema": str(SCHEMA)})


STORIES = Shelves(
    "stories",
    Story,
    _schema(
        subject=pa.string(),
        first_post=pa.string(),
        last_post=pa.string(),
        reports=pa.int64(),
        posts=pa.int64(),
        authors=pa.int64(),
        event_ids=pa.list_(pa.string()),
    ),
)
ALERTS = Shelves(
    "alerts",
    Alert,
    _schema(
        kind=pa.string(),
        observed=pa.int64(),
        expected=pa.float64(),
        types=pa.list_(pa.string()),
        watch=pa.string(),
        source=pa.string(),
        raised_at=_TIME,
    ),
)
