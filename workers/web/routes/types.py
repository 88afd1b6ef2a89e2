"""The registry of types."""

from typing import Annotated

import msgspec
from fastapi import APIRouter, HTTPException, Response
from pydantic import Field

from tidings.pipeline.patterns import Pattern
from tidings.pipeline.registry.registry import Rules
from tidings.pipeline.registry.revisions import MAX_DESCRIPTION_CHARS, Revision, Rule
from tidings.workers.web.answers import answer, returns
from tidings.workers.web.backend import Backend, Behind
from tidings.workers.web.parameters import Body

router = APIRouter(tags=["types"])


class RegisteredType(msgspec.Struct):
    type: str
    enabled: bool
    threshold: float | None
    description: str


class RegisteredTypes(msgspec.Struct):
    version: int
    types: list[RegisteredType]


class TypeChange(Body):
    """What is left out stays as it is. A null threshold is the model's own."""

    enabled: bool = True
    threshold: Annotated[float, Field(ge=0, le=1)] | None = None
    description: Annotated[str, Field(max_length=MAX_DESCRIPTION_CHARS)] = ""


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
            backend.in_use().vocabulary.ontology.parse_type(name)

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
    """Has `run --serve` apply a type, or a pattern's, to its files, once it has reached their end."""
    wanted = Pattern(name)
    if not (backend.run and backend.run.can_backfill):
        raise HTTPException(409, "only `run --serve` on files can; use `tidings types backfill`")
    backend.run.backfills += filter(wanted.matches, backend.in_use().revision.snapshot().types or ())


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
