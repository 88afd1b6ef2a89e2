"""What a type or concept would find in past posts."""

import itertools
from contextlib import closing
from typing import Annotated

import msgspec
from fastapi import Query

from tidings.model import Checkpoint
from tidings.pipeline.queries.events import find_events
from tidings.pipeline.queries.filters import Filter
from tidings.pipeline.records import Event, Post
from tidings.pipeline.registry.revisions import Revision
from tidings.pipeline.sources.files import Entry
from tidings.workers.inputs import open_quietly
from tidings.workers.trials import posts_in_kafka
from tidings.workers.web.backend import Backend

MOST_POSTS = 1_000
MostPosts = Annotated[int, Query(ge=1, le=20_000, description="How many posts to read.")]
_MOST_SHOWN = 50
_SHARED_FIELDS = ("text", "created_at", "time_precision", "source", "author", "url", "place", "repost_of")


class Preview(msgspec.Struct):
    posts: int
    origin: str
    found: int
    events: list[Event]  # the highest scores


def preview(backend: Backend, checkpoint: Checkpoint, wanted: Revision, most_posts: int) -> Preview:
    entries, origin = _past_posts(backend, most_posts)
    found = [event for event in backend.trying.detect(checkpoint, wanted, entries) if event.actual]
    return Preview(len(entries), origin, len(found), sorted(found, key=lambda one: -one.score)[:_MOST_SHOWN])


def _past_posts(backend: Backend, most: int) -> tuple[list[Entry], str]:
    """The posts, and words for where they come from."""
    settings = backend.settings
    if backend.files:
        files = open_quietly(backend.files, settings).files
        entries = (entry for file in files for entry in file if isinstance(entry, Entry))
        with closing(entries):
            return list(itertools.islice(entries, most)), "from the start of your files"
    if settings.kafka:
        with closing(posts_in_kafka(settings, most)) as entries:
            return list(itertools.islice(entries, most)), "newest in Kafka"
    posts = {
        event.post_identity: Post(
            id=event.post_id,
            **{name: getattr(event, name) for name in _SHARED_FIELDS},
        )
        for event in find_events(backend.store, Filter(), most)
        if event.text
    }
    return [Entry(post, "events", 0) for post in posts.values()], "that already hold a stored event"
