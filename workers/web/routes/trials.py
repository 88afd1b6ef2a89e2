"""Trying the model, without storing anything."""

from typing import Annotated

import msgspec
from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, ConfigDict, Field

from tidings.pipeline.errors import InputError
from tidings.pipeline.records import Event, Post
from tidings.pipeline.registry.revisions import Rule
from tidings.pipeline.sources.files import Entry
from tidings.workers.web.answers import answer, returns
from tidings.workers.web.backend import Behind
from tidings.workers.web.past_posts import past_posts

router = APIRouter(tags=["trials"])

_MOST_SHOWN = 50
Threshold = Annotated[float | None, Query(ge=0, le=1, description="Default: the model's own.")]
MostPosts = Annotated[int, Query(ge=1, le=20_000, description="How many posts to read.")]


class Text(BaseModel):
    model_config = ConfigDict(extra="forbid")

    text: Annotated[str, Field(min_length=1)]


class Preview(msgspec.Struct):
    posts: int
    origin: str
    found: int
    events: list[Event]  # the highest scores


@router.post("/detect", responses=returns(list[Event]))
def detect(backend: Behind, given: Text) -> Response:
    """The events of one text: of every valid type, registered or not, and actual or not."""
    if len(given.text) > (limit := backend.settings.max_post_chars):
        raise InputError(f"the text has {len(given.text):,} characters, and max_post_chars is {limit:,}")
    return answer(backend.detect([Entry(Post(id="trial", text=given.text), "request", 1)]))


@router.post("/types/{name}/preview", responses=returns(Preview))
def preview_type(
    backend: Behind, name: str, posts: MostPosts = 1_000, threshold: Threshold = None
) -> Response:
    """What a type would find in past posts: the server's files, or else Kafka's, or else stored events'."""
    name = backend.checkpoint.ontology.parse_type(name).name
    entries, origin = past_posts(backend, posts)
    found = [event for event in backend.detect(entries, {name: Rule(threshold=threshold)}) if event.actual]
    return answer(previewed(found, len(entries), origin))


def previewed(found: list[Event], posts: int, origin: str) -> Preview:
    return Preview(posts, origin, len(found), sorted(found, key=lambda event: -event.score)[:_MOST_SHOWN])
