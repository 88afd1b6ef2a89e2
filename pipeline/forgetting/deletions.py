"""The record that says that a post, or all of an author's posts, must be forgotten."""

from datetime import datetime
from typing import Literal, Self

import msgspec

from tidings.pipeline.errors import BadRecord
from tidings.pipeline.forgetting.marks import author_mark, id_mark, marks_of
from tidings.pipeline.records import DIGEST, SCHEMA, Event, Post, decode

_MAX_ID_CHARS = 2_000


class Deletion(msgspec.Struct, frozen=True, kw_only=True):
    """It never holds an author's name, since it outlives the posts."""

    schema: int = SCHEMA
    op: Literal["delete"] = "delete"
    mark: str
    id: str | None = None  # the post's; null if it is for an author
    source: str | None = None
    deleted_at: datetime | None = None
    requested: bool = False  # by a user, rather than noticed in a stream
    events: tuple[str, ...] = ()  # for subscribers: the ids of those that Redis removed

    @classmethod
    def of_post(cls, post_id: str, source: str | None = None, deleted_at: datetime | None = None) -> Self:
        return cls(mark=id_mark(post_id, source), id=post_id, source=source, deleted_at=deleted_at)

    @classmethod
    def of_author(cls, author: str, source: str | None = None, deleted_at: datetime | None = None) -> Self:
        return cls(mark=author_mark(author), source=source, deleted_at=deleted_at)

    def covers(self, record: Post | Event) -> bool:
        """Whether it is this post, a repost of it, or by this author."""
        return self.mark in marks_of(record) or record.id in self.events


class WrittenDeletion(msgspec.Struct, kw_only=True):
    """A deletion as another program may write it: with an `id` or an `author`, and no mark."""

    mark: str | None = None
    id: str | None = None
    author: str | None = None
    source: str | None = None
    deleted_at: datetime | None = None
    requested: bool = False
    events: tuple[str, ...] = ()

    def checked(self) -> Deletion:
        mark = self.mark or (self.id and id_mark(self.id, self.source))
        if not (mark := mark or (self.author and author_mark(self.author))):
            raise BadRecord("it is a deletion that names neither a post's `id` nor an `author`")
        if not DIGEST.fullmatch(mark):
            raise BadRecord("its mark is not 32 hexadecimal digits")
        if len(self.id or "") + len(self.source or "") > _MAX_ID_CHARS:
            raise BadRecord(f"its id and source have over {_MAX_ID_CHARS:,} characters")
        fields = {name: getattr(self, name) for name in ("id", "source", "deleted_at", "requested", "events")}
        return Deletion(mark=mark, **fields)


class _Operation(msgspec.Struct):
    op: object = None


def decode_deletion(data: bytes) -> Deletion | None:
    """None if it is another kind of record."""
    if b'"op"' not in data or decode(data, _Operation).op != "delete":
        return None
    return decode(data, WrittenDeletion).checked()
