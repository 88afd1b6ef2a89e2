"""The registry of types, and the concepts that they are composed of."""

from typing import Annotated

import msgspec
from fastapi import APIRouter, HTTPException, Response
from pydantic import BaseModel, ConfigDict, Field

from tidings.pipeline.places.gazetteer import gazetteer
from tidings.pipeline.registry.registry import Rules
from tidings.pipeline.registry.revisions import MAX_DESCRIPTION_CHARS, Revision, Rule
from tidings.workers.web.answers import answer, returns
from tidings.workers.web.backend import Backend, Behind

router = APIRouter(tags=["types"])


class RegisteredType(msgspec.Struct):
    type: str
    enabled: bool
    threshold: float | None
    description: str


class RegisteredTypes(msgspec.Struct):
    version: int
    types: list[RegisteredType]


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


class TypeChange(BaseModel):
    """What is left out stays as it is. A null threshold is the model's own."""

    model_config = ConfigDict(extra="forbid")

    enabled: bool = True
    threshold: Annotated[float, Field(ge=0, le=1)] | None = None
    description: Annotated[str, Field(max_length=MAX_DESCRIPTION_CHARS)] = ""


@router.get("/schema", responses=returns(Schema))
def schema(backend: Behind) -> Response:
    """The concepts, and how they compose."""
    checkpoint = backend.checkpoint
    ontology, concepts = checkpoint.ontology, []
    for name, concept in ontology.concepts.items():
        frame = ontology.frames.get(name)
        roles = (frame.subject, frame.object) if frame else ()
        concepts.append(Concept(name, concept.kind, concept.meaning, *roles))
    threshold = checkpoint.threshold if backend.settings.threshold is None else backend.settings.threshold
    return answer(
        Schema(checkpoint.name, threshold, concepts, list(checkpoint.seen_types), gazetteer().countries)
    )


@router.get("/types", responses=returns(RegisteredTypes))
def list_types(backend: Behind) -> Response:
    with backend.registry() as registry:
        return _listed(registry.peek())


@router.put("/types/{name}", responses=returns(RegisteredTypes))
def put_type(backend: Behind, name: str, change: TypeChange) -> Response:
    """Registers a type, or changes it. Whatever is running applies that within a second."""
    name, changes = _spelled(name), change.model_dump(exclude_unset=True)
    with backend.registry() as registry:
        is_new = name not in registry.peek().types
        if is_new:
            backend.checkpoint.ontology.parse_type(name)

        def apply(rules: Rules) -> Rules:
            return rules | {name: msgspec.structs.replace(rules.get(name, Rule()), **changes)}

        return _listed(registry.edit(f"{'add' if is_new else 'change'} {name}", apply)[1])


@router.delete("/types/{name}", responses=returns(RegisteredTypes))
def remove_type(backend: Behind, name: str) -> Response:
    """Its stored events stay."""
    name = _registered(backend, name)
    with backend.registry() as registry:
        _, after = registry.edit(
            f"remove {name}", lambda rules: {n: r for n, r in rules.items() if n != name}
        )
    return _listed(after)


@router.post("/types/{name}/backfill", status_code=202)
def backfill(backend: Behind, name: str) -> None:
    """Has `run --serve` apply a type to its files, once it has reached their end."""
    name = _registered(backend, name)
    if not (backend.run and backend.run.can_backfill):
        raise HTTPException(409, f'only `run --serve` on files can; use `tidings types backfill "{name}"`')
    if name not in backend.run.backfills:
        backend.run.backfills.append(name)


def _registered(backend: Backend, name: str) -> str:
    with backend.registry() as registry:
        if _spelled(name) not in registry.peek().types:
            raise HTTPException(404, f"{_spelled(name)[:200]} is not registered")
    return _spelled(name)


def _spelled(name: str) -> str:
    return " ".join(name.upper().split())


def _listed(revision: Revision) -> Response:
    rules = revision.types.items()
    types = [RegisteredType(name, rule.enabled, rule.threshold, rule.description) for name, rule in rules]
    return answer(RegisteredTypes(revision.version, types))
