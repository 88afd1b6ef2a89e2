"""Stories and alerts."""

import msgspec
from fastapi import APIRouter, HTTPException, Response

from tidings.pipeline.analysis.records import Alert, Story
from tidings.pipeline.queries import findings
from tidings.pipeline.records import Event
from tidings.workers.web.answers import answer, csv_download, returns
from tidings.workers.web.backend import Behind
from tidings.workers.web.parameters import Paging, Wanted

router = APIRouter(tags=["stories and alerts"])


class StoryWithEvents(msgspec.Struct):
    story: Story
    events: list[Event]


@router.get("/stories", responses=returns(list[Story], or_csv=True))
def list_stories(
    backend: Behind, wanted: Wanted, paging: Paging, order: findings.StoryOrder = "largest"
) -> Response:
    stories = findings.find_stories(backend.settings.state, wanted, paging.limit, paging.skip, order)
    return (
        csv_download("stories", stories, findings.STORY_COLUMNS) if paging.as_csv else answer(list(stories))
    )


@router.get("/stories/{story_id}", responses=returns(StoryWithEvents))
def one_story(backend: Behind, story_id: str) -> Response:
    """A story with its events, oldest first."""
    if found := findings.story_with_events(backend.settings.state, backend.store, story_id):
        return answer(StoryWithEvents(*found))
    raise HTTPException(404, "there is no such story: it may have joined another, or been deleted")


@router.get("/alerts", responses=returns(list[Alert], or_csv=True))
def list_alerts(backend: Behind, wanted: Wanted, paging: Paging) -> Response:
    """The newest first."""
    alerts = findings.find_alerts(backend.settings.state, wanted, paging.limit, paging.skip)
    return csv_download("alerts", alerts, findings.ALERT_COLUMNS) if paging.as_csv else answer(list(alerts))
