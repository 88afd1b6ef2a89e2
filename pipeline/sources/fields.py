"""Turns a record's fields, from any format, into a post."""

import html
import re
from collections.abc import Mapping
from datetime import datetime
from html.entities import html5

from tidings.pipeline.errors import BadRecord
from tidings.pipeline.records import SCHEMA, Post, TimePrecision, digest
from tidings.pipeline.sources.dates import parse_time

# The semicolon is required: html.unescape alone would turn a link's `&copy=1` into `©=1`.
_ENTITY = re.compile(r"&(#[0-9]{1,7};|#[xX][0-9a-fA-F]{1,6};|[A-Za-z][A-Za-z0-9]{1,31};)")
_SURROGATE = re.compile("[\ud800-\udfff]")


def make_post(fields: Mapping[str, object], max_post_chars: int) -> Post:
    """Numbers must arrive as the strings that spelled them, so that no id passes through a float."""
    text = _text(fields, max_post_chars)
    created_at, time_precision = _time(fields)
    author = _detail(fields, "author")
    return Post(
        id=_string(fields, "id") or _made_up_id(text, created_at, author),
        text=text,
        created_at=created_at,
        time_precision=time_precision,
        source=_detail(fields, "source") or "file",
        author=author,
        lang=_detail(fields, "lang"),
        url=_detail(fields, "url"),
        place=_detail(fields, "place"),
        repost_of=_detail(fields, "repost_of"),
    )


def replace_surrogates(text: str) -> str:
    """Half an emoji cannot be stored as UTF-8. One character replaces it, so offsets stay true."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def _text(fields: Mapping[str, object], max_post_chars: int) -> str:
    schema = _string(fields, "schema")
    if schema is not None and schema != str(SCHEMA):
        raise BadRecord(f"its schema is {schema[:20]!r}; this version of Tidings reads schema {SCHEMA}")
    if "text" not in fields:
        raise BadRecord("it has no `text` field")
    text = _string(fields, "text") or ""
    if schema is None:
        text = _ENTITY.sub(_decode_entity, text)
    if not text.strip():
        raise BadRecord("its text is empty or blank")
    if len(text) > max_post_chars:
        raise BadRecord(
            f"its text has {len(text):,} characters; the limit is {max_post_chars:,} (--max-post-chars)"
        )
    return text


def _decode_entity(match: re.Match[str]) -> str:
    return html.unescape(match[0]) if match[1].startswith("#") else html5.get(match[1], match[0])


def _time(fields: Mapping[str, object]) -> tuple[datetime | None, TimePrecision]:
    value = _string(fields, "created_at")
    if value is None:
        return None, "second"
    time, precision = parse_time(value)
    return time, "day" if fields.get("time_precision") == "day" else precision


def _made_up_id(text: str, created_at: datetime | None, author: str | None) -> str:
    return "t" + digest(text, created_at.isoformat() if created_at else "", author or "")[:20]


def _string(fields: Mapping[str, object], name: str) -> str | None:
    """A field that is of no use unless it is a string. Blank counts as absent."""
    value = fields.get(name)
    if value is None:
        return None
    if not isinstance(value, str):
        raise BadRecord(f"its `{name}` is neither a string nor a number")
    value = replace_surrogates(value.replace("\0", ""))
    return value if value.strip() else None


def _detail(fields: Mapping[str, object], name: str) -> str | None:
    """An optional field. Other tools put objects under these names, and the post is good without them."""
    return _string(fields, name) if isinstance(fields.get(name), str) else None
