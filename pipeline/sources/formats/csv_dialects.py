"""Finds the separator and the header of a CSV file from its first lines."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from tidings.pipeline.sources.formats.headers import Header, find_header, numbered_header
from tidings.pipeline.sources.options import ReadOptions

_SEPARATORS = ",\t;|"
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?\s*', re.I)
_LONGEST_HEADER = 100_000


class Dialect(NamedTuple):
    header: Header
    separator: str
    spaced: bool  # a space follows each separator, as in a file typed by hand


def find_dialect(lines: Sequence[str], options: ReadOptions, *, may_be_prose: bool) -> Dialect | None:
    found = []
    for separator in _separators(lines):
        rows = split(lines, separator)
        if header := find_header(rows, options, may_be_prose=may_be_prose) or numbered_header(rows, options):
            spaced = header.position >= 0 and f"{separator} " in lines[header.position]
            found.append(Dialect(header, separator, spaced))
    # With the wrong separator, a whole header is one cell.
    return max(found, key=lambda it: (it.header.strength, len(it.header.columns)), default=None)


def as_table(lines: Sequence[str]) -> list[list[str]] | None:
    """The lines as rows, if they are too regular to be posts that happen to hold commas."""
    for separator in _separators(lines):
        try:
            rows = [row for row in csv.reader(lines, delimiter=separator) if any(map(str.strip, row))]
        except csv.Error:
            continue
        for width, count in Counter(map(len, rows)).most_common(1):
            regular = [row for row in rows if len(row) == width]
            if width > 1 and count >= max(2, len(rows) * 0.6) and not _is_prose(regular):
                return [[cell.strip() for cell in row] for row in regular]
    return None


def split(lines: Sequence[str], separator: str) -> list[list[str]]:
    return [_cells(line, separator) for line in lines]


def _separators(lines: Sequence[str]) -> str:
    match = _SEPARATOR_LINE.fullmatch(lines[0]) if lines else None
    return match[1] if match and match[1] not in '"\r\n ' else _SEPARATORS


def _cells(line: str, separator: str) -> list[str]:
    if line.startswith('{"'):  # JSON, whose keys would pass for a header
        return []
    try:
        return next(csv.reader([line[:_LONGEST_HEADER]], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return []


def _is_prose(rows: list[list[str]]) -> bool:
    """In a sentence, a comma has a space after it or stands inside a number."""
    starts_with_names = all(0 < len(cell.split()) <= 2 for cell in rows[0]) and len(rows[0]) > 2
    in_sentences = all(
        after.startswith(" ")
        or (before[-1:].isdigit() and re.match(r"\d{3}\b", after) and " " in before + after)
        for row in rows
        for before, after in pairwise(row)
    )
    return in_sentences and not starts_with_names
