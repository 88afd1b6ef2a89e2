"""The posts that a type is previewed on."""

import itertools
from contextlib import closing

from tidings.pipeline.queries.events import find_events
from tidings.pipeline.queries.filters import Filter
from tidings.pipeline.records import Post
from tidings.pipeline.sources.files import Entry
from tidings.workers.inputs import open_quietly
from tidings.workers.trials import posts_in_kafka
from tidings.workers.web.backend import Backend

_SHARED_FIELDS = ("text", "created_at", "time_precision", "source", "author", "url", "place", "repost_of")


def past_posts(backend: Backend, most: int) -> tuple[list[Entry], str]:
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
    }
    return [Entry(post, "events", 0) for post in posts.values()], "that already hold a stored event"
