"""What a worker needs of a sink."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from tidings.pipeline.records import Event


class Sink(Protocol):
    """Any method may raise Overtaken or Unavailable. The worker then calls `resume`, and reads again."""

    location: str

    def resume(self, topic_identity: str, partitions: Sequence[int]) -> Mapping[int, int]:
        """Drops what is not stored yet, and gives the stored offset of each partition that has one."""

    def write(self, events: Mapping[int, Sequence[Event]], offsets: Mapping[int, int]) -> int:
        """Takes each partition's events up to its new offset, and returns how many were not repeats."""

    def flush(self, *, final: bool) -> Mapping[int, int]:
        """Called about once a second. Stores what is due, and gives the offsets that are safe by now."""

    def close(self) -> None: ...
