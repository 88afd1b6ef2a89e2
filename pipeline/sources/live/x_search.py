"""X's recent search, polled."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any

import msgspec
from msgspec.structs import replace

from tidings.pipeline.sources.interpreter import as_raw
from tidings.pipeline.sources.limits import Limits
from tidings.pipeline.sources.live.source import Gap, SourceError
from tidings.pipeline.sources.live.x_api import FIELDS, Refused, XAccess, XSource, describe, has_results
from tidings.pipeline.sources.rows import Row
from tidings.pipeline.sources.shapes.drafts import Record, string_at
from tidings.pipeline.sources.shapes.x import posts_of_page

_REACH = timedelta(days=7) - timedelta(minutes=10)  # a margin, since the limit moves while pages are read
_INDEXING_DELAY = timedelta(minutes=1)
_SMALLEST_PAGE, _LARGEST_PAGE = 10, 100


@dataclass(frozen=True)
class SearchOptions:
    query: str
    poll_seconds: float | None = 60  # None ends the source once it has caught up
    lookback_minutes: float = 60  # how far back a first search starts
    max_posts: int | None = None


class _Position(msgspec.Struct, frozen=True, omit_defaults=True):
    """Pages run from new to old, so `since_id` can move only once the last of them is read."""

    query: str
    complete_until: datetime
    since_id: str | None = None
    until_id: str | None = None  # the oldest post of an unfinished round; unlike a page token, it keeps
    newest_id: str | None = None
    round_began: datetime | None = None


class XSearch(XSource):
    cursor_name = "x-search"

    def __init__(
        self, access: XAccess, options: SearchOptions, limits: Limits, cursor: str | None = None
    ) -> None:
        super().__init__(access, limits, cursor, options.max_posts)
        self._options = options
        if not options.query.strip():
            raise SourceError('x: the search needs a query, such as --search "covid lang:en"')
        try:
            self._saved = msgspec.json.decode(cursor, type=_Position) if cursor else None
        except msgspec.DecodeError as error:
            raise SourceError(f"x: the saved cursor {cursor!r:.40} is not one of a search") from error
        lookback = min(timedelta(minutes=options.lookback_minutes), _REACH)
        self._position = _Position(options.query, datetime.now(UTC) - lookback)

    def _produce(self) -> None:
        if self._saved and self._saved.query == self._options.query:
            self._position = self._saved
        elif self._saved:
            self._notify(f"the query was {self._saved.query!r} before, so the search starts afresh")
        with self._client.session:
            while self._wants_more:
                was_resumed = self._position.until_id is not None
                self._read_round()
                if was_resumed:
                    continue  # that round ended at an earlier run's newest post
                if self._options.poll_seconds is None or not self._wants_more:
                    return
                self._pause(self._options.poll_seconds)

    def _read_round(self) -> None:
        self._move(round_began=self._position.round_began or datetime.now(UTC))
        until_id, token = self._position.until_id, None
        may_be_expired = True
        while self._wants_more:
            try:
                page = self._call(partial(self._request, until_id, token), has_results)
            except Refused as refusal:
                is_about_start = "since_id" in str(refusal) or "start_time" in str(refusal)
                if refusal.status != 400 or not may_be_expired or not (is_about_start or token or until_id):
                    raise
                self._recover(is_about_start, is_about_end="until_id" in str(refusal))
                until_id, token, may_be_expired = self._position.until_id, None, False
                continue
            if page is None or not self._take(page):
                return
            may_be_expired = True
            if not (token := string_at(page, "meta", "next_token")):
                self._move(
                    complete_until=(self._position.round_began or datetime.now(UTC)) - _INDEXING_DELAY,
                    since_id=self._position.newest_id or self._position.since_id,
                    until_id=None,
                    newest_id=None,
                    round_began=None,
                )
                return

    def _request(self, until_id: str | None, token: str | None) -> Any:
        size = min(max(self._posts_left or _LARGEST_PAGE, _SMALLEST_PAGE), _LARGEST_PAGE)
        since_id = self._position.since_id
        return self._client.search_recent_tweets(
            self._options.query,
            since_id=since_id,
            start_time=None if since_id else self._position.complete_until,
            until_id=until_id,
            next_token=token,
            max_results=size,
            **FIELDS,
        )

    def _take(self, page: Record) -> bool:
        """False if the cap cuts the page short. The rest of it is then left for the next run."""
        if "data" not in page and (error := describe(page)):
            self._notify(f"X sent an error with an empty page ({error})")
        for post in posts_of_page(page):
            if self._is_capped:
                return False
            for item in self._interpreter.items(Row(self.name, self._messages, as_raw(post), post)):
                self._emit(item)
            if (post_id := string_at(post, "id") or "").isdecimal():
                newest = max(self._position.newest_id or post_id, post_id, key=lambda it: (len(it), it))
                self._move(until_id=post_id, newest_id=newest)
        return True

    def _recover(self, is_about_start: bool, is_about_end: bool) -> None:
        """X refuses an id or a time from over seven days ago. Else the page token is taken to be stale."""
        if not is_about_start and not is_about_end:
            return
        reach, start = datetime.now(UTC) - _REACH, self._position.complete_until
        if start < reach:
            self._emit(Gap(self.name, start, reach, "X's search reaches back only seven days"))
        self._move(since_id=None, complete_until=max(start, reach))
        if is_about_end:
            self._move(until_id=None, newest_id=None, round_began=datetime.now(UTC))

    def _move(self, **changes: object) -> None:
        self._position = replace(self._position, **changes)
        self._checkpoint(msgspec.json.encode(self._position).decode())
