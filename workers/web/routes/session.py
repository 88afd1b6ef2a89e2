"""Lets a browser give the token once."""

from fastapi import APIRouter, Request, Response

from tidings.workers.web.backend import Behind
from tidings.workers.web.guard import session_cookie

router = APIRouter(tags=["session"])


@router.post("/session", status_code=204)
def open_session(backend: Behind, request: Request, response: Response) -> None:
    """Sets a cookie that stands for the token, since a page's event stream cannot send a header."""
    if token := backend.settings.serve_token:
        is_https = "https" in (request.url.scheme, request.headers.get("origin", "").partition(":")[0])
        name, value = session_cookie(token.get_secret_value())
        response.set_cookie(name, value, path="/api", httponly=True, samesite="strict", secure=is_https)
