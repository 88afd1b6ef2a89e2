"""Stored events, and their trends."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from tidings.pipeline.queries.events import find_events
from tidings.pipeline.queries.export import EVENT_COLUMNS
from tidings.pipeline.queries.trends import Trends, find_trends
from tidings.pipeline.records import Event
from tidings.workers.web.answers import answer, csv_download, returns
from tidings.workers.web.backend import Behind
from tidings.workers.web.parameters import Paging, Wanted

router = APIRouter(tags=["events"])


@router.get("/events", responses=returns(list[Event], or_csv=True))
def list_events(backend: Behind, wanted: Wanted, paging: Paging) -> Response:
    """The newest posts first, and those without a time last."""
    events = find_events(backend.store, wanted, paging.limit, paging.skip)
    return csv_download("events", events, EVENT_COLUMNS) if paging.as_csv else answer(list(events))


@router.get("/trends", responses=returns(Trends))
def trends(backend: Behind, wanted: Wanted, types: Annotated[int, Query(ge=0, le=1000)] = 24) -> Response:
    """Counts of events over time: of all, and of the commonest types."""
    return answer(find_trends(backend.store, wanted, types))
