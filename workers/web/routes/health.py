"""How the pipeline is doing."""

from contextlib import suppress
from datetime import datetime

import msgspec
from fastapi import APIRouter, Response

from tidings.pipeline.errors import ServiceError, StateError
from tidings.pipeline.queries.events import extent
from tidings.workers.status import Finding, survey
from tidings.workers.web.answers import answer, returns
from tidings.workers.web.attached import RunState
from tidings.workers.web.backend import Behind

router = APIRouter(tags=["health"])


class Health(msgspec.Struct):
    model: str | None
    events: int | None  # null if they cannot be read
    newest_post: datetime | None
    last_detection: datetime | None
    run: RunState | None
    findings: list[Finding]


@router.get("/health", responses=returns(Health))
def health(backend: Behind) -> Response:
    """What `tidings status` says, and how fresh the events are."""
    findings = list(survey(backend.settings))
    count = newest_post = last_detection = None
    try:
        count, newest_post, last_detection = extent(backend.store)
    except StateError as error:
        findings.append(Finding("queries", str(error), "Move that file away, or restore it.", "failed"))
    model = None
    with suppress(StateError, ServiceError):  # the findings say why
        model = backend.in_use().checkpoint.name
    run = backend.run.state() if backend.run else None
    return answer(Health(model, count, newest_post, last_detection, run, findings))
