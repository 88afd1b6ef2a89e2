"""Puts events on Redis's streams, each id once. Both `run --redis` and `sink redis` write through this."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from tidings.config.settings import Settings
from tidings.pipeline.errors import Overtaken, StateError
from tidings.pipeline.records import Event, to_json
from tidings.pipeline.redis.server import RedisServer

_FORMAT = 1
_SCRIPT = Path(__file__).with_name("deliver.lua")


class Feed:
    def __init__(self, server: RedisServer, settings: Settings) -> None:
        self._server = server
        self._keys = [server.key(name) for name in ("events", "seen", "offsets", "predicates")]
        self._limits = {
            "dedupe_seconds": settings.dedupe_days * 86_400,
            "dedupe_ids": settings.dedupe_ids,
            "stream_length": str(settings.stream_length),
        }
        with server.use() as client:
            self._script = client.register_script(_SCRIPT.read_text("utf-8"))
            found = client.get(server.key("format"))
            if found is None:
                client.set(server.key("format"), _FORMAT, nx=True)
        if found not in (None, b"%d" % _FORMAT):
            raise StateError(
                f"Redis at {server.location} holds format {found.decode(errors='replace')[:20]}, "
                f"and this version writes {_FORMAT}: upgrade Tidings"
            )

    def offsets(self) -> dict[str, str]:
        with self._server.use() as client:
            stored = client.hgetall(self._server.key("offsets"))
        return {field.decode(): offset.decode() for field, offset in stored.items()}

    def deliver(
        self,
        events: Sequence[Event],
        expected: Mapping[str, str] | None = None,
        offsets: Mapping[str, str] | None = None,
    ) -> int:
        """Returns how many were new. Does nothing unless Redis still holds the `expected` offsets."""
        request = {**self._limits, "expected": expected or {}, "offsets": offsets or {}}
        arguments: list[str | bytes] = [to_json(request)]
        for event in events:
            arguments += event.id, event.type, event.predicate.concept, to_json(event)
        with self._server.use():
            added = int(self._script(self._keys, arguments))
        if added < 0:
            raise Overtaken("Redis has lost its last writes, or another worker has moved its offsets")
        return added
