"""The records that pass between stages, and their identities. docs/records.md is the contract."""

import hashlib
import re
from datetime import datetime
from typing import Literal

import msgspec

from tidings.model.detection import Span

SCHEMA = 1

TimePrecision = Literal["second", "day"]

# The id's shape is checked too, since a file can say `source: x` and still number its rows 1, 2, 3.
_PLATFORM_IDS = {"x": re.compile(r"[0-9]{10,20}"), "bluesky": re.compile(r"at://.+")}
# Valid in JSON, but some terminals obey the controls, and some readers split lines at the separators.
_CONTROLS_AND_SEPARATORS = re.compile(rb"\xc2[\x80-\x9f]|\xe2\x80[\xa8\xa9]")
_ENCODER = msgspec.json.Encoder()


class Post(msgspec.Struct, frozen=True, kw_only=True):
    schema: int = SCHEMA
    id: str
    text: str
    created_at: datetime | None = None
    time_precision: TimePrecision = "second"
    source: str = "file"
    author: str | None = None
    lang: str | None = None
    url: str | None = None
    place: str | None = None
    repost_of: str | None = None

    @property
    def identity(self) -> str:
        """The same for every copy of this post, whichever file it came from."""
        platform_id = _PLATFORM_IDS.get(self.source)
        if platform_id and platform_id.fullmatch(self.id):
            return digest("platform", self.source, self.id)
        return digest("text", self.id, self.text)


class Event(msgspec.Struct, frozen=True, kw_only=True):
    schema: int = SCHEMA
    id: str
    type: str
    score: float
    actual: bool
    subject: Span | None
    predicate: Span
    object: Span | None
    post_id: str
    text: str
    created_at: datetime | None
    time_precision: TimePrecision
    source: str
    author: str | None
    url: str | None
    place: str | None
    repost_of: str | None
    detected_at: datetime
    model: str
    registry_version: int


class SetAside(msgspec.Struct, frozen=True, kw_only=True):
    """A record that could not be used."""

    schema: int = SCHEMA
    file: str
    line: int
    reason: str
    raw: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.reason}"


def event_id(post: Post, event_type: str, actual: bool) -> str:
    return digest(post.identity, event_type, "actual" if actual else "not actual")


def digest(*parts: str) -> str:
    """128 bits in hexadecimal. Stored ids come from this, so its result must never change."""
    joined = "".join(f"{len(part)}:{part}" for part in parts)
    return hashlib.sha256(joined.encode("utf-8", "surrogatepass")).hexdigest()[:32]


def to_json(record: object) -> bytes:
    """One line of JSON, without the line end."""
    return _CONTROLS_AND_SEPARATORS.sub(
        lambda match: b"\\u%04x" % ord(match[0].decode()), _ENCODER.encode(record)
    )
