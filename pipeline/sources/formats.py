"""Recognises a file's format by its content."""

import itertools
from collections.abc import Iterator

from tidings.pipeline.errors import InputError
from tidings.pipeline.records import Post
from tidings.pipeline.sources.csv_rows import Header, csv_rows, find_header
from tidings.pipeline.sources.jsonl_rows import jsonl_rows, parse_object
from tidings.pipeline.sources.lines import Line, Row

_LINES_SEARCHED = 1000


def read_rows(name: str, lines: Iterator[Line], max_chars: int) -> Iterator[Row]:
    """Reads only as far as it must to know the format, and raises an InputError if there is none."""
    first = next((line for line in lines if line.problem or line.text.strip()), None)
    if first is None:
        return iter(())
    if not first.text.lstrip().startswith(("{", "[")) and (header := find_header(first.text)):
        _refuse_repeated_columns(name, header)
        return csv_rows(lines, header, max_chars)
    if first.text.strip() in ("[", "{") or first.text.lstrip().startswith("[{"):
        raise InputError(f"{name}: JSON, but not one object a line; `jq -c '.[]'` converts an array")
    head: list[Line] = []
    chars = 0
    for line in itertools.chain([first], lines):
        head.append(line)
        if _looks_like_a_json_post(line):
            return jsonl_rows(itertools.chain(head, lines))
        chars += len(line.text)
        if len(head) >= _LINES_SEARCHED or chars > max_chars:
            break
    raise InputError(f"{name}: {_why_unreadable(first)}")


def _looks_like_a_json_post(line: Line) -> bool:
    if line.problem:
        return line.text.startswith('{"')
    fields = parse_object(line.text)
    return isinstance(fields, dict) and "text" in fields


def _refuse_repeated_columns(name: str, header: Header) -> None:
    for column in Post.__struct_fields__:
        if header.columns.count(column) > 1:
            raise InputError(f"{name}: more than one column is named `{column}`; rename all but one")


def _why_unreadable(first: Line) -> str:
    start = first.text.strip()
    if first.problem:
        return f"not JSON Lines or CSV, plain or gzipped; line {first.number}: {first.problem}"
    if start.startswith("{"):
        fields = parse_object(start)
        found = f"has {', '.join(fields)[:200]}" if isinstance(fields, dict) else f"is bad: {fields}"
        return f"no record has a `text` field; the first {found}"
    return f"no column is named `text`; the first line is {start[:200]!r}"
