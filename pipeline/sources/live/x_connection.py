"""One connection to X's filtered stream. tweepy's own retries hide failures, so it is allowed none."""

import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import requests
import tweepy  # type: ignore[import-untyped]
import urllib3

from tidings.pipeline.sources.live.x_api import FIELDS, Session, XAccess

_READ_BYTES = 64 * 1024


class Connection(tweepy.StreamingClient):  # type: ignore[misc]
    def __init__(
        self,
        access: XAccess,
        max_line_bytes: int,
        on_open: Callable[[], None],
        on_line: Callable[[bytes], None],
    ) -> None:
        super().__init__(access.bearer_token.strip())
        self.session = Session(access)
        self.session.hooks["response"].append(self._watch)
        self._max_line_bytes = max_line_bytes
        self._on_open = on_open
        self._on_line = on_line
        self._response: requests.Response | None = None
        self._failure: BaseException | None = None

    def listen(self) -> BaseException | None:
        """Blocks until the connection ends, and returns the error that ended it, if one did."""
        self.filter(**FIELDS)
        return self._failure

    def interrupt(self) -> None:
        """Ends the reading from any thread, after the lines that have come."""
        if self._response is not None:
            with suppress(OSError, ValueError, RuntimeError):  # it has ended by itself
                self._response.raw.shutdown()

    def on_connect(self) -> None:
        self._on_open()

    def on_data(self, raw_data: bytes) -> None:
        self._on_line(raw_data)

    def on_keep_alive(self) -> None:
        self._on_line(b"")

    def on_connection_error(self) -> None:
        self._failure = sys.exception()  # tweepy calls this while it handles the error
        self.disconnect()

    def on_request_error(self, status_code: int) -> None:
        self._failure = requests.ConnectionError(f"X answered {status_code}, and no stream")
        self.disconnect()

    def on_exception(self, exception: Exception) -> None:
        self._failure = exception

    def on_closed(self, response: requests.Response) -> None:
        self.disconnect()

    def _watch(self, response: requests.Response, **_: Any) -> None:
        self._response = response
        # The usual one holds a line of any length, waits for a full buffer, and drops a cut line.
        response.iter_lines = lambda **_: self._lines(response)  # type: ignore[method-assign]

    def _lines(self, response: requests.Response) -> Iterator[bytes]:
        unfinished = b""
        try:
            while piece := response.raw.read1(_READ_BYTES, decode_content=True):
                *lines, unfinished = (unfinished + piece).split(b"\n")
                unfinished = unfinished[: self._max_line_bytes]
                yield from (line.strip() for line in lines)
        except (urllib3.exceptions.HTTPError, OSError) as error:
            self._failure = error
        if unfinished.strip():
            yield unfinished.strip()
        self.disconnect()
