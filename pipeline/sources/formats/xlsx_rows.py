"""Excel workbooks: every sheet that has a text column, or the one that is asked for."""

import itertools
import re
import warnings
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from datetime import datetime, time
from typing import Any

from tidings.pipeline.sources.formats import headers
from tidings.pipeline.sources.formats.opening import Peeked
from tidings.pipeline.sources.formats.packing import refusing, seekable
from tidings.pipeline.sources.formats.reading import Reading
from tidings.pipeline.sources.formats.values import spelled
from tidings.pipeline.sources.rows import Row

_LAST_ROW = 2**20
_ESCAPED_CONTROL = re.compile(r"_x(00[01][0-9A-F])_")


def xlsx_rows(stream: Peeked, reading: Reading) -> Iterator[Row]:
    import openpyxl

    # It warns of styles and extensions that it would not write back, which is nothing to a reader.
    warnings.filterwarnings("ignore", category=UserWarning, module="openpyxl")
    with (
        seekable(stream, reading) as file,
        refusing("xlsx", reading),
        closing(openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)) as book,
    ):
        sheets = [sheet for sheet in book.worksheets if reading.options.sheet in (None, sheet.title)]
        if not sheets:
            titles = ", ".join(book.sheetnames)
            raise reading.refusal(f"no sheet is named {reading.options.sheet!r} (--sheet); it has {titles}")
        tops = [list(itertools.islice(_cells(sheet), headers.ROWS_SEARCHED)) for sheet in sheets]
        found = [
            headers.find_header(top, reading.options) or headers.numbered_header(top, reading.options)
            for top in tops
        ]
        if not any(found) and any(any(map(any, top)) for top in tops):
            raise reading.refusal(headers.why_no_header(max(tops, key=len), reading.options))
        for sheet, top, header in zip(sheets, tops, found, strict=True):
            part = replace(reading, name=f"{reading.name}/{sheet.title}") if len(sheets) > 1 else reading
            if header:
                headers.check_header(header, part)
                if sum(map(bool, found)) > 1:
                    reading.warn("sheets", "several sheets hold posts, and all were read (--sheet picks one)")
                yield from _rows(sheet, header, part)
            elif any(map(any, top)):
                part.warn(f"sheet {sheet.title}", "this sheet has no text column, so it was skipped")


def _rows(sheet: Any, header: headers.Header, reading: Reading) -> Iterator[Row]:
    for number, cells in enumerate(_cells(sheet), start=1):
        if number > header.position + 1 and any(map(str.strip, cells)):
            padded = itertools.chain(cells, itertools.repeat(""))
            yield Row(reading.name, number, None, dict(zip(header.columns, padded, strict=False)))


def _cells(sheet: Any) -> Iterator[list[str]]:
    sheet.reset_dimensions()  # many tools state a wrong size, which would cut the sheet short
    for row in itertools.islice(sheet.iter_rows(), _LAST_ROW):
        yield [_as_text(cell) for cell in row]


def _as_text(cell: Any) -> str:
    value = cell.value
    if value is None or cell.data_type == "e":
        return ""
    if isinstance(value, datetime) and value.time() == time() and "h" not in cell.number_format.lower():
        value = value.date()
    if isinstance(value, str):
        return _ESCAPED_CONTROL.sub(lambda match: chr(int(match[1], 16)), value)
    return str(spelled(value) or "")
