"""CSV with a header, where a broken row costs only itself."""

import csv
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple, Self

from tidings.pipeline.sources.lines import Line, Row, too_long

_SEPARATORS = ",\t;|"


class Header(NamedTuple):
    columns: list[str]
    separator: str
    spaced: bool  # a space follows each separator, as in a file typed by hand


def find_header(line: str) -> Header | None:
    """The line as a header, if one of the usual separators gives it a `text` column."""
    for separator in _SEPARATORS:
        try:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        except csv.Error:
            continue
        columns = ["_".join(cell.lower().split()) for cell in cells]
        if "text" in columns:
            return Header(columns, separator, spaced=f"{separator} " in line)
    return None


def csv_rows(lines: Iterator[Line], header: Header, max_chars: int) -> Iterator[Row]:
    # This limit is global to the process, so it is only ever raised.
    csv.field_size_limit(max(csv.field_size_limit(), max_chars))
    feed = _Feed(lines, max_chars)
    reader = csv.reader(feed, delimiter=header.separator, skipinitialspace=header.spaced, strict=True)
    while True:
        feed.start_row()
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            # A quote that never closes swallows the rows after it, so those are read again.
            first = feed.give_back_all_but_first()
            yield Row(first.number, first.text, first.problem or f"it is not valid CSV: {error}")
            continue
        problem = next((line.problem for line in feed.taken if line.problem), None)
        if problem or any(cell.strip() for cell in cells):
            raw = "".join(line.text for line in feed.taken)
            yield Row(feed.taken[0].number, raw, problem or _fields(cells, header.columns))


def _fields(cells: list[str], columns: list[str]) -> dict[str, object] | str:
    if len(cells) < len(columns) or any(cells[len(columns) :]):
        return f"it has {len(cells)} fields, but the header has {len(columns)}"
    return dict(zip(columns, cells, strict=False))


class _Feed:
    """Hands lines to the csv module, and remembers those of the row that it is reading."""

    def __init__(self, lines: Iterator[Line], max_chars: int) -> None:
        self.taken: list[Line] = []
        self._lines = lines
        self._given_back: deque[Line] = deque()
        self._max_chars = max_chars
        self._chars = 0

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> str:
        line = self._given_back.popleft() if self._given_back else next(self._lines)
        self.taken.append(line)
        if line.problem and not line.text.endswith(("\n", "\r")):
            raise csv.Error(line.problem)  # only its start is here, which may leave a quote open
        self._chars += len(line.text)
        if self._chars > self._max_chars:
            raise csv.Error(f"a quote is never closed, or {too_long(self._max_chars)}")
        return line.text

    def start_row(self) -> None:
        self.taken = []
        self._chars = 0

    def give_back_all_but_first(self) -> Line:
        self._given_back.extendleft(reversed(self.taken[1:]))
        return self.taken[0]
