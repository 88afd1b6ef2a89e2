"""The concepts that types are composed of, and teaching new ones from examples."""

from typing import Annotated, Literal

import msgspec
from fastapi import APIRouter, HTTPException, Response
from pydantic import Field

from tidings.model import TaughtConcept
from tidings.pipeline.places.gazetteer import gazetteer
from tidings.pipeline.registry import teaching
from tidings.pipeline.registry.revisions import Lesson
from tidings.workers.web.answers import answer, returns
from tidings.workers.web.backend import Backend, Behind
from tidings.workers.web.parameters import Body
from tidings.workers.web.previews import MOST_POSTS, MostPosts, Preview, preview

router = APIRouter(tags=["concepts"])

Role = Annotated[
    list[str] | None, Field(description="Concepts, `actors` or `things`. Null is anything, and [] no role.")
]


class Concept(msgspec.Struct):
    """A predicate lists what may fill each role; null among them means that the role may stay empty."""

    name: str
    kind: str
    meaning: str
    subject: tuple[str | None, ...] = ()
    object: tuple[str | None, ...] = ()


class Schema(msgspec.Struct):
    model: str
    threshold: float
    concepts: list[Concept]
    seen_types: list[str]  # in training
    countries: dict[str, str]  # names by code


class Taught(msgspec.Struct):
    name: str
    lesson: Lesson
    types_on: int
    unused_because: str | None


class Teaching(Body):
    kind: Literal["predicate", "thing", "actor"]
    examples: Annotated[list[str], Field(description="Such as `Crews [evacuated] the town`.")]
    counter_examples: list[str] = Field(default_factory=list)
    meaning: str = ""
    subject: Role = None
    object: Role = None

    def concept(self, name: str) -> TaughtConcept:
        return teaching.concept_from(name, **self.model_dump())


@router.get("/schema", responses=returns(Schema))
def schema(backend: Behind) -> Response:
    """The concepts, trained and taught, and how they compose."""
    now = backend.in_use()
    ontology, concepts = now.vocabulary.ontology, []
    for name, concept in ontology.concepts.items():
        frame = ontology.frames.get(name)
        roles = (frame.subject, frame.object) if frame else ()
        concepts.append(Concept(name, concept.kind, concept.meaning, *roles))
    seen = list(now.checkpoint.seen_types)
    return answer(Schema(now.checkpoint.name, now.threshold, concepts, seen, gazetteer().countries))


@router.get("/concepts", responses=returns(list[Taught]))
def list_taught(backend: Behind) -> Response:
    """The taught concepts, with their examples."""
    return _listed(backend)


@router.put("/concepts/{name}", responses=returns(list[Taught]))
def teach(backend: Behind, name: str, given: Teaching, types: bool = True) -> Response:
    """Teaches a concept, or teaches it anew. Unless `types` is false, every type with it is registered."""
    concept = given.concept(name)
    with backend.trying.detector(backend.in_use().checkpoint) as detector, backend.registry() as registry:
        teaching.add_concept(registry, detector, concept, with_types=types)
    return _listed(backend)


@router.post("/concepts/{name}/preview", responses=returns(Preview))
def preview_concept(backend: Behind, name: str, given: Teaching, posts: MostPosts = MOST_POSTS) -> Response:
    """What these examples would find in past posts. Nothing is stored."""
    now, concept = backend.in_use(), given.concept(name)
    wanted = teaching.with_concept(now.revision, now.checkpoint, concept)
    with backend.trying.detector(now.checkpoint) as detector:
        teaching.try_lessons(detector, wanted.concepts, [concept.name])
    return answer(preview(backend, now.checkpoint, wanted, posts))


@router.delete("/concepts/{name}", responses=returns(list[Taught]))
def remove_concept(backend: Behind, name: str) -> Response:
    """Its types go with it, and their stored events stay."""
    now, name = backend.in_use(), teaching.concept_name(name)
    if name not in now.revision.concepts:
        raise HTTPException(404, teaching.not_taught(name, now.revision, now.checkpoint))
    with backend.registry() as registry:
        teaching.remove_concept(registry, now.checkpoint, name)
    return _listed(backend)


def _listed(backend: Backend) -> Response:
    now, found = backend.in_use(), []
    enabled = [name.split() for name, rule in now.revision.types.items() if rule.enabled]
    for name, lesson in now.revision.concepts.items():
        reason = now.vocabulary.refused.get(name, "the model has been trained on it since")
        is_used = name in now.vocabulary.taught
        found.append(
            Taught(name, lesson, sum(name in words for words in enabled), None if is_used else reason)
        )
    return answer(found)
