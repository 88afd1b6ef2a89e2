"""X's API: the pages and posts of v2, and the notices of both versions. A v1.1 post is read as columns."""

from collections.abc import Iterator
from contextlib import suppress

from tidings.pipeline.errors import BadRecord
from tidings.pipeline.forgetting.deletions import Deletion
from tidings.pipeline.forgetting.marks import reposted_author
from tidings.pipeline.sources.dates import parse_time
from tidings.pipeline.sources.ids import time_in_id
from tidings.pipeline.sources.shapes.drafts import Draft, NotAPost, NoText, Record, dig, records_at, string_at

_KEYS_OF_V2 = frozenset(("edit_history_tweet_ids", "referenced_tweets", "__twarc"))
_DEFAULT_KEYS = frozenset(("id", "text", "created_at", "lang"))
_NOTICES = frozenset(
    (
        *("limit", "scrub_geo", "status_withheld", "user_withheld", "disconnect", "warning", "friends"),
        *("errors", "connection_issue", "disconnect_type", "info"),
    )
)
_MOST_KEYS_OF_A_NOTICE = 4


def is_page(record: Record) -> bool:
    """A reply of v2, or a line of its stream."""
    data = record.get("data")
    first = data[0] if isinstance(data, list) and data else data
    if not isinstance(first, dict) or "text" in record:
        return False
    has_sign = "result_count" in str(record.get("meta")) or not _KEYS_OF_V2.isdisjoint(first)
    has_sign = has_sign or "author_id" in first or "tweet_count" in first
    has_sign = has_sign or (first.keys() <= _DEFAULT_KEYS and bool(time_in_id(string_at(first, "id"))))
    return has_sign or not record.keys().isdisjoint(("includes", "matching_rules", "__twarc"))


def posts_of_page(page: Record) -> Iterator[Record]:
    """Each post with its author, place and original joined in, as `twarc2 flatten` writes it."""
    users, originals, places = (
        {string_at(item, "id"): item for item in records_at(page, "includes", kind)}
        for kind in ("users", "tweets", "places")
    )
    data = page.get("data")
    for post in [data] if isinstance(data, dict) else records_at(page, "data"):
        references = [
            originals.get(string_at(reference, "id"), {}) | reference
            for reference in records_at(post, "referenced_tweets")
        ]
        yield post | {
            "author": users.get(string_at(post, "author_id"), post.get("author")),
            "geo": places.get(string_at(post, "geo", "place_id"), post.get("geo")),
            "referenced_tweets": references,
        }


def is_v2_post(record: Record) -> bool:
    return isinstance(record.get("referenced_tweets"), list) or isinstance(record.get("__twarc"), dict)


def read_v2_post(post: Record) -> Draft | Deletion | NotAPost:
    if "tweet_count" in post:
        raise NoText("these are counts of posts, not posts; `twarc2 search` fetches the posts")
    if "text" not in post:
        if notice := read_notice(post):
            return notice
        raise NoText(f"it has no `text` field, only {', '.join(post)[:200]}")
    reposted = (item for item in records_at(post, "referenced_tweets") if item.get("type") == "retweeted")
    original = next(reposted, {})
    return Draft(
        text=_whole_text(original) or _whole_text(post),
        id=string_at(post, "id"),
        date=string_at(post, "created_at"),
        source="x",
        author=string_at(post, "author", "username") or string_at(post, "author_id"),
        lang=string_at(post, "lang"),
        place=string_at(post, "geo", "full_name"),
        repost_of=string_at(original, "id"),
        original_author=_original_author(post, original) if original else None,
        verbatim=True,
    )


def read_notice(record: Record) -> Deletion | NotAPost | None:
    """What a stream, or a compliance job, sends between posts."""
    notice = record.get("delete") or dig(record, "data", "delete")
    if isinstance(notice, dict):
        post = notice.get("status") or notice.get("tweet")
        when = string_at(notice, "timestamp_ms") or string_at(notice, "event_at")
        return _deletion(string_at(post, "id_str") or string_at(post, "id"), when)
    if record.get("action") == "delete":
        return _deletion(string_at(record, "id"), string_at(record, "redacted_at"))
    if not _NOTICES.isdisjoint(record) and len(record) <= _MOST_KEYS_OF_A_NOTICE and "id" not in record:
        return NotAPost("notices and errors from the service")
    if dig(record, "meta", "result_count") == "0" or [] in (record.get("statuses"), record.get("data")):
        return NotAPost("empty pages")
    return None


def _original_author(post: Record, original: Record) -> str | None:
    named = string_at(original, "author", "username") or reposted_author(string_at(post, "text") or "")
    return named or string_at(original, "author_id")


def _whole_text(post: Record) -> str | None:
    return string_at(post, "note_tweet", "text") or string_at(post, "text")


def _deletion(post_id: str | None, when: str | None) -> Deletion:
    if post_id is None:
        raise BadRecord("it is a delete notice that names no post")
    with suppress(BadRecord):
        return Deletion.of_post(post_id, "x", parse_time(when or "").utc)
    return Deletion.of_post(post_id, "x")
