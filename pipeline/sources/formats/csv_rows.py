"""The rows of a CSV file, where a broken one costs only itself."""

import csv
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from typing import Self

from tidings.pipeline.sources.formats.csv_dialects import Dialect
from tidings.pipeline.sources.formats.reading import Reading
from tidings.pipeline.sources.formats.text import Line
from tidings.pipeline.sources.limits import Limits
from tidings.pipeline.sources.rows import Row
from tidings.pipeline.sources.shapes.drafts import Record

_MAX_LINES_OF_A_ROW = 5000


def csv_rows(lines: Iterator[Line], dialect: Dialect, reading: Reading) -> Iterator[Row]:
    """`lines` start below the header."""
    columns = dialect.header.columns
    for taken, cells in _split_rows(lines, dialect, reading.limits):
        raw = taken[0].text if len(taken) == 1 else "".join(line.text for line in taken)
        if isinstance(cells, str):
            yield Row(reading.name, taken[0].number, raw, cells)
        elif cells and cells[0].strip() == columns[0] and [cell.strip() for cell in cells] == columns:
            reading.report.passed_over["repeated headers"] += 1
        elif any(map(str.strip, cells)) and raw.strip() != "```":
            yield Row(reading.name, taken[0].number, raw, _fields(cells, columns))


def _split_rows(
    lines: Iterator[Line], dialect: Dialect, limits: Limits
) -> Iterator[tuple[list[Line], list[str] | str]]:
    # This limit is global to the process, so it is only ever raised.
    csv.field_size_limit(max(csv.field_size_limit(), limits.max_record_chars))
    width = len(dialect.header.columns)
    feed = _Feed(lines, limits)
    reader = csv.reader(feed, delimiter=dialect.separator, skipinitialspace=dialect.spaced, strict=True)
    while True:
        feed.start_row()
        try:
            cells = next(reader)
            if len(feed.taken) > 1 and _are_unquoted_rows(feed.taken, dialect):
                raise csv.Error("its quotes do not pair up")
        except StopIteration:
            return
        except csv.Error as error:
            # A quote that never closes swallows the rows after it, so those are read again.
            first = feed.give_back_all_but_first()
            yield [first], first.problem or _loosely(first.text, dialect) or f"it is not valid CSV: {error}"
            continue
        if width == 1 and len(cells) > 1 and len(feed.taken) == 1 and any(cells[1:]):
            cells = [feed.taken[0].text.rstrip("\r\n")]  # with one column, a comma is part of the text
        yield feed.taken, next((line.problem for line in feed.taken if line.problem), cells)


def _are_unquoted_rows(lines: list[Line], dialect: Dialect) -> bool:
    """In a TSV without quoting, one post can start with a quote and a later one end with it."""
    tabs = len(dialect.header.columns) - 1
    return dialect.separator == "\t" and all(line.text.count("\t") == tabs for line in lines)


def _loosely(line: str, dialect: Dialect) -> list[str] | None:
    """The line as tools write it that put a backslash before a quote, or that do not quote at all."""
    width = len(dialect.header.columns)
    if '\\"' in line:
        with suppress(csv.Error):
            cells = next(csv.reader([line], delimiter=dialect.separator, escapechar="\\", strict=True))
            if len(cells) == width:
                return cells
    cells = line.rstrip("\r\n").split(dialect.separator)
    is_complete = line.count('"') % 2 == 0 or (dialect.separator == "\t" and line.endswith("\n"))
    return cells if dialect.separator != "," and len(cells) == width and is_complete else None


def _fields(cells: list[str], columns: list[str]) -> Record | str:
    if any(columns[len(cells) :]) or any(map(str.strip, cells[len(columns) :])):
        return f"it has {len(cells)} fields, but the header has {len(columns)}"
    return dict(zip(columns, cells, strict=False))


class _Feed:
    """Hands lines to the csv module, and remembers those of the row that it is reading."""

    def __init__(self, lines: Iterator[Line], limits: Limits) -> None:
        self.taken: list[Line] = []
        self._lines = lines
        self._given_back: deque[Line] = deque()
        self._limits = limits
        self._chars = 0

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> str:
        line = self._given_back.popleft() if self._given_back else next(self._lines)
        self.taken.append(line)
        if line.problem and not line.text.endswith(("\n", "\r")):
            raise csv.Error(line.problem)  # only its start is here, which may leave a quote open
        self._chars += len(line.text)
        if len(self.taken) > _MAX_LINES_OF_A_ROW:  # also bounds how often a line is read again
            raise csv.Error(f"a quote is not closed within {_MAX_LINES_OF_A_ROW:,} lines")
        if self._chars > self._limits.max_record_chars:
            raise csv.Error(f"a quote is never closed, or {self._limits.record_too_long}")
        return line.text

    def start_row(self) -> None:
        self.taken = []
        self._chars = 0

    def give_back_all_but_first(self) -> Line:
        self._given_back.extendleft(reversed(self.taken[1:]))
        return self.taken[0]
