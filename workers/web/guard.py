"""Keeps strangers and other sites' pages out."""

import hashlib
import hmac
import ipaddress
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def session_cookie(token: str) -> tuple[str, str]:
    """Its name and value. A browser sends it to every port of the host, so it is not the token itself."""
    signed = hmac.new(token.encode(), b"tidings session", hashlib.sha256).hexdigest()
    return f"tidings-{signed[:8]}", signed[8:]


class Guard:
    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app = app
        self._token = token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_api = scope["path"].startswith("/api/")

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update({**_HEADERS, "Cache-Control": "no-store" if is_api else "no-cache"})
            await send(message)

        await (self._refusal(Request(scope), is_api) or self._app)(scope, receive, send_with_headers)

    def _refusal(self, request: Request, is_api: bool) -> Response | None:
        host = request.headers.get("host", "")
        # Another site can point its own name at 127.0.0.1, but cannot get the token or the cookie that way.
        if self._token is None and not is_loopback(_host_name(host)):
            return _refuse(403, "without a token, this server answers only to localhost and 127.0.0.1")
        if not is_api:
            return None
        if _is_from_another_site(request, host):
            return _refuse(403, "another site's page may not use this API")
        if self._token is not None and not _knows(request, self._token):
            return _refuse(401, "this server needs its token, as `Authorization: Bearer TOKEN`")
        return None


def _host_name(host: str) -> str:
    try:
        return "" if "@" in host else urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""


def _is_from_another_site(request: Request, host: str) -> bool:
    """Browsers say so in the first header, except over plain HTTP off loopback. Programs send neither."""
    if site := request.headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    origin = request.headers.get("origin")
    return origin is not None and origin.partition("://")[2].lower() != host.lower()


def _knows(request: Request, token: str) -> bool:
    name, value = session_cookie(token)
    scheme, _, given = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return hmac.compare_digest(given.strip().encode(), token.encode())
    return hmac.compare_digest(request.cookies.get(name, "").encode(), value.encode())


def _refuse(status: int, detail: str) -> Response:
    return JSONResponse({"detail": detail}, status, {"WWW-Authenticate": "Bearer"} if status == 401 else None)
