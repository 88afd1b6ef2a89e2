"""CSV that a spreadsheet opens safely: no cell is a formula, and no id is rounded."""

import csv
import io
import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import UTC, datetime
from typing import TypeVar

from tidings.pipeline.records import Event

Row = TypeVar("Row")
Columns = Mapping[str, Callable[[Row], object]]

_BYTE_ORDER_MARK = b"\xef\xbb\xbf"  # without it, Excel reads UTF-8 as the system's code page
_FORMULA = re.compile(r"[\t\r\n]|[\s\x00-\x1f]*[=+\-@\uff1d\uff0b\uff0d\uff20]")
# Excel keeps 15 digits of a number, drops its leading zeros, and takes 12e34 for one.
_NUMBER = re.compile(r"\s*(?:[0-9]{12,}|0[0-9]+|[0-9]+[eE][0-9]+)\s*")
# Where lists are written with semicolons, Excel starts a cell after each, even inside quotes.
_FORMULA_AFTER_BREAK = re.compile(r'([;\t\r\n])(?=[ "]*[=+\-@])')
_ROWS_AT_ONCE = 1_000

EVENT_COLUMNS: Columns[Event] = {
    "created_at": lambda event: event.created_at,
    "type": lambda event: event.type,
    "score": lambda event: event.score,
    "actual": lambda event: event.actual,
    "subject": lambda event: event.subject and event.subject.text,
    "predicate": lambda event: event.predicate.text,
    "object": lambda event: event.object and event.object.text,
    "country": lambda event: event.country,
    "region": lambda event: event.region,
    "text": lambda event: event.text,
    "author": lambda event: event.author,
    "url": lambda event: event.url,
    "source": lambda event: event.source,
    "post_id": lambda event: event.post_id,
    "repost_of": lambda event: event.repost_of,
    "time_precision": lambda event: event.time_precision,
    "id": lambda event: event.id,
}


def to_csv(rows: Iterable[Row], columns: Columns[Row]) -> Iterator[bytes]:
    """The file, in pieces."""
    remaining = iter(rows)
    first = list(itertools.islice(remaining, _ROWS_AT_ONCE))  # so that a failure comes before any output
    yield _BYTE_ORDER_MARK + _lines([list(columns)])
    while group := first or list(itertools.islice(remaining, _ROWS_AT_ONCE)):
        yield _lines([_cell(read(row)) for read in columns.values()] for row in group)
        first = []


def _lines(rows: Iterable[Iterable[object]]) -> bytes:
    buffer = io.StringIO()
    csv.writer(buffer).writerows(rows)
    return buffer.getvalue().encode()


def _cell(value: object) -> object:
    if isinstance(value, datetime):
        return value.astimezone(UTC).replace(tzinfo=None).isoformat(" ", "seconds")
    if isinstance(value, float):
        return round(value, 4)
    if not isinstance(value, str):
        return value
    text = _FORMULA_AFTER_BREAK.sub(r"\1'", value)
    return f"'{text}" if _FORMULA.match(text) or _NUMBER.fullmatch(text) else text
