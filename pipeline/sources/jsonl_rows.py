"""JSON Lines: one object a line."""

import json
from collections.abc import Iterable, Iterator

from tidings.pipeline.sources.lines import Line, Row

# Not msgspec, which refuses half an emoji. Numbers stay as spelled; NaN is how pandas writes a gap.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False)


def jsonl_rows(lines: Iterable[Line]) -> Iterator[Row]:
    for line in lines:
        if line.problem or line.text.strip():
            yield Row(line.number, line.text, line.problem or parse_object(line.text))


def parse_object(text: str) -> dict[str, object] | str:
    """The line's fields, or the reason that it has none."""
    try:
        value = _DECODER.decode(text)
    except json.JSONDecodeError as error:
        return f"it is not valid JSON: {error.msg.removesuffix(' at')} at character {error.pos + 1}"
    except RecursionError:
        return "its JSON is nested too deeply"
    return value if isinstance(value, dict) else "it is not a JSON object"
