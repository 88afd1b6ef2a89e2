"""The record that says that a post, or all of an author's posts, must be forgotten."""

from datetime import datetime
from typing import Literal

import msgspec

from tidings.pipeline.records import SCHEMA, Post, digest


class Deletion(msgspec.Struct, frozen=True, kw_only=True):
    schema: int = SCHEMA
    op: Literal["delete"] = "delete"
    source: str
    id: str | None = None  # the post's; without it, every post of `author`
    author: str | None = None
    deleted_at: datetime | None = None

    def __post_init__(self) -> None:
        if not self.id and not self.author:
            raise ValueError("a deletion names a post's id or an author")

    @property
    def identity(self) -> str:
        """Its post's identity, if `id` is a platform's own. Other posts must be matched by id."""
        if self.id:
            return Post(id=self.id, text="", source=self.source).identity
        return digest("author", self.source, self.author or "")
