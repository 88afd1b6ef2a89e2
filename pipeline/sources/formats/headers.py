"""Finds the header of a table, below whatever title a person has put above it."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from tidings.pipeline.sources.formats.reading import Reading
from tidings.pipeline.sources.options import ReadOptions
from tidings.pipeline.sources.shapes import names
from tidings.pipeline.sources.shapes.columns import columns_of

ROWS_SEARCHED = 50
_LONGEST_NAME = 200
_NUMBER_OR_DATE = re.compile(r"\d[\d\s.,:/+TZ-]*")
_LONG_NUMBER = re.compile(r"""['"]?\d{15,20}['"]?""")


class Header(NamedTuple):
    position: int  # -1 if there is none, and columns go by number
    columns: list[str]
    strength: int  # how many of a post's fields it names


def find_header(
    rows: Sequence[Sequence[str]], options: ReadOptions, *, may_be_prose: bool = False
) -> Header | None:
    """The first row that names text and another field; failing that, the first that names text."""
    weak = None
    widest_above = 0
    for position, cells in enumerate(rows):
        columns = [cell.strip() for cell in cells]
        filled = list(filter(None, columns))
        found = columns_of(tuple(filled), options)
        if found.text and max(map(len, filled)) <= _LONGEST_NAME:
            header = Header(position, columns, found.known_count)
            if header.strength > 1 and (not weak or len(filled) > sum(map(bool, weak.columns))):
                return header
            # Data can hold the word "text" too, but only a header is wider than all above it, or set apart.
            is_wider = len(filled) > widest_above and not any(map(_NUMBER_OR_DATE.fullmatch, filled))
            is_set_apart = len(filled) == widest_above and not any(rows[position - 1])
            is_below_title = widest_above == 1 and len(filled) == 1 and not may_be_prose
            if not weak and (not widest_above or is_wider or is_set_apart or is_below_title):
                weak = header
        widest_above = max(widest_above, len(filled))
    return weak


def numbered_header(rows: Sequence[Sequence[str]], options: ReadOptions) -> Header | None:
    """For a table without a header, whose text column is given as a number."""
    widths = Counter(len(cells) for cells in rows if any(cells))
    if not widths or not (options.text_column or "").isdecimal():
        return None
    width = widths.most_common(1)[0][0]
    columns = [str(number) for number in range(1, width + 1)]
    return Header(-1, columns, 0) if options.text_column in columns else None


def check_header(header: Header, reading: Reading) -> None:
    found = columns_of(tuple(header.columns), reading.options)
    if found.missing:
        raise reading.refusal(f"no column is named {found.missing[0]}; there are {_listed(header.columns)}")
    counts = Counter(map(names.plain, header.columns))
    flags = {"text": found.text, "id": found.id, "date": found.date}
    for role, paths in flags.items():
        for column, *_ in paths[:1]:
            is_chosen = getattr(reading.options, f"{role}_column") == column
            if header.columns.count(column) > 1 or (counts[names.plain(column)] > 1 and not is_chosen):
                raise reading.refusal(f"more than one column is named `{column}`; rename all but one")


def why_no_header(rows: Sequence[Sequence[str]], options: ReadOptions) -> str:
    filled = [[cell.strip() for cell in cells] for cells in rows if any(cells)]
    widest = max(filled, key=lambda cells: sum(map(bool, cells)), default=[])
    if options.text_column:
        return f"no column is named `{options.text_column}` (--text-column); there are {_listed(widest)}"
    if "tweet_count" in widest and "start" in widest:
        return "these are counts of posts, not posts; `twarc2 search` fetches the posts"
    if holds_only_ids(filled):
        return (
            "these are ids of posts, without their text; `tidings ingest x --hydrate FILE` fetches it from X"
        )
    return (
        f"no column is named `text` or the like among {_listed(widest)}; name it with --text-column, "
        "by number if there is no header, or give --format text for one post a line"
    )


def holds_only_ids(rows: Sequence[Sequence[str]]) -> bool:
    data = rows[1:] or rows
    with_id = sum(any(_LONG_NUMBER.fullmatch(cell.strip()) for cell in cells) for cells in data)
    has_words = any(len(cell.split()) > 2 and ":" not in cell for cells in data for cell in cells)
    return with_id * 2 > len(data) and not has_words


def _listed(columns: Sequence[str]) -> str:
    return repr(",".join(columns)[:200])
