"""Keeps forgotten posts from `infer`, so that a replay does not put their events back in Kafka."""

import logging
import time
from collections.abc import Sequence

from tidings.pipeline.errors import Unavailable
from tidings.pipeline.forgetting.deletions import Deletion
from tidings.pipeline.forgetting.marks import marks_of
from tidings.pipeline.redis.memory import forgotten_among
from tidings.pipeline.redis.server import RedisServer
from tidings.pipeline.sources.entries import Entry

_SECONDS_WITHOUT_REDIS = 30
_log = logging.getLogger(__name__)


class Screen:
    """It does without Redis when there is none, since the sinks drop those events in any case."""

    def __init__(self, server: RedisServer | None) -> None:
        self._server = server
        self._away_until = 0.0

    def apply(
        self, entries: Sequence[Entry], deletions: Sequence[Deletion]
    ) -> tuple[list[Entry], list[Deletion]]:
        """The posts that are left, and the deletions with one more for each post that has reposts to lose."""
        marked = [(entry, marks_of(entry.post)) for entry in entries]
        forgotten = {deletion.mark for deletion in deletions}
        forgotten |= self._known({mark for _, marks in marked for mark in marks})
        identities = {marks[0] for _, marks in marked if not forgotten.isdisjoint(marks)}
        kept = [entry for entry, marks in marked if forgotten.isdisjoint(marks)]
        return kept, [*deletions, *(Deletion(mark=identity) for identity in sorted(identities - forgotten))]

    def _known(self, marks: set[str]) -> set[str]:
        if self._server and time.monotonic() >= self._away_until:
            try:
                return forgotten_among(self._server, marks)
            except Unavailable as error:
                _log.warning("%s; leaving forgotten posts to the sinks", error)
                self._away_until = time.monotonic() + _SECONDS_WITHOUT_REDIS
        return set()
