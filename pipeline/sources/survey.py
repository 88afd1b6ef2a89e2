"""What only several rows can tell: whether a file holds posts at all, and the order of its dates."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress

from tidings.pipeline.errors import BadRecord, InputError
from tidings.pipeline.sources.dates import order_shown_by
from tidings.pipeline.sources.options import DateOrder, ReadOptions
from tidings.pipeline.sources.rows import Row
from tidings.pipeline.sources.shapes.drafts import Draft, NoText
from tidings.pipeline.sources.shapes.recognise import read_record, records_in

_ROWS_SEARCHED = 1000
_CHARS_HELD = 20_000_000


def first_rows(rows: Iterator[Row]) -> Iterator[Row]:
    """As many as can be held in memory."""
    chars = 0
    for row in itertools.islice(rows, _ROWS_SEARCHED):
        yield row
        chars += len(row.raw or "")
        if chars > _CHARS_HELD:
            return


def refuse_unless_posts(rows: Iterator[Row], options: ReadOptions) -> Iterator[Row]:
    """The same rows, once one of the first has a known shape."""
    held: list[Row] = []
    complaint = None
    for row in first_rows(rows):
        held.append(row)
        if isinstance(row.content, str):
            continue
        try:
            for record in records_in(row.content, options):
                read_record(record, options)
                break
        except NoText as error:
            advice = "" if "counts" in str(error) else "; name the field with --text-column"
            complaint = complaint or f"{row.file}: no record is a post; line {row.line}: {error}{advice}"
            continue
        except BadRecord:
            pass
        return itertools.chain(held, rows)
    if complaint:
        raise InputError(complaint)
    # A record that is only too large, or cut short, is of the right kind.
    if held and not any((row.raw or "").lstrip().startswith('{"') for row in held):
        raise InputError(f"{held[0].file}: no record can be read; line {held[0].line}: {held[0].content}")
    return itertools.chain(held, rows)


class DateOrders:
    """The orders that each file's dates have shown."""

    def __init__(self, options: ReadOptions) -> None:
        self._options = options
        self._shown: defaultdict[str, set[DateOrder]] = defaultdict(set)

    def learn(self, rows: Iterable[Row]) -> None:
        for row in rows:
            for record in () if isinstance(row.content, str) else records_in(row.content, self._options):
                with suppress(BadRecord):
                    found = read_record(record, self._options)
                    if isinstance(found, Draft) and (order := order_shown_by(found.date or "")):
                        self._shown[row.file].add(order)

    def of(self, file: str) -> DateOrder | None:
        """None also where both are shown, as after a spreadsheet has turned some dates round."""
        return next(iter(self._shown[file])) if len(self._shown[file]) == 1 else None
