"""Bluesky's posts, from Jetstream."""

import re
import time
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from urllib.parse import parse_qsl, urlencode, urlsplit

from websockets.exceptions import InvalidStatus, InvalidURI, WebSocketException
from websockets.sync.client import ClientConnection, connect

from tidings.pipeline.records import Post
from tidings.pipeline.sources.entries import Entry
from tidings.pipeline.sources.languages import language_codes
from tidings.pipeline.sources.limits import Limits
from tidings.pipeline.sources.live.backoff import Backoff, Cause, Waits, wait_asked
from tidings.pipeline.sources.live.source import Gap, LiveSource, SourceError
from tidings.pipeline.sources.rows import Row
from tidings.pipeline.sources.shapes.bluesky import POST_COLLECTION
from tidings.pipeline.sources.shapes.drafts import string_at

JETSTREAM_URL = "wss://jetstream1.us-east.bsky.network/subscribe"

_MICROSECONDS = 1_000_000
_EVENTS_REMEMBERED = 20_000
_POLL_SECONDS = 0.25
_OPEN_SECONDS = 15
_LARGEST_MESSAGE = 2**26


@dataclass(frozen=True)
class BlueskyOptions:
    url: str
    keywords: Sequence[str] = ()  # any of them, at the start of a word; none means every post
    languages: Sequence[str] = ()
    max_posts: int | None = None
    overlap_seconds: float = 5
    stall_seconds: float = 30
    gap_seconds: float = 10  # the whole network is never silent for this long
    backoff: Backoff = field(default_factory=Backoff)


class Bluesky(LiveSource):
    """Its cursor is Jetstream's: microseconds since 1970."""

    cursor_name = "bluesky"

    def __init__(self, options: BlueskyOptions, limits: Limits, cursor: str | None = None) -> None:
        super().__init__("bluesky", limits, cursor, options.max_posts)
        self._options = options
        self._latest = _as_time_us(cursor)
        if cursor is not None and self._latest is None:
            raise SourceError(f"bluesky: the saved cursor {cursor[:40]!r} is not a past time in microseconds")
        self._seen: OrderedDict[int, None] = OrderedDict()
        self._languages = language_codes(",".join(options.languages))
        if unknown := [tag for tag in options.languages if not language_codes(tag)]:
            raise SourceError(f"bluesky: {unknown[0]!r} is not a language code such as en (--language)")
        words = "|".join(re.escape(word.strip().casefold()) for word in options.keywords if word.strip())
        self._keywords = re.compile(f"(?<![a-z0-9à-ÿ])(?:{words})") if words else None

    def _produce(self) -> None:
        waits = Waits(self._options.backoff)
        while self._wants_more:
            began = time.monotonic()
            cause: Cause = "network"
            asked = None
            try:
                with self._connect() as connection:
                    reason = self._receive(connection)
            except InvalidURI as error:
                raise SourceError(
                    f"bluesky: {self._options.url!r} is not a ws:// or wss:// address"
                ) from error
            except InvalidStatus as error:
                status, headers = error.response.status_code, error.response.headers
                reason = f"Jetstream answered {status}"
                if status < 500 and status not in (408, 429):
                    raise SourceError(f"bluesky: {reason}; check the address {self._options.url}") from error
                cause = "rate limit" if status == 429 else "server"
                asked = wait_asked({name.lower(): value for name, value in headers.raw_items()}.get)
            except (WebSocketException, OSError, EOFError) as error:
                reason = f"the connection failed ({error})"
            if self._wants_more:
                waits.connection_ended(time.monotonic() - began)
                self._pause(waits.after(cause, asked), reason)

    def _connect(self) -> ClientConnection:
        try:
            address = urlsplit(self._options.url)
            address.port  # noqa: B018 - reading it checks it
        except ValueError as error:
            raise InvalidURI(self._options.url, str(error)) from error
        query = [(name, value) for name, value in parse_qsl(address.query) if name != "cursor"]
        query.append(("wantedCollections", POST_COLLECTION))
        if self._latest is not None:
            start = self._latest - int(self._options.overlap_seconds * _MICROSECONDS)
            query.append(("cursor", str(max(start, 1))))
        url = address._replace(path=address.path.rstrip("/") or "/subscribe", query=urlencode(query)).geturl()
        # No pings: a slow caller holds their answers up, and silence shows a stall anyway.
        return connect(
            url, open_timeout=_OPEN_SECONDS, close_timeout=1, ping_interval=None, max_size=_LARGEST_MESSAGE
        )

    def _receive(self, connection: ClientConnection) -> str:
        """Returns why it ended."""
        silence = 0.0
        while self._wants_more and silence < self._options.stall_seconds:
            try:
                message = connection.recv(timeout=_POLL_SECONDS, decode=False)
            except TimeoutError:
                silence += _POLL_SECONDS
                continue
            silence = 0
            for row in self._rows(message):
                self._take(row)
        return f"nothing came for {self._options.stall_seconds:g} s"

    def _take(self, row: Row) -> None:
        if self._is_repeat(row):
            return
        received = _as_time_us(string_at(row.content, "time_us"))
        if received and self._latest and received - self._latest > self._options.gap_seconds * _MICROSECONDS:
            start, end = (datetime.fromtimestamp(at / _MICROSECONDS, UTC) for at in (self._latest, received))
            self._emit(Gap(self.name, start, end, "Jetstream skipped them; it keeps about 36 hours"))
        for item in self._interpreter.items(row):
            if isinstance(item, Entry) and not self._is_wanted(item.post):
                self.report.passed_over["posts that the filters left out"] += 1
            else:
                self._emit(item)
        if received and received > (self._latest or 0):
            self._latest = received
            self._checkpoint(str(received))

    def _is_repeat(self, row: Row) -> bool:
        """From the overlap. Not told by time, since the overlap is there to catch what came late."""
        key = hash(row.raw)
        if key in self._seen:
            return True
        self._seen[key] = None
        if len(self._seen) > _EVENTS_REMEMBERED:
            self._seen.popitem(last=False)
        return False

    def _is_wanted(self, post: Post) -> bool:
        codes = language_codes(post.lang)
        if self._languages and codes and codes.isdisjoint(self._languages):
            return False
        return self._keywords is None or bool(self._keywords.search(post.text.casefold()))


def _as_time_us(value: str | None) -> int | None:
    """Jetstream takes a cursor from the future to mean "now", which would lose posts without a sign."""
    if not value or not value.isdecimal() or len(value) > 18:
        return None
    return int(value) if int(value) < (time.time() + 86_400) * _MICROSECONDS else None
