"""What `keep_days` and `keep_text` leave of an event."""

import time
from typing import NamedTuple

from msgspec.structs import replace

from tidings.model.detection import Span
from tidings.pipeline.forgetting.marks import marks_of
from tidings.pipeline.records import Event, digest, platform_of

_MOST_SLACK_SECONDS = 3_600


class Retention(NamedTuple):
    """In seconds since 1970. A file waits until it is overdue, or it would be rewritten all day long."""

    cutoff: float
    overdue: float


def retention_now(keep_days: float | None, *, exact: bool = False) -> Retention | None:
    if keep_days is None:
        return None
    seconds = keep_days * 86_400
    cutoff = max(time.time() - seconds, 0)
    slack = 0 if exact else min(seconds / 10, _MOST_SLACK_SECONDS)
    return Retention(cutoff, cutoff - slack - 0.001)  # a file's times are rounded to microseconds


def without_text(event: Event) -> Event:
    """Nothing that the author wrote or is called. Its marks let deletions find it all the same."""
    return replace(
        event,
        marks=marks_of(event),
        text="",
        subject=event.subject and _blank(event.subject),
        predicate=_blank(event.predicate),
        object=event.object and _blank(event.object),
        post_id=_nameless(event.post_id),
        repost_of=event.repost_of and _nameless(event.repost_of),
        author=None,
        original_author=None,
        url=None,
    )


def _blank(span: Span) -> Span:
    return Span(span.concept, "", span.start, span.end)


def _nameless(post_id: str) -> str:
    """Bluesky's ids, and links used as ids, hold the author."""
    return digest("post", post_id) if platform_of(post_id) == "bluesky" or "/" in post_id else post_id
