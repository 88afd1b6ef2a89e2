"""Stories and alerts, as they are stored and sent."""

from datetime import datetime
from typing import Literal

import msgspec

from tidings.pipeline.records import SCHEMA, Event


class Story(msgspec.Struct, frozen=True, kw_only=True):
    """Two or more posts about one happening."""

    schema: int = SCHEMA
    id: str
    type: str
    subject: str | None  # the name that its reports give most often
    start: datetime | None  # of its first post
    end: datetime | None  # of its last post
    first_post: str  # a post's id
    last_post: str
    reports: int  # reposts and copies count once
    posts: int
    authors: int | None  # of its reports; null if no post names one
    score: float  # the highest of its events
    country: str | None
    region: str | None
    examples: list[Event]  # of different reports, oldest first


class Alert(msgspec.Struct, frozen=True, kw_only=True):
    """A spike counts distinct reports from `start` to `end`, and a silence counts posts."""

    schema: int = SCHEMA
    id: str
    kind: Literal["spike", "silence"]
    type: str | None  # a type, or a pattern such as `* CLOSE *`
    start: datetime
    end: datetime  # the moment, in the posts' own time, at which it was raised
    observed: int
    expected: float
    types: list[str] = []  # of its reports, commonest first
    score: float | None = None  # the mean of its reports
    country: str | None = None
    region: str | None = None
    watch: str | None = None  # the watch that raised it
    source: str | None = None  # that went silent
    raised_at: datetime  # by the clock
    examples: list[Event] = []
