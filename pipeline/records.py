"""The records that pass between stages, and their identities. docs/records.md is the contract."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta
from typing import Literal, TypeVar

import msgspec

from tidings.model.detection import Span
from tidings.pipeline.errors import BadRecord

SCHEMA = 1

TimePrecision = Literal["second", "day"]
Record = TypeVar("Record", bound=msgspec.Struct)

# The id's shape is checked too, since a file can say `source: x` and still number its rows 1, 2, 3.
_PLATFORM_IDS = {"x": re.compile(r"[0-9]{10,20}"), "bluesky": re.compile(r"at://.+")}
# Valid in JSON, but some terminals obey the controls, and some readers split lines at the separators.
# Two patterns, since a search is many times as quick when it starts with a fixed byte.
_CONTROLS, _SEPARATORS = re.compile(rb"\xc2[\x80-\x9f]"), re.compile(rb"\xe2\x80[\xa8\xa9]")
DIGEST = re.compile(r"[0-9a-f]{32}")
_CONCEPT = re.compile(r"[A-Z][A-Z0-9_]*")
_ENCODER = msgspec.json.Encoder()


class Post(msgspec.Struct, frozen=True, kw_only=True, gc=False):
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
    original_author: str | None = None  # of the post that it repeats

    @property
    def identity(self) -> str:
        """The same for every copy of this post, whichever file it came from."""
        return post_identity(self.id, self.text, self.source)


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
    country: str | None = None
    region: str | None = None
    repost_of: str | None
    original_author: str | None = None
    detected_at: datetime
    model: str
    registry_version: int
    marks: tuple[str, ...] | None = None  # stand in for the text and author, if those are not kept

    @property
    def post_identity(self) -> str:
        return self.marks[0] if self.marks else post_identity(self.post_id, self.text, self.source)


class SetAside(msgspec.Struct, frozen=True, kw_only=True):
    """A record that could not be used."""

    schema: int = SCHEMA
    file: str
    line: int
    reason: str
    raw: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.reason}"


class Dead(msgspec.Struct, frozen=True, kw_only=True):
    """A record that a worker could not use, as `tidings.dead` holds it."""

    schema: int = SCHEMA
    stage: str
    origin: str  # a file, or TOPIC/PARTITION
    position: int  # its line or offset
    reason: str
    raw: str
    whole: bool  # is `raw` exactly the record?
    failed_at: datetime


class MinuteCount(msgspec.Struct, frozen=True, kw_only=True):
    minute: datetime | None
    time_precision: TimePrecision
    source: str
    posts: int


class Counts(msgspec.Struct, frozen=True, kw_only=True):
    """How many posts one batch held for each minute of their own time. Readers add the records up."""

    schema: int = SCHEMA
    counted_at: datetime
    counts: list[MinuteCount]


def count_by_minute(posts: Iterable[Post]) -> Counts:
    counted = Counter(
        (
            post.created_at and post.created_at.replace(second=0, microsecond=0),
            post.time_precision,
            post.source,
        )
        for post in posts
    )
    counts = [
        MinuteCount(minute=minute, time_precision=precision, source=source, posts=number)
        for (minute, precision, source), number in counted.items()
    ]
    return Counts(counted_at=datetime.now(UTC), counts=counts)


class _Envelope(msgspec.Struct):
    schema: int = SCHEMA


def decode(data: bytes, kind: type[Record]) -> Record:
    """Reads a record that came from Kafka or Redis, where anyone may have written anything."""
    try:
        found = msgspec.json.decode(data, type=_Envelope).schema
        if found != SCHEMA:
            raise BadRecord(f"its schema is {found}; this version of Tidings reads schema {SCHEMA}")
        return msgspec.json.decode(data, type=kind)
    except UnicodeError as error:
        raise BadRecord("it is not UTF-8") from error
    except (msgspec.DecodeError, RecursionError) as error:
        raise BadRecord(f"it cannot be read: {error}") from error


def decode_event(data: bytes) -> Event:
    """Also refuses what a sink could not store."""
    event = decode(data, Event)
    spans = [span for span in (event.subject, event.predicate, event.object) if span]
    if not DIGEST.fullmatch(event.id):
        raise BadRecord("its id is not 32 hexadecimal digits")
    if not all(map(DIGEST.fullmatch, event.marks or ())):
        raise BadRecord("a mark of it is not 32 hexadecimal digits")
    if not all(_CONCEPT.fullmatch(span.concept) for span in spans):
        raise BadRecord("a concept of it is not made of capital letters, digits and underscores")
    numbers = [event.registry_version, *(offset for span in spans for offset in (span.start, span.end))]
    if not all(0 <= number < 2**31 for number in numbers):
        raise BadRecord("an offset or its registry version is out of range")
    if any(time and time.utcoffset() != timedelta() for time in (event.created_at, event.detected_at)):
        raise BadRecord("a time of it is not in UTC")
    return event


def platform_of(post_id: str) -> str | None:
    """The platform whose ids look like this one."""
    return next((name for name, shape in _PLATFORM_IDS.items() if shape.fullmatch(post_id)), None)


def post_identity(post_id: str, text: str, source: str) -> str:
    platform_id = _PLATFORM_IDS.get(source)
    if platform_id and platform_id.fullmatch(post_id):
        return digest("platform", source, post_id)
    return digest("text", post_id, text)


def event_id(post: Post, event_type: str, actual: bool) -> str:
    return digest(post.identity, event_type, "actual" if actual else "not actual")


def digest(*parts: str) -> str:
    """128 bits in hexadecimal. Stored ids come from this, so its result must never change."""
    joined = "".join(f"{len(part)}:{part}" for part in parts)
    return hashlib.sha256(joined.encode("utf-8", "surrogatepass")).hexdigest()[:32]


def to_json(record: object) -> bytes:
    """One line of JSON, without the line end."""
    return _escaped(_ENCODER.encode(record))


def to_json_lines(records: Sequence[object]) -> bytes:
    """The same for many at once, each with its line end."""
    return _escaped(_ENCODER.encode_lines(records))


def _escaped(data: bytes) -> bytes:
    return data if data.isascii() else _SEPARATORS.sub(_escape, _CONTROLS.sub(_escape, data))


def _escape(match: re.Match[bytes]) -> bytes:
    return b"\\u%04x" % ord(match[0].decode())
