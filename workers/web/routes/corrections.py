"""Marking events right or wrong, and learning from that."""

from typing import Annotated, Literal

from fastapi import APIRouter, HTTPException, Query, Response
from pydantic import Field

from tidings.pipeline.corrections import records
from tidings.pipeline.corrections.export import training_posts
from tidings.pipeline.corrections.records import Correction
from tidings.pipeline.corrections.thresholds import Advice, apply_thresholds, suggest_thresholds
from tidings.pipeline.errors import InputError
from tidings.pipeline.queries.events import events_by_id
from tidings.workers.web.answers import answer, returns
from tidings.workers.web.backend import Backend, Behind
from tidings.workers.web.parameters import Body

router = APIRouter(tags=["corrections"])


class Verdict(Body):
    """Only `fixed` takes the other fields, and what it leaves out stays as detected."""

    verdict: Literal["right", "wrong", "fixed"]
    type: str | None = None
    actual: bool | None = None
    words: Annotated[
        dict[Literal["subject", "predicate", "object"], str] | None,
        Field(description="The post's words for a part. A role that the event lacks needs them."),
    ] = None


@router.get("/corrections", responses=returns(list[Correction]))
def list_corrections(
    backend: Behind, ids: Annotated[str | None, Query(description="Events' ids, with commas.")] = None
) -> Response:
    """Oldest first."""
    wanted = None if ids is None else set(ids.split(","))
    return answer([one for one in _all(backend) if wanted is None or one.event.id in wanted])


@router.put("/corrections/{event_id}", responses=returns(Correction))
def correct(backend: Behind, event_id: str, given: Verdict) -> Response:
    """It replaces any earlier correction of the event. The stored event does not change."""
    if not (event := events_by_id(backend.store, [event_id]).get(event_id)):
        raise HTTPException(404, "there is no such event: its post may have been deleted")
    changes = given.model_dump(exclude={"verdict"}, exclude_none=True)
    if given.verdict == "fixed":
        correction = records.fix(event, backend.in_use().vocabulary.ontology, **changes)
    elif changes:
        raise InputError(f"{min(changes)} goes only with the verdict `fixed`")
    else:
        correction = records.mark(event, right=given.verdict == "right")
    with backend.corrections() as corrections:
        corrections.add(correction)
    return answer(correction)


@router.delete("/corrections/{event_id}", status_code=204)
def remove_correction(backend: Behind, event_id: str) -> None:
    with backend.corrections() as corrections:
        corrections.remove([event_id])


@router.get(
    "/corrections.jsonl", response_class=Response, responses={200: {"content": {"application/jsonl": {}}}}
)
def export_corrections(backend: Behind) -> Response:
    """Labelled posts for `tidings train`, without events that lack their text or hold a taught concept."""
    with backend.trying.detector(backend.in_use().checkpoint) as detector:
        posts = training_posts(_all(backend), detector, keep_taught=False).posts
    disposition = {"Content-Disposition": 'attachment; filename="corrected.jsonl"'}
    return Response("".join(f"{post.to_json()}\n" for post in posts), 200, disposition, "application/jsonl")


@router.get("/thresholds", responses=returns(list[Advice]))
def suggested_thresholds(backend: Behind) -> Response:
    """For each marked type, the threshold with the best F1 on its marks."""
    return answer(_advice(backend))


@router.post("/thresholds", responses=returns(list[Advice]))
def apply_suggested_thresholds(backend: Behind) -> Response:
    """Sets them in the registry, as one version."""
    with backend.registry() as registry:
        apply_thresholds(registry, _advice(backend))
    return answer(_advice(backend))


def _all(backend: Backend) -> list[Correction]:
    with backend.corrections() as corrections:
        return corrections.all()


def _advice(backend: Backend) -> list[Advice]:
    now = backend.in_use()
    return suggest_thresholds(_all(backend), now.revision, now.checkpoint.name, now.threshold)
