"""X's filtered stream."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

import requests
import tweepy  # type: ignore[import-untyped]
import urllib3

from tidings.pipeline.sources.entries import Entry
from tidings.pipeline.sources.limits import Limits
from tidings.pipeline.sources.live.backoff import Waits
from tidings.pipeline.sources.live.source import Gap, SourceError
from tidings.pipeline.sources.live.x_api import (
    Refused,
    Session,
    Setback,
    XAccess,
    XSource,
    describe,
    has_results,
    setback_from,
)
from tidings.pipeline.sources.live.x_connection import Connection
from tidings.pipeline.sources.live.x_rules import TAG, check_accepted, rule_changes

_NO_RULES = 409
_MAX_BYTES_OF_A_CHAR = 4


@dataclass(frozen=True)
class StreamOptions:
    rules: Sequence[str]
    remove_other_rules: bool = False
    max_posts: int | None = None


class XStream(XSource):
    """X replays nothing, so the cursor only says when it was last heard, which dates the next gap."""

    cursor_name = "x-stream"

    def __init__(
        self, access: XAccess, options: StreamOptions, limits: Limits, cursor: str | None = None
    ) -> None:
        super().__init__(access, limits, cursor, options.max_posts)
        self._options = options
        self._rules = [rule.strip() for rule in options.rules if rule.strip()]
        if not self._rules:
            raise SourceError('x: the stream needs a rule, such as --rule "covid lang:en"')
        try:
            self._heard_at = datetime.fromisoformat(cursor).astimezone(UTC) if cursor else None
        except ValueError as error:
            raise SourceError(f"x: the saved cursor {cursor!r:.40} is not one of the stream's") from error
        self._outage: str | None = "Tidings was not connected"
        self._connection: Connection | None = None

    def stop(self) -> None:
        super().stop()
        if self._connection:
            self._connection.interrupt()

    def _produce(self) -> None:
        waits = Waits(self._access.backoff)
        self._sync_rules()
        rules_are_fresh = True
        while self._wants_more:
            began = time.monotonic()
            try:
                setback = self._listen()
            except Refused as refusal:
                if refusal.status != _NO_RULES or rules_are_fresh:
                    raise
                self._sync_rules()
                rules_are_fresh = True
                continue
            rules_are_fresh = False
            if self._wants_more:
                self._outage = self._outage or setback.reason
                waits.connection_ended(time.monotonic() - began)
                self._pause(waits.after(setback.cause, setback.asked), setback.reason)

    def _listen(self) -> Setback:
        longest = self._limits.max_record_chars * _MAX_BYTES_OF_A_CHAR + 1
        self._connection = Connection(self._access, longest, self._on_open, self._on_line)
        failure = self._connection.listen()
        if failure is None:
            return Setback("network", "X closed the stream")
        if isinstance(failure, urllib3.exceptions.ReadTimeoutError):
            return Setback("network", f"nothing came for {self._access.timeout_seconds:g} s")
        if isinstance(failure, requests.RequestException | urllib3.exceptions.HTTPError | OSError):
            return setback_from(failure)
        raise failure

    def _on_open(self) -> None:
        if self._heard_at and self._outage:
            self._emit(Gap(self.name, self._heard_at, datetime.now(UTC), self._outage))
        self._outage = None
        self._heard(datetime.now(UTC))
        if self._stopping.is_set():
            self.stop()  # the first call came before there was anything to interrupt

    def _on_line(self, line: bytes) -> None:
        if not line:
            self._heard(datetime.now(UTC))
        for row in self._rows(line) if line else ():
            error = isinstance(row.content, dict) and "data" not in row.content and describe(row.content)
            self._outage = f"X sent an error ({error})" if error else None
            if self._outage:
                self._notify(self._outage)
                continue
            for item in self._interpreter.items(row):
                self._emit(item)
                if isinstance(item, Entry):  # its own time, since a slow caller reads it later
                    now = datetime.now(UTC)
                    self._heard(min(item.post.created_at or now, now))
        if self._is_capped and self._connection:
            self._connection.disconnect()

    def _heard(self, at: datetime) -> None:
        self._heard_at = max(self._heard_at or at, at)
        self._checkpoint(self._heard_at.isoformat())

    def _sync_rules(self) -> None:
        client = tweepy.StreamingClient(self._token, return_type=requests.Response)
        with Session(self._access) as client.session:
            on_server = self._call(client.get_rules, has_results)
            if on_server is None:
                return
            changes = rule_changes(on_server, self._rules, self._options.remove_other_rules)
            added = [tweepy.StreamRule(value, TAG) for value in changes.add]
            # Added first, so that a mistake in a new rule leaves the old ones in place.
            if added and (reply := self._call(lambda: client.add_rules(added), usable=bool)):
                check_accepted(reply)
                self._notify(f"added rules: {'; '.join(changes.add)}")
            ids = list(changes.delete)
            if ids and (reply := self._call(lambda: client.delete_rules(ids), usable=bool)):
                check_accepted(reply)
                self._notify(f"removed rules: {'; '.join(changes.delete.values())}")
        if changes.foreign:
            self._notify(
                "this app has other rules, whose posts are also read and paid for: "
                f"{'; '.join(changes.foreign)} (--remove-other-rules)"
            )
