"""What `events`, `stories` and `alerts` share: their filter, and their three forms of output."""

import itertools
import shutil
import sys
from collections.abc import Iterable
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer
from typer import Argument, Option

from tidings.workers.commands import flags, options
from tidings.workers.terminal import emit, printable, say, write_out

if TYPE_CHECKING:
    from tidings.pipeline.queries.export import Columns
    from tidings.pipeline.queries.filters import Filter

Row = TypeVar("Row")
_TABLE_ROWS = 30
_LINES_AT_ONCE = 1_000
_NARROWEST_LAST_COLUMN = 30
_WIDEST_COLUMN = 34

PatternArgument = Annotated[
    str | None, Argument(metavar="PATTERN", help='Such as "* DONATE *" or "SCHOOL CLOSE".')
]
FLAGS: flags.Group = {
    "since": Annotated[
        str | None,
        Option(metavar="TIME", help="From 2020-03-16, 2020-03-16T14:30 (UTC), or 30m, 24h, 7d ago."),
    ],
    "until": Annotated[str | None, Option(metavar="TIME", help="Up to this time. A date includes that day.")],
    "words": Annotated[
        str | None,
        Option(metavar="TEXT", help='All must be in the post. "A phrase" in quotes; -word leaves out.'),
    ],
    "min_score": Annotated[float | None, Option(metavar="P", help="The lowest score, 0 to 1.")],
    "place": Annotated[
        str | None, Option(metavar="NAME", help='A country or region: Italy, IT, Lombardy, "Punjab, India".')
    ],
    "limit": Annotated[
        int | None,
        Option(
            metavar="N", min=1, max=2**62, help=f"The most rows. Default: {_TABLE_ROWS} in a table, else all."
        ),
    ],
    "as_json": Annotated[bool | None, Option("--json", help="Print JSON Lines.")],
    "as_csv": Annotated[bool | None, Option("--csv", help="Print CSV that opens safely in Excel.")],
    "state": options.State,
    **flags.CONFIG,
}


def filter_from(context: typer.Context) -> "Filter":
    """Of a command with a `pattern: PatternArgument`, and FLAGS."""
    from tidings.pipeline.errors import InputError
    from tidings.pipeline.queries.filters import Filter

    if context.params["as_json"] and context.params["as_csv"]:
        raise InputError("give --json or --csv, not both")
    names = ("pattern", "since", "until", "words", "min_score", "place")
    return Filter.parse(**{name: context.params[name] for name in names})


def rows_needed(context: typer.Context) -> int | None:
    """How many rows `show` will take: None for all. A table takes one more, to know that there are more."""
    limit: int | None = context.params["limit"]
    return limit if context.params["as_json"] or context.params["as_csv"] else (limit or _TABLE_ROWS) + 1


def show(
    context: typer.Context, rows: Iterable[Row], *, table: "Columns[Row]", csv: "Columns[Row]", nothing: str
) -> None:
    """Prints records in the form asked for. The table's last column is cut to fit a terminal."""
    from tidings.pipeline.queries.export import to_csv
    from tidings.pipeline.records import to_json

    needed = rows_needed(context)
    remaining = itertools.islice(rows, needed)
    first = list(itertools.islice(remaining, 1))
    remaining_with_first = itertools.chain(first, remaining)
    if not first:
        say(nothing)
    if context.params["as_csv"]:
        for piece in to_csv(remaining_with_first, csv):
            write_out(piece)
    elif context.params["as_json"]:
        while group := list(itertools.islice(remaining_with_first, _LINES_AT_ONCE)):
            emit(map(to_json, group))
    elif first and needed:
        found = list(remaining_with_first)
        _print_table(found[: needed - 1], table)
        if len(found) == needed:
            say("There are more. Use --limit N, or --csv or --json for all of them.")


def _print_table(rows: list[Row], columns: "Columns[Row]") -> None:
    from rich.cells import cell_len, set_cell_size

    def fitted(cell: str, width: int) -> str:
        return set_cell_size(cell, width) if cell_len(cell) <= width else set_cell_size(cell, width - 1) + "…"

    lines = [[name.upper() for name in columns]]
    lines += [[_cell(read(row)) for read in columns.values()] for row in rows]
    widths = [max(map(cell_len, cells)) for cells in zip(*lines, strict=True)]
    if sys.stdout.isatty():
        widths[:-1] = [min(width, _WIDEST_COLUMN) for width in widths[:-1]]
        room = shutil.get_terminal_size().columns - sum(width + 2 for width in widths[:-1])
        widths[-1] = max(room, _NARROWEST_LAST_COLUMN)
    emit("  ".join(map(fitted, line, widths)).rstrip().encode() for line in lines)


def _cell(value: object) -> str:
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d %H:%M}"
    if isinstance(value, float):
        return f"{value:.2f}"
    return "" if value is None else printable(" ".join(str(value).split()))
