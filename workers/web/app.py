"""Puts the routes, the page and the guard together."""

import mimetypes
import sqlite3
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from starlette.responses import JSONResponse
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from tidings.config.settings import SettingsError
from tidings.model import ModelError
from tidings.pipeline.errors import DetectorFailure, InputError, ServiceError, StateError
from tidings.workers.web.answers import SCHEMAS
from tidings.workers.web.backend import Backend
from tidings.workers.web.guard import Guard
from tidings.workers.web.routes import (
    concepts,
    corrections,
    events,
    findings,
    health,
    session,
    stream,
    trials,
    types,
)

_PAGE = Path(__file__).with_name("static")
_MOST_BODY_BYTES = 1 << 20
_STATUSES: dict[type[Exception], int] = {
    InputError: 400,
    ModelError: 400,
    SettingsError: 400,
    RequestValidationError: 400,
    StateError: 503,
    ServiceError: 503,
    DetectorFailure: 503,
    OSError: 503,
    sqlite3.DatabaseError: 503,
}


class _Api(FastAPI):
    def openapi(self) -> dict[str, Any]:
        document = super().openapi()
        components = document.setdefault("components", {})
        components["schemas"] = components.get("schemas", {}) | SCHEMAS
        components["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        return document | {"security": [{}, {"token": []}]}


def create_app(backend: Backend) -> ASGIApp:
    app = _Api(
        title="Tidings",
        version=version("tidings"),
        openapi_url="/api/openapi.json",
        docs_url=None,  # these two pages load their scripts from the internet
        redoc_url=None,
        max_body_size=_MOST_BODY_BYTES,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.backend = backend
    for routes in (events, stream, findings, types, trials, concepts, corrections, health, session):
        app.include_router(routes.router, prefix="/api")
    for kind in _STATUSES:
        app.add_exception_handler(kind, _problem)
    mimetypes.add_type("text/javascript", ".js")  # some systems say text/plain, which a browser refuses
    app.mount("/", StaticFiles(directory=_PAGE, html=True))
    token = backend.settings.serve_token
    return Guard(app, token.get_secret_value() if token else None)


def _problem(_request: Request, error: Exception) -> JSONResponse:
    detail = str(error)
    if isinstance(error, RequestValidationError):
        detail = "; ".join(f"{one['loc'][-1]}: {one['msg']}" for one in error.errors())
    status = next(status for kind, status in _STATUSES.items() if isinstance(error, kind))
    return JSONResponse({"detail": detail.encode(errors="replace").decode()}, status)
