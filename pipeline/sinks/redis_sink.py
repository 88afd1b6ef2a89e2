"""The Redis sink. Its offsets live in Redis, so whatever Redis loses, it loses with the offsets for it."""

import time
from collections.abc import Iterable, Mapping, Sequence

from tidings.config.settings import Settings
from tidings.pipeline.forgetting.deletions import Deletion
from tidings.pipeline.records import Event
from tidings.pipeline.redis.feed import Feed
from tidings.pipeline.redis.memory import forgotten_among
from tidings.pipeline.redis.server import RedisServer

_SECONDS_BETWEEN_SWEEPS = 60


class RedisSink:
    def __init__(self, server: RedisServer, settings: Settings) -> None:
        self.location = f"{server.key('events')} at {server.location}"
        self._server = server
        self._feed = Feed(server, settings)
        self._topic = ""
        self._sweep_at = 0.0
        self._stored: dict[int, int | None] = {}

    def resume(self, topic_identity: str, partitions: Sequence[int]) -> Mapping[int, int]:
        self._topic = topic_identity
        stored = self._feed.offsets()
        found = {number: stored.get(self._field(number)) for number in partitions}
        self._stored = {number: int(offset) if offset else None for number, offset in found.items()}
        return self._offsets()

    def write(
        self,
        events: Mapping[int, Sequence[Event]],
        offsets: Mapping[int, int],
        deletions: Sequence[Deletion] = (),
    ) -> int:
        in_order = [event for partition in events.values() for event in partition]
        added = self._feed.deliver(
            in_order, self._as_fields(self._stored), self._as_fields(offsets), deletions=deletions
        )
        self._stored |= offsets
        if any(deletion.requested for deletion in deletions):
            self._sweep_at = 0
        return added

    def flush(self, *, final: bool) -> Mapping[int, int]:
        self.write({}, {})  # notices a loss even while the topic is quiet
        if final or time.monotonic() >= self._sweep_at:
            self._feed.erase_corrections()
            self._sweep_at = time.monotonic() + _SECONDS_BETWEEN_SWEEPS
        return self._offsets()

    def forgotten_among(self, marks: Iterable[str]) -> set[str]:
        return forgotten_among(self._server, marks)

    def close(self) -> None:
        self._server.close()

    def _offsets(self) -> dict[int, int]:
        return {number: offset for number, offset in self._stored.items() if offset is not None}

    def _as_fields(self, offsets: Mapping[int, int | None]) -> dict[str, str]:
        return {self._field(n): "" if offset is None else str(offset) for n, offset in offsets.items()}

    def _field(self, partition: int) -> str:
        return f"{self._topic}:{partition}"
