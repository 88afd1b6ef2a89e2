"""Sends msgspec records as JSON, and describes them in OpenAPI, which FastAPI does only for pydantic."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import msgspec
from starlette.responses import Response, StreamingResponse

from tidings.pipeline.queries.export import Columns, Row, to_csv
from tidings.pipeline.records import to_json

_REFERENCE = "#/components/schemas/{name}"
SCHEMAS: dict[str, Any] = {}


class Problem(msgspec.Struct):
    """What went wrong, in a line that is fit to show."""

    detail: str


def answer(record: object) -> Response:
    return Response(to_json(record), media_type="application/json")


def returns(kind: Any, *, or_csv: bool = False) -> dict[int | str, dict[str, Any]]:
    """For a route's `responses`."""
    schemas, components = msgspec.json.schema_components([kind, Problem], ref_template=_REFERENCE)
    SCHEMAS.update(components)
    good, bad = ({"application/json": {"schema": schema}} for schema in schemas)
    csv = {"text/csv": {"schema": {"type": "string"}}} if or_csv else {}
    return {200: {"content": good | csv}, "default": {"description": "A problem", "content": bad}}


def csv_download(name: str, rows: Iterable[Row], columns: Columns[Row]) -> Response:
    pieces: Iterator[bytes] = to_csv(rows, columns)
    first = next(pieces)  # a failure now can still be an error, rather than a short file
    disposition = {"Content-Disposition": f'attachment; filename="{name}.csv"'}
    return StreamingResponse(chain([first], pieces), headers=disposition, media_type="text/csv")
