"""Follows the stream of events, alone or as a member of a group that resumes where it left off."""

import logging
import time
from collections import OrderedDict
from collections.abc import Callable, Generator
from contextlib import closing, suppress
from typing import Any, NamedTuple

import redis

from tidings.pipeline.errors import BadRecord, Unavailable
from tidings.pipeline.forgetting.deletions import Deletion, decode_deletion
from tidings.pipeline.patterns import Pattern
from tidings.pipeline.records import Event, decode_event
from tidings.pipeline.redis.server import RedisServer

_START = b"0-0"
_PAGE = 200
_BLOCK_MILLISECONDS = 500
_RETRY_SECONDS = 0.5
# A Redis that lost its last second is sent those events again, under new entry ids.
_IDS_REMEMBERED = 50_000
_log = logging.getLogger(__name__)

Page = list[tuple[bytes, dict[bytes, bytes] | None]]


class Group(NamedTuple):
    name: str
    member: str


class Subscription:
    def __init__(self, server: RedisServer, *, from_start: bool, group: Group | None) -> None:
        self._server = server
        self._stream = server.key("events")
        self._group = group
        self._recent: OrderedDict[str, None] = OrderedDict()
        self._handled: list[bytes] = []
        self._joined = self._has_pending = False
        self._may_be_behind = True
        with server.use() as client:
            newest = [] if from_start else client.xrevrange(self._stream, count=1)
            self._cursor: bytes = newest[0][0] if newest else _START
            if group:
                self._join(client, group)

    def events(
        self,
        pattern: Pattern,
        *,
        until_idle: float | None = None,
        limit: int | None = None,
        on_deletion: Callable[[Deletion], object] | None = None,
    ) -> Generator[Event, None, None]:
        """`on_deletion` is called for each deletion at its place among the events, whatever the pattern."""
        delivered, heard_at = 0, time.monotonic()
        with closing(self):
            while delivered != limit:
                page = self._patiently_read()
                for entry_id, fields in page:
                    record = self._decode(entry_id, fields)
                    if isinstance(record, Deletion):
                        if on_deletion:
                            on_deletion(record)
                    elif record and pattern.matches(record.type) and self._is_new(record):
                        yield record
                        delivered += 1
                    self._handled.append(entry_id)
                    if delivered == limit:
                        return
                if page:
                    heard_at = time.monotonic()
                elif until_idle is not None and time.monotonic() - heard_at >= until_idle:
                    return

    def close(self) -> None:
        with closing(self._server), suppress(Unavailable), self._server.use() as client:
            self._acknowledge(client)

    def _patiently_read(self) -> Page:
        warned = False
        while True:
            try:
                with self._server.use() as client:
                    return self._read(client)
            except Unavailable as error:
                if not warned:
                    _log.warning("%s; trying again", error)
                warned, self._joined, self._may_be_behind = True, False, True
                time.sleep(_RETRY_SECONDS)

    def _read(self, client: Any) -> Page:
        if self._group and not self._joined:
            self._join(client, self._group)
        self._acknowledge(client)
        if self._has_pending and self._group:
            if pending := _entries(client.xreadgroup(*self._group, {self._stream: _START}, _PAGE)):
                return pending
            self._has_pending = False
        if self._may_be_behind:
            self._warn_of_a_gap(client)
        if self._group:
            reply = client.xreadgroup(*self._group, {self._stream: ">"}, _PAGE, _BLOCK_MILLISECONDS)
        else:
            reply = client.xread({self._stream: self._cursor}, _PAGE, _BLOCK_MILLISECONDS)
        page = _entries(reply)
        self._may_be_behind = bool(page)
        self._cursor = page[-1][0] if page else self._cursor
        return page

    def _join(self, client: Any, group: Group) -> None:
        try:
            client.xgroup_create(self._stream, group.name, self._cursor, mkstream=True)
        except redis.ResponseError as error:
            if "BUSYGROUP" not in str(error):
                raise
        self._joined = self._has_pending = True

    def _acknowledge(self, client: Any) -> None:
        if self._group and self._handled:
            client.xack(self._stream, self._group.name, *self._handled)
        self._handled.clear()

    def _warn_of_a_gap(self, client: Any) -> None:
        if self._group:
            reached = {
                group["name"]: group["last-delivered-id"] for group in client.xinfo_groups(self._stream)
            }
            self._cursor = reached.get(self._group.name.encode(), self._cursor)
        if self._cursor != _START and not client.xrange(self._stream, max=self._cursor, count=1):
            _log.warning("This subscriber is behind the oldest event in Redis, and may have missed some")

    def _decode(self, entry_id: bytes, fields: dict[bytes, bytes] | None) -> Event | Deletion | None:
        if not fields:
            _log.warning("Entry %s left the stream before it was delivered", entry_id.decode())
        else:
            try:
                if b"event" in fields:
                    return decode_event(fields[b"event"])
                return decode_deletion(fields.get(b"deletion", b""))  # other kinds may share the stream
            except BadRecord as error:
                _log.warning("Skipped entry %s: %s", entry_id.decode(), error)
        return None

    def _is_new(self, event: Event) -> bool:
        if event.id in self._recent:
            return False
        self._recent[event.id] = None
        if len(self._recent) > _IDS_REMEMBERED:
            self._recent.popitem(last=False)
        return True


def _entries(reply: Any) -> Page:
    return list(reply[0][1]) if reply else []
