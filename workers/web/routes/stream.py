"""Server-sent events."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Header, Query
from starlette.concurrency import run_in_threadpool
from starlette.responses import StreamingResponse

from tidings.pipeline.analysis.records import Alert
from tidings.pipeline.analysis.shelves import ALERTS, STORIES
from tidings.pipeline.errors import ServiceError, StateError
from tidings.pipeline.queries.filters import Filter
from tidings.pipeline.queries.findings import find_alerts
from tidings.pipeline.records import digest, to_json
from tidings.workers.web.answers import Problem
from tidings.workers.web.attached import RunState
from tidings.workers.web.backend import LOOK_SECONDS, Backend, Behind
from tidings.workers.web.parameters import Wanted

router = APIRouter(tags=["events"])

_KEEP_ALIVE_SECONDS = 15
_NEWEST_ALERTS = 100
_HEADERS = {"X-Accel-Buffering": "no"}  # or nginx would hold the messages back
_RESPONSES: dict[int | str, dict[str, Any]] = {200: {"content": {"text/event-stream": {}}}}


class State(msgspec.Struct, frozen=True):
    """Each of the first three changes when its records do."""

    events: str
    stories: str
    alerts: str
    run: RunState | None


@router.get("/stream", response_class=StreamingResponse, responses=_RESPONSES)
def stream(
    backend: Behind,
    wanted: Wanted,
    records: Annotated[bool, Query(description="With false, only `state` messages are sent.")] = True,
    last_event_id: Annotated[str | None, Header(description="Resumes after this `event` message.")] = None,
) -> StreamingResponse:
    """Sends each new `event` and `alert` that passes the filter, and `state` whenever something changes.

    While the store cannot be read, it sends one `problem`, and goes on trying.
    """
    follower = _Follower(backend, wanted, records, last_event_id)
    first = follower.news()  # here, so that a wrong id is an error with a status
    return StreamingResponse(_follow(backend, follower, first), 200, _HEADERS, "text/event-stream")


async def _follow(backend: Backend, follower: "_Follower", first: bytes) -> AsyncIterator[bytes]:
    yield b"retry: 1000\n\n" + first
    sent_at, problem = time.monotonic(), b""
    while not backend.closing.is_set():
        await asyncio.sleep(0 if follower.is_behind else LOOK_SECONDS)
        try:
            news, problem = await run_in_threadpool(follower.news), b""
        except (StateError, ServiceError) as error:
            follower.start_again()
            earlier, problem = problem, _message("problem", Problem(str(error)))
            news = b"" if earlier == problem else problem
        if news or time.monotonic() - sent_at >= _KEEP_ALIVE_SECONDS:
            yield news or b": still here\n\n"
            sent_at = time.monotonic()


class _Follower:
    def __init__(self, backend: Backend, wanted: Filter, records: bool, cursor: str | None) -> None:
        self.is_behind = False
        self._backend = backend
        self._wanted = wanted
        self._cursor = (cursor or backend.arrivals.now()) if records else None
        self._alert_ids = {alert.id for alert in self._alerts()} if records else set()
        self._state: State | None = None

    def start_again(self) -> None:
        self._state, self.is_behind = None, False

    def news(self) -> bytes:
        backend, before = self._backend, self._state
        stories, alerts = (_stamp(shelves.files(backend.settings.state)) for shelves in (STORIES, ALERTS))
        state = State(
            str(backend.events_version()), stories, alerts, backend.run.state() if backend.run else None
        )
        messages, cursor, alert_ids = [], self._cursor, self._alert_ids
        if cursor is not None and (self.is_behind or not before or state.events != before.events):
            entries = backend.arrivals.after(cursor)
            messages += [_message("event", e, at) for at, e in entries if e and self._wanted.matches(e)]
            self.is_behind, cursor = bool(entries), entries[-1][0] if entries else cursor
        if cursor is not None and (not before or state.alerts != before.alerts):
            newest = self._alerts()
            messages += [_message("alert", one) for one in reversed(newest) if one.id not in alert_ids]
            alert_ids = alert_ids | {one.id for one in newest}
        if state != before:
            messages.append(_message("state", state, cursor))
        self._state, self._cursor, self._alert_ids = state, cursor, alert_ids
        return b"".join(messages)

    def _alerts(self) -> list[Alert]:
        return list(find_alerts(self._backend.settings.state, self._wanted, _NEWEST_ALERTS))


def _stamp(files: list[Path]) -> str:
    stamps = []
    for path in files:
        with suppress(FileNotFoundError):
            stamps.append(f"{path.name} {path.stat().st_mtime_ns}")
    return digest(*stamps)[:12]


def _message(name: str, record: object, cursor: str | None = None) -> bytes:
    head = f"event: {name}\n" + (f"id: {cursor}\n" if cursor else "")
    return head.encode() + b"data: " + to_json(record) + b"\n\n"
