"""Marks: the digests by which a deletion names posts. A deletion has one, and covers the posts that bear it.

They are stored, so their values must never change.
"""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress

from tidings.pipeline.errors import BadRecord
from tidings.pipeline.records import Event, Post, decode, digest, platform_of, post_identity

MARKED_FIELDS = ("post_id", "text", "source", "author", "repost_of", "original_author", "marks")

_REPOST = re.compile(r"RT @(\w{1,15}):")
_ACCOUNT_IN_ID = re.compile(r"at://([^/]+)/")
_WORD = re.compile(r"at://[\w:./-]+|did:\w+:[\w.-]+|\w(?:[\w.@-]*\w)?")
_CELL = re.compile(r'[^",;\t|\n]{1,100}')
_ID_FIELD = re.compile(r'^"?([\w-]+)"?[,;\t|]|id(?:_str)?"\s*:\s*"?([^\s",}]+)')
_RECORD_KEY = re.compile(r'"did"\s*:\s*"([^"]+)".{0,500}?"rkey"\s*:\s*"([^"]+)"')


def marks_of(record: Post | Event) -> tuple[str, ...]:
    """The first is its post's identity. The rest are for its id, its author and the post that it repeats."""
    post_id, stored = (record.post_id, record.marks) if isinstance(record, Event) else (record.id, None)
    return marks_from(
        post_id, record.text, record.source, record.author, record.repost_of, record.original_author, stored
    )


def marks_from(
    post_id: str,
    text: str,
    source: str,
    author: str | None,
    repost_of: str | None,
    original_author: str | None,
    stored: Sequence[str] | None,
) -> tuple[str, ...]:
    """The same, from an event's MARKED_FIELDS."""
    if stored:
        return tuple(stored)
    marks: list[str] = []
    authors = [author, original_author, reposted_author(text)]
    for one_id in (post_id, repost_of) if repost_of else (post_id,):
        # A repost has its original's text, and so can tell the original's identity.
        marks += post_identity(one_id, text, source), id_mark(one_id)
        if source != "file":
            marks.append(id_mark(one_id, source))
        if account := _ACCOUNT_IN_ID.match(one_id):
            authors.append(account[1])
    if repost_of and not platform_of(repost_of):
        marks.append(reference_mark(repost_of))
    return tuple(dict.fromkeys([*marks, *(author_mark(name) for name in authors if name)]))


def id_mark(post_id: str, source: str | None = None) -> str:
    """A platform's own id names one post wherever it was read. Any other may be just a row's number."""
    if platform := platform_of(post_id):
        return post_identity(post_id, "", platform)
    return digest("id", source if source and source != "file" else "", post_id)


def reference_mark(post_id: str) -> str:
    """Of the reposts and broken records that name this id, but not of the posts that have it."""
    return digest("reference", post_id)


def author_mark(author: str) -> str:
    """`@Ana_B` and `ana_b` are one author."""
    return digest("author", unicodedata.normalize("NFKC", author).strip().removeprefix("@").casefold())


def reposted_author(text: str) -> str | None:
    """X starts a repost's own text with `RT @name:`, and many files keep no other sign of one."""
    match = _REPOST.match(text)
    return match[1] if match else None


def marks_in(raw: str) -> set[str]:
    """Of a record that could not be read: whatever in it may be an id or an author. It errs toward more."""
    words = set(_WORD.findall(raw))
    ids = {word for word in words if platform_of(word)}
    ids |= {first or named for first, named in _ID_FIELD.findall(raw)}
    ids |= {f"at://{account}/app.bsky.feed.post/{key}" for account, key in _RECORD_KEY.findall(raw)}
    marks = {
        *map(id_mark, ids),
        *map(reference_mark, ids),
        *map(author_mark, words | set(_CELL.findall(raw))),
    }
    with suppress(BadRecord):
        marks.update(marks_of(decode(raw.encode(errors="replace"), Post)))
    return marks
