"""JSON Lines, and the parsing that all JSON shares."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from tidings.pipeline.sources.formats.text import Line
from tidings.pipeline.sources.limits import MAX_JSON_DEPTH
from tidings.pipeline.sources.rows import Row
from tidings.pipeline.sources.shapes.drafts import Record

TOO_DEEP = f"its JSON is nested too deeply; the limit is {MAX_JSON_DEPTH} levels"
# Not msgspec, which refuses half an emoji. Numbers stay as spelled; NaN is how pandas writes a gap.
DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False)

# Reads the same as DECODER where it reads at all, and several times as fast.
_ONLY_STRINGS = msgspec.json.Decoder(dict[str, str | None])
_TOO_SHORT_TO_BE_DEEP = 2 * MAX_JSON_DEPTH
_BETWEEN_VALUES = re.compile(r"[\s,\x1e]*")
# Keep-alive lines, the lengths that v1.1 can send before each post, comments, fences and bare brackets.
_FILLER = re.compile(r"[\s,\[\]]{0,20}|\d{1,7}\s*|\s*(?://|```).*|\s*", re.S)


def json_line_rows(name: str, lines: Iterable[Line]) -> Iterator[Row]:
    is_flat = True  # until a line shows otherwise
    for line in lines:
        text = line.text
        if is_flat and not line.problem:
            try:
                flat = _ONLY_STRINGS.decode(text)
            except (msgspec.DecodeError, UnicodeError) as error:
                is_flat = not isinstance(error, msgspec.ValidationError)
            else:
                yield Row(name, line.number, text, flat)
                continue
        if line.problem:
            yield Row(name, line.number, text, line.problem)
        elif (record := _lone_object(text)) is not None:
            yield Row(name, line.number, text, record)
        elif not _FILLER.fullmatch(text):
            for raw, content in parse_line(text):
                yield Row(name, line.number, raw, content)


def _lone_object(text: str) -> Record | None:
    """The usual line, by the shortest way."""
    try:
        value, end = DECODER.raw_decode(text)
    except (json.JSONDecodeError, RecursionError):
        return None
    if not isinstance(value, dict) or text[end:].strip():
        return None
    return None if end > _TOO_SHORT_TO_BE_DEEP and _is_too_deep(value, text) else value


def parse_line(text: str) -> Iterator[tuple[str, Record | str]]:
    """Each object on the line with its source text, or else the reason that there is none."""
    start = skip_separators(text, 0)
    while start < len(text):
        try:
            value, end = DECODER.raw_decode(text, start)
        except json.JSONDecodeError as error:
            yield text[start:], not_json(error, error.pos + 1)
            return
        except RecursionError:
            yield text[start:], TOO_DEEP
            return
        raw = text[start:end]
        start = skip_separators(text, end)
        if isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
            yield raw, as_record({"posts": value}, raw)
        elif isinstance(content := as_record(value, raw), str):
            yield text[end - len(raw) :], content
            return
        else:
            yield raw, content


def skip_separators(text: str, position: int) -> int:
    match = _BETWEEN_VALUES.match(text, position)
    return match.end() if match else position


def not_json(error: json.JSONDecodeError, character: int) -> str:
    return f"it is not valid JSON: {error.msg.removesuffix(' at')} at character {character}"


def as_record(value: Any, raw: str) -> Record | str:
    if isinstance(value, str) and value.startswith("{"):  # json.dump was given text that was JSON already
        try:
            value = DECODER.decode(value)
        except (json.JSONDecodeError, RecursionError):
            return "it is not a JSON object"
    if not isinstance(value, dict):
        return "it is not a JSON object"
    return TOO_DEEP if _is_too_deep(value, raw) else value


def _is_too_deep(record: Record, raw: str) -> bool:
    if raw.count("{") + raw.count("[") <= MAX_JSON_DEPTH:
        return False
    level: list[Any] = [record]
    for _ in range(MAX_JSON_DEPTH):
        members = (item.values() if isinstance(item, dict) else item for item in level)
        level = [value for values in members for value in values if isinstance(value, (dict, list))]
        if not level:
            return False
    return True
