"""What a worker needs of a sink."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Protocol

from tidings.pipeline.forgetting.deletions import Deletion
from tidings.pipeline.records import Event


class Sink(Protocol):
    """Any method may raise Overtaken or Unavailable. The worker then calls `resume`, and reads again."""

    location: str

    def resume(self, topic_identity: str, partitions: Sequence[int]) -> Mapping[int, int]:
        """Drops what is not stored yet, and gives the stored offset of each partition that has one."""

    def write(
        self,
        events: Mapping[int, Sequence[Event]],
        offsets: Mapping[int, int],
        deletions: Sequence[Deletion] = (),
    ) -> int:
        """Takes each partition's records up to its new offset, and returns how many events it kept.

        A deletion reaches the events of every partition, whether they came before it or come after.
        """

    def flush(self, *, final: bool) -> Mapping[int, int]:
        """Called about once a second. Stores what is due, and gives the offsets that are safe by now."""

    def forgotten_among(self, marks: Iterable[str]) -> set[str]:
        """Those of the marks that a deletion has named."""

    def close(self) -> None: ...
