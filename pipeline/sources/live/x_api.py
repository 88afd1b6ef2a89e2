"""What the three ways of reading X share: the host, the fields, and what each failure means."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import requests
import tweepy  # type: ignore[import-untyped]

from tidings.pipeline.sources.formats.json_lines import parse_line
from tidings.pipeline.sources.limits import Limits
from tidings.pipeline.sources.live.backoff import Backoff, Cause, Waits, wait_asked
from tidings.pipeline.sources.live.source import LiveSource, SourceError
from tidings.pipeline.sources.shapes.drafts import Record, records_at, string_at

X_API_URL = "https://api.x.com"
FIELDS = {
    "expansions": "author_id,geo.place_id,referenced_tweets.id",
    "tweet_fields": "author_id,created_at,geo,lang,note_tweet,referenced_tweets",
    "user_fields": "username",
    "place_fields": "full_name",
}

_ADVICE = {
    401: "check the bearer token (TIDINGS_X_BEARER_TOKEN)",
    402: "the account has no credit left",
    403: "the token's app may not use this endpoint; check its project and plan",
}
_OVER_THE_CAP = re.compile(r"UsageCapExceeded|usage-capped|CreditsDepleted")


@dataclass(frozen=True)
class XAccess:
    url: str
    bearer_token: str = field(repr=False)
    timeout_seconds: float = 30  # a stream has a keep-alive line every 20 s
    backoff: Backoff = field(default_factory=Backoff)


class Refused(SourceError):
    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class Setback(NamedTuple):
    """A failure that may pass."""

    cause: Cause
    reason: str
    asked: float | None = None


class Session(requests.Session):
    """tweepy's host is fixed, and most of its requests have no time limit."""

    def __init__(self, access: XAccess) -> None:
        super().__init__()
        self._access = access

    def request(self, method: Any, url: Any, *arguments: Any, **options: Any) -> requests.Response:
        options |= {"timeout": self._access.timeout_seconds, "allow_redirects": False}
        response = super().request(method, self._access.url.rstrip("/") + urlsplit(url).path, **options)
        if not response.ok or response.is_redirect:
            response.content  # noqa: B018 - read here, where a failure to read it is handled
            # Before tweepy, which fails on some bodies of errors, and retries a stream's 401 for ever.
            raise requests.HTTPError(response=response)
        return response


class XSource(LiveSource):
    def __init__(self, access: XAccess, limits: Limits, cursor: str | None, max_posts: int | None) -> None:
        super().__init__("x", limits, cursor, max_posts)
        self._access = access
        self._token = access.bearer_token.strip()
        if not re.fullmatch(r"[!-~]+", self._token):
            raise SourceError(
                "x: the bearer token is missing or has stray characters (TIDINGS_X_BEARER_TOKEN)"
            )
        if not re.fullmatch(r"https?://[^\s/]+\S*", access.url):
            raise SourceError(f"x: {access.url!r} is not an http:// or https:// address")
        self._client = tweepy.Client(self._token, return_type=requests.Response)
        self._client.session = Session(access)
        self._wait_for_window: float | None = None

    def _call(
        self, request: Callable[[], requests.Response], usable: Callable[[Record], bool]
    ) -> Record | None:
        """Tries until the reply is usable. None if stopped before that."""
        waits = Waits(self._access.backoff)
        if self._wait_for_window:
            self._pause(self._wait_for_window, "X's rate limit is used up")
            self._wait_for_window = None
        while self._wants_more:
            try:
                response = request()
            except requests.RequestException as error:
                setback = setback_from(error)
            else:
                self._messages += 1
                if response.headers.get("x-rate-limit-remaining") == "0":
                    self._wait_for_window = wait_asked(response.headers.get)
                reply = _body(response)
                if usable(reply):
                    return reply
                setback = Setback(
                    "server", f"X's reply cannot be used ({describe(reply) or _start(response)})"
                )
            self._pause(waits.after(setback.cause, setback.asked), setback.reason)
        return None


def has_results(reply: Record) -> bool:
    """Even if it has none, a good reply says so in `meta`."""
    return "data" in reply or "meta" in reply


def setback_from(error: Exception) -> Setback:
    """Raises a SourceError if trying again cannot help."""
    response = error.response if isinstance(error, requests.HTTPError) else None
    if response is None:
        if isinstance(error, requests.exceptions.InvalidURL):
            raise SourceError(f"x: the address is not valid: {error}") from error
        return Setback("network", f"the connection failed ({_root_cause(error)})")
    status = response.status_code
    reason = f"X answered {status} ({describe(_body(response)) or _start(response) or response.reason})"
    if _OVER_THE_CAP.search(response.text):
        raise Refused(f"x: {reason}; the account's cap on posts, or its credit, is used up", status)
    if status in (420, 429):
        return Setback("rate limit", reason, wait_asked(response.headers.get))
    if status >= 500 or status == 408:
        asked = wait_asked(response.headers.get) if "retry-after" in response.headers else None
        return Setback("server", reason, asked)
    raise Refused(f"x: {reason}" + (f"; {_ADVICE[status]}" if status in _ADVICE else ""), status)


def describe(reply: Record) -> str:
    """The words of X's error objects, which come in several shapes."""
    words: list[str | None] = []
    for error in [*records_at(reply, "errors")[:5], reply]:
        details = error.get("details")
        words += [string_at(error, key) for key in ("title", "value", "detail", "message")]
        words += map(str, details) if isinstance(details, list) else []
    return " ".join(": ".join(dict.fromkeys(filter(None, words))).split())[:500]


def _body(response: requests.Response) -> Record:
    _, content = next(parse_line(response.content.decode("utf-8", "replace")), ("", ""))
    return content if isinstance(content, dict) else {}


def _start(response: requests.Response) -> str:
    return " ".join(response.content[:100].decode("utf-8", "replace").split())


def _root_cause(error: BaseException) -> str:
    while inner := error.__cause__ or error.__context__:
        error = inner
    return str(error) or type(error).__name__
