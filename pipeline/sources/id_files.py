"""Files of X's post ids: one a line, or a column of a table, packed in any way that posts can be."""

import itertools
import re
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from tidings.pipeline.errors import InputError
from tidings.pipeline.records import SetAside
from tidings.pipeline.sources.folders import files_in, is_folder
from tidings.pipeline.sources.formats.csv_dialects import split
from tidings.pipeline.sources.formats.headers import ROWS_SEARCHED
from tidings.pipeline.sources.formats.opening import Input, Peeked
from tidings.pipeline.sources.formats.packing import unpacked_rows
from tidings.pipeline.sources.formats.reading import Reading
from tidings.pipeline.sources.formats.text import Line, Text
from tidings.pipeline.sources.ids import ZeroedIds, exact_id, id_in_link
from tidings.pipeline.sources.interpreter import set_aside
from tidings.pipeline.sources.limits import Limits
from tidings.pipeline.sources.options import ReadOptions
from tidings.pipeline.sources.report import ReadReport
from tidings.pipeline.sources.rows import Row
from tidings.pipeline.sources.shapes import names

_ID = re.compile(r"[0-9]{1,19}")
_LIKE_AN_ID = re.compile(r"[0-9]{15,}|[0-9][.,][0-9]+[eE]\+?1[0-9]")
_ROUNDED = "a spreadsheet has rounded this id, so it would fetch another post or none; use the original file"


class PostId(NamedTuple):
    id: str
    file: str
    line: int


class IdFile:
    """Making one checks it."""

    def __init__(self, path: str | Path, limits: Limits, options: ReadOptions, report: ReadReport) -> None:
        source = Input(path)
        self.name = source.name
        self._reading = Reading(self.name, limits, options, report, source)
        if source.size is not None:
            with closing(iter(self)) as records:
                next(records, None)

    def __iter__(self) -> Generator[PostId | SetAside, None, None]:
        with self._reading.input.open() as stream:
            for row in unpacked_rows(stream, self._reading, _id_rows, _refuse_workbook):
                if isinstance(row.content, str):
                    yield set_aside(row, row.content)
                else:
                    yield PostId(row.content["id"], row.file, row.line)


def open_id_files(
    paths: Iterable[str | Path], limits: Limits, options: ReadOptions, report: ReadReport
) -> list[IdFile]:
    files = []
    for path in paths:
        if not is_folder(path):
            files.append(IdFile(path, limits, options, report))
            continue
        count, example = len(files), ""
        for found in files_in(Path(path)):
            try:
                files.append(IdFile(found, limits, options, report))
            except InputError as error:
                report.warn(f"skipped {found}", str(path), None, f"skipped {error}")
                example = example or f"; for example, {error}"
        if len(files) == count:
            raise InputError(f"{path}: no file in this folder holds ids of posts{example}")
    return files


def _refuse_workbook(stream: Peeked, reading: Reading) -> Iterator[Row]:
    raise reading.refusal(
        "ids are read from text or CSV; export the column, and check that it is not rounded"
    )


def _id_rows(stream: Peeked, reading: Reading) -> Iterator[Row]:
    lines = (line for line in Text(stream, reading).lines() if line.problem or line.text.strip())
    top = list(itertools.islice(lines, ROWS_SEARCHED))
    if not top:
        return
    separator = max("\t;|,", key=lambda it: sum(it in line.text for line in top))
    first, column = _find_column(split([line.text for line in top], separator), reading)
    zeroed = ZeroedIds()
    top_ids = [_id_on(line, separator, column) or "" for line in top[first:]]
    # A true id can end in zeros, but not every id of a file.
    all_zeroed = len(top_ids) > 1 and all(ZeroedIds().is_rounded(post_id) for post_id in top_ids)
    for line in itertools.chain(top[first:], lines):
        post_id = _id_on(line, separator, column)
        if line.problem:
            yield Row(reading.name, line.number, line.text, line.problem)
        elif post_id is None or (all_zeroed and zeroed.is_rounded(post_id)):
            yield Row(reading.name, line.number, line.text, _ROUNDED)
        elif not _ID.fullmatch(post_id) or not 0 < int(post_id) < 2**63:
            yield Row(reading.name, line.number, line.text, "it holds no id of a post")
        else:
            yield Row(reading.name, line.number, line.text, {"id": post_id})


def _find_column(rows: list[list[str]], reading: Reading) -> tuple[int, int]:
    """The first row of data, and the column of ids."""
    chosen = reading.options.id_column
    for position, cells in enumerate(rows):
        header = [names.plain(cell) for cell in cells]
        for name in map(names.plain, [chosen] if chosen else names.ID):
            if name in header:
                return position + 1, header.index(name)
        values = [id_in_link(cell.strip()) or exact_id(cell.strip()) or cell.strip() for cell in cells]
        found = [number for number, value in enumerate(values) if _LIKE_AN_ID.fullmatch(value)]
        if found and chosen and chosen.isdecimal() and 0 < int(chosen) <= len(cells):
            return position, int(chosen) - 1
        if len(found) == 1 and not chosen:
            return position, found[0]
        if found:
            raise reading.refusal("name or number the column of post ids with --id-column")
        if len(values) == 1 and _ID.fullmatch(values[0]):
            return position, 0
    raise reading.refusal("it holds no ids of posts; give one a line, or name their column with --id-column")


def _id_on(line: Line, separator: str, column: int) -> str | None:
    """None if it is rounded."""
    (cells,) = split([line.text], separator)
    cell = cells[column].strip() if column < len(cells) else ""
    return id_in_link(cell) or exact_id(cell)
