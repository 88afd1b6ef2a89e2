"""Bluesky: Jetstream's events, and posts as its API shows them."""

from datetime import datetime

from tidings.pipeline.errors import BadRecord
from tidings.pipeline.forgetting.deletions import Deletion
from tidings.pipeline.sources.dates import parse_time
from tidings.pipeline.sources.fields import storable
from tidings.pipeline.sources.shapes.drafts import Draft, NotAPost, Record, dig, string_at

POST_COLLECTION = "app.bsky.feed.post"


def is_event(record: Record) -> bool:
    return "did" in record and "time_us" in record and "text" not in record


def is_post_view(record: Record) -> bool:
    return dig(record, "record", "$type") == POST_COLLECTION and "uri" in record


def read_event(event: Record) -> Draft | Deletion | NotAPost:
    author, received = string_at(event, "did"), string_at(event, "time_us")
    if author and dig(event, "account", "status") == "deleted":
        return Deletion.of_author(author, "bluesky", _time(received))
    if dig(event, "commit", "collection") != POST_COLLECTION:
        return NotAPost("likes, follows and other events")
    key = string_at(event, "commit", "rkey")
    if not author or not key:
        raise BadRecord("it is a Bluesky post without its `did` or `rkey`")
    uri = f"at://{author}/{POST_COLLECTION}/{key}"
    if dig(event, "commit", "operation") == "delete":
        return Deletion.of_post(uri, "bluesky", _time(received))
    return _post(uri, dig(event, "commit", "record"), received)


def read_post_view(view: Record) -> Draft | NotAPost:
    return _post(string_at(view, "uri") or "", view["record"], string_at(view, "indexedAt"))


def _post(uri: str, record: object, received: str | None) -> Draft | NotAPost:
    if not isinstance(dig(record, "text"), str):
        raise BadRecord("it is a Bluesky post without a `text` field")
    if not (text := string_at(record, "text")):
        return NotAPost("posts without text")
    author, _, key = uri.removeprefix("at://").partition(f"/{POST_COLLECTION}/")
    written = string_at(record, "createdAt")  # set by the author's app, so it can be anything
    langs = dig(record, "langs")
    return Draft(
        text=text,
        id=uri or None,
        date=written if _time(written) else received,
        source="bluesky",
        author=author or None,
        lang=storable(",".join(filter(None, map(storable, langs)))) if isinstance(langs, list) else None,
        url=f"https://bsky.app/profile/{author}/post/{key}",
        has_entities=False,
        verbatim=True,
    )


def _time(value: str | None) -> datetime | None:
    try:
        return parse_time(value).utc if value else None
    except BadRecord:
        return None
