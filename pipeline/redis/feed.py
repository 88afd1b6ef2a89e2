"""Puts events on Redis's streams, each id once, and takes forgotten ones off.

Both `run --redis` and `sink redis` write through this.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from tidings.config.settings import Settings
from tidings.pipeline.corrections.redis_shelf import RedisShelf
from tidings.pipeline.corrections.store import Corrections
from tidings.pipeline.errors import Overtaken, StateError
from tidings.pipeline.forgetting.deletions import Deletion
from tidings.pipeline.forgetting.marks import marks_of
from tidings.pipeline.records import Event, to_json
from tidings.pipeline.redis.memory import FORGOTTEN_SETS
from tidings.pipeline.redis.server import RedisServer

_FORMAT = 1
_KEYS = ("events", "seen", "offsets", "predicates", "holders", "trimmed", *FORGOTTEN_SETS)
_SCRIPT = Path(__file__).with_name("deliver.lua")


class Feed:
    def __init__(self, server: RedisServer, settings: Settings) -> None:
        self.removed = 0  # by deletions
        self._server = server
        self._keep_days = settings.keep_days
        self._keys = [server.key(name) for name in _KEYS]
        self._has_more_to_trim = False
        self._constants = {
            "dedupe_seconds": settings.dedupe_days * 86_400,
            "dedupe_ids": settings.dedupe_ids,
            "stream_length": settings.stream_length,
            "keep_seconds": settings.keep_days and settings.keep_days * 86_400,
            "deletion_ids": settings.deletion_ids,
            "channel": server.key("deletions"),
            "blank": _open_ended(Deletion(mark="MARK")),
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
        *,
        deletions: Sequence[Deletion] = (),
    ) -> int:
        """Returns how many were new. Does nothing unless Redis still holds the `expected` offsets."""
        request = {
            **self._constants,
            "expected": expected or {},
            "offsets": offsets or {},
            "deletions": [
                {"mark": d.mark, "requested": d.requested, "record": _open_ended(d)} for d in deletions
            ],
        }
        arguments: list[str | bytes] = [to_json(request)]
        for event in events:
            arguments += (
                event.id,
                event.type,
                event.predicate.concept,
                " ".join(marks_of(event)),
                to_json(event),
            )
        with self._server.use():
            reply = self._script(self._keys, arguments)
        if reply is None:
            raise Overtaken("Redis has lost its last writes, or another worker has moved its offsets")
        added, removed, self._has_more_to_trim = reply
        self.removed += removed
        return int(added)

    def expire(self) -> None:
        """Every delivery trims a little. This trims all that is due."""
        self.deliver([])
        while self._has_more_to_trim:
            self.deliver([])

    def erase_corrections(self) -> int:
        """Those of forgotten posts, and those that are too old."""
        return Corrections(RedisShelf(self._server)).erase(self._keep_days)


def _open_ended(deletion: Deletion) -> str:
    """Its JSON ends in an empty list of events, which the script fills."""
    return to_json(replace(deletion, events=())).decode()
