"""What a record says, before its id and time are checked."""

from typing import Any, NamedTuple

import msgspec

from tidings.pipeline.errors import BadRecord
from tidings.pipeline.sources.fields import storable

# Numbers arrive as the strings that spelled them, so that no id passes through a float.
Record = dict[str, Any]


class Draft(msgspec.Struct, kw_only=True, gc=False):
    text: str | None
    id: str | None = None
    date: str | None = None
    source: str | None = None
    author: str | None = None
    lang: str | None = None
    url: str | None = None
    place: str | None = None
    repost_of: str | None = None
    original_author: str | None = None
    may_not_be_a_date: bool = False  # its column was picked by a loose name, such as `time`
    unused_date: str | None = None  # the name of a column that may hold the date
    precision: str | None = None
    has_entities: bool = True
    verbatim: bool = False  # from Tidings or a platform's API, so the id is exact
    is_own: bool = False  # Tidings wrote it, so nothing is left to infer
    local_time: bool = False  # the date is in the collector's zone
    remark: str | None = None


class NotAPost(NamedTuple):
    """A record that is in order, but holds no post."""

    kind: str


class NoText(BadRecord):
    """A record of no known shape. A file of nothing else is refused."""


def dig(value: object, *path: str) -> object:
    for key in path:
        if not isinstance(value, dict):
            return None
        value = value.get(key)
    return value


def string_at(value: object, *path: str) -> str | None:
    return storable(dig(value, *path))


def records_at(value: object, *path: str) -> list[Record]:
    found = dig(value, *path)
    return [item for item in found if isinstance(item, dict)] if isinstance(found, list) else []
