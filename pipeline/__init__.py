"""Posts in, stored events out. Only the names below are public; docs/python.md shows their use."""

from tidings.pipeline.api import detect_events, load_concepts, load_events, read_posts, subscribe
from tidings.pipeline.errors import InputError, ServiceError, StateError
from tidings.pipeline.forgetting.deletions import Deletion
from tidings.pipeline.records import Event, Post

__all__ = [
    "Deletion",
    "Event",
    "InputError",
    "Post",
    "ServiceError",
    "StateError",
    "detect_events",
    "load_concepts",
    "load_events",
    "read_posts",
    "subscribe",
]
