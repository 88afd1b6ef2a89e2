"""Records as Kafka messages, and back. Whatever concerns one post has its key, and so keeps its order."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import NamedTuple

import msgspec

from tidings.pipeline.errors import BadRecord
from tidings.pipeline.forgetting.deletions import Deletion
from tidings.pipeline.kafka.cluster import Kind
from tidings.pipeline.records import Dead, Event, Post, SetAside, count_by_minute, decode, to_json

# A broker takes about 1 MB by default. An event repeats its post, and a dead record escapes it again.
MAX_POST_BYTES = 400_000
_MAX_DEAD_BYTES = 900_000
_EXCERPT_CHARS = 10_000
_COUNTS_PER_MESSAGE = 1_000
_MAX_SOURCE_CHARS = 100
_DELETE = ("op", b"delete")


class Message(NamedTuple):
    kind: Kind
    key: bytes | None
    value: bytes
    headers: tuple[tuple[str, bytes], ...] = ()
    written_at: datetime | None = None  # of a copy, which should expire when its original would have


class Received(NamedTuple):
    topic: str
    partition: int
    offset: int
    value: bytes

    @property
    def origin(self) -> str:
        return f"{self.topic}/{self.partition}"


class _Operation(msgspec.Struct):
    """A record with an `op` is about a post, rather than a post."""

    op: str | None = None


def post_message(post: Post) -> Message:
    return Message("posts", post.identity.encode(), _within_limit(to_json(post)))


def decode_post(value: bytes, max_post_chars: int) -> Post:
    """Other programs may write to the topic, so nothing is taken on trust."""
    if (op := decode(_within_limit(value), _Operation).op) is not None:
        raise BadRecord(f"its op is {op[:40]!r}, which this version of Tidings does not know")
    post = decode(value, Post)
    if not post.text.strip():
        raise BadRecord("its text is empty or blank")
    if len(post.text) > max_post_chars:
        raise BadRecord(
            f"its text has {len(post.text):,} characters; the limit is {max_post_chars:,} (--max-post-chars)"
        )
    if (time := post.created_at) and time.tzinfo is not UTC:
        try:
            time = time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
        except OverflowError as error:
            raise BadRecord("its time is out of range") from error
        post = msgspec.structs.replace(post, created_at=time)
    _within_limit(to_json(post))  # escapes can make it longer
    return post


def event_message(event: Event) -> Message:
    headers = ("type", event.type.encode()), ("predicate", event.predicate.concept.encode())
    return Message("events", event.post_identity.encode(), to_json(event), headers)


def deletion_message(kind: Kind, deletion: Deletion) -> Message:
    """For a platform's post, the mark is the post's identity."""
    return Message(kind, deletion.mark.encode(), to_json(deletion), (_DELETE,))


def is_deletion(message: Message) -> bool:
    return _DELETE in message.headers


def count_messages(posts: Iterable[Post]) -> Iterator[Message]:
    record = count_by_minute(posts)
    counts = [msgspec.structs.replace(one, source=one.source[:_MAX_SOURCE_CHARS]) for one in record.counts]
    for start in range(0, len(counts), _COUNTS_PER_MESSAGE):
        part = msgspec.structs.replace(record, counts=counts[start : start + _COUNTS_PER_MESSAGE])
        yield Message("counts", None, to_json(part))


def dead_message(stage: str, record: SetAside, *, whole: bool = True) -> Message:
    dead = Dead(
        stage=stage,
        origin=record.file,
        position=record.line,
        reason=record.reason[:_EXCERPT_CHARS].encode(errors="backslashreplace").decode(),
        raw=record.raw,
        whole=whole,
        failed_at=datetime.now(UTC),
    )
    if len(value := to_json(dead)) > _MAX_DEAD_BYTES:
        value = to_json(msgspec.structs.replace(dead, raw=dead.raw[:_EXCERPT_CHARS], whole=False))
    return Message("dead", None, value, (("stage", stage.encode()),))


def rejection(stage: str, received: Received, reason: str) -> Message:
    raw = received.value.decode(errors="backslashreplace")
    record = SetAside(file=received.origin, line=received.offset, reason=reason, raw=raw)
    return dead_message(stage, record, whole=raw.encode() == received.value)


def _within_limit(value: bytes) -> bytes:
    if len(value) > MAX_POST_BYTES:
        raise BadRecord(f"it takes {len(value):,} bytes as JSON; the limit in Kafka is {MAX_POST_BYTES:,}")
    return value
