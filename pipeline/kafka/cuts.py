"""Reads several topics side by side, outside any group, in rounds that each end at one moment."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from kafka import OffsetAndMetadata, TopicPartition, errors

from tidings.pipeline.kafka.cluster import TIMEOUT_MS, Cluster, KafkaUnavailable, Topic
from tidings.pipeline.kafka.messages import Received

_POLL_MS = 100
_STALL_SECONDS = 60  # longer than a dead writer's transaction stays open


class Cuts:
    """What one transaction wrote to two topics is, at the end of a round, read from both or from neither.

    That is so to within the transactions that commit while the ends are being asked for.
    """

    def __init__(
        self, cluster: Cluster, topics: Sequence[Topic], group: str, stored: Mapping[str, int]
    ) -> None:
        self._cluster = cluster
        self._names = {p: f"{topic.identity}:{p.partition}" for topic in topics for p in topic.partitions}
        self._stored = stored
        self._positions: dict[TopicPartition, int] = {}
        self._consumer = cluster.consumer(group_id=cluster.name(group), max_poll_records=2_000)
        self._consumer.assign(list(self._names))
        self.lag = 0

    def close(self) -> None:
        with suppress(errors.KafkaError):
            self._consumer.close(autocommit=False, timeout_ms=2_000)

    def round(self) -> Iterator[tuple[list[Received], dict[str, int]]]:
        """Batches, perhaps empty, each with the offsets to store. Nothing at all if there is no news."""
        consumer = self._consumer
        ends = consumer.end_offsets(list(self._names), TIMEOUT_MS)
        if not self._positions:
            self._seek(ends)
        moved_at = time.monotonic()
        while left := self._behind(ends):
            consumer.pause(*(self._names.keys() - left))
            consumer.resume(*left)
            polled, moved = consumer.poll(_POLL_MS), {}
            for partition in left:
                position = consumer.position(partition, TIMEOUT_MS) or 0
                if position > ends[partition]:
                    consumer.seek(partition, position := ends[partition])
                if position > self._positions[partition]:
                    self._positions[partition] = moved[self._names[partition]] = position
                    moved_at = time.monotonic()
            if time.monotonic() - moved_at > _STALL_SECONDS:
                raise KafkaUnavailable(
                    f"Kafka at {self._cluster.address} sent nothing for {_STALL_SECONDS} s"
                )
            records = (one for p, some in polled.items() for one in some if one.offset < ends[p])
            yield [Received(r.topic, r.partition, r.offset, r.value or b"") for r in records], moved

    def report(self) -> None:
        """Commits offsets whose true copy is elsewhere, so that Kafka's tools can show the lag."""
        offsets = {partition: OffsetAndMetadata(offset) for partition, offset in self._positions.items()}
        self._consumer.commit(offsets, timeout_ms=TIMEOUT_MS)

    def _behind(self, ends: Mapping[TopicPartition, int]) -> set[TopicPartition]:
        self.lag = sum(max(end - self._positions[partition], 0) for partition, end in ends.items())
        return {partition for partition, end in ends.items() if self._positions[partition] < end}

    def _seek(self, ends: Mapping[TopicPartition, int]) -> None:
        for partition, first in self._consumer.beginning_offsets(list(self._names), TIMEOUT_MS).items():
            stored = self._stored.get(self._names[partition], first)
            self._positions[partition] = min(max(stored, first), ends[partition])
            self._consumer.seek(partition, self._positions[partition])
