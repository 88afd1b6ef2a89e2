"""Trying the model, without storing anything."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from msgspec.structs import replace
from pydantic import Field

from tidings.pipeline.errors import InputError
from tidings.pipeline.records import Event, Post
from tidings.pipeline.registry.revisions import Rule
from tidings.pipeline.sources.files import Entry
from tidings.workers.web.answers import answer, returns
from tidings.workers.web.backend import Behind
from tidings.workers.web.parameters import Body
from tidings.workers.web.previews import MOST_POSTS, MostPosts, Preview, preview

router = APIRouter(tags=["trials"])

Threshold = Annotated[float | None, Query(ge=0, le=1, description="Default: the model's own.")]


class Text(Body):
    text: Annotated[str, Field(min_length=1)]


@router.post("/detect", responses=returns(list[Event]))
def detect(backend: Behind, given: Text) -> Response:
    """The events of one text: of every valid type, registered or not, and actual or not."""
    if len(given.text) > (limit := backend.settings.max_post_chars):
        raise InputError(f"the text has {len(given.text):,} characters, and max_post_chars is {limit:,}")
    now, entry = backend.in_use(), Entry(Post(id="trial", text=given.text), "request", 1)
    wanted = replace(now.revision, types=dict.fromkeys(now.vocabulary.ontology.types, Rule()))
    return answer(backend.trying.detect(now.checkpoint, wanted, [entry]))


@router.post("/types/{name}/preview", responses=returns(Preview))
def preview_type(
    backend: Behind, name: str, posts: MostPosts = MOST_POSTS, threshold: Threshold = None
) -> Response:
    """What a type would find in past posts: the server's files, or else Kafka's, or else stored events'."""
    now = backend.in_use()
    types = {now.vocabulary.ontology.parse_type(name).name: Rule(threshold=threshold)}
    return answer(preview(backend, now.checkpoint, replace(now.revision, types=types), posts))
