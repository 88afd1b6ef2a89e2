"""One worker's place in a consumer group: batches of records, from offsets that its stage chooses."""

import logging
import struct
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from typing import NamedTuple, TypeVar

from kafka import ConsumerRebalanceListener, OffsetAndMetadata, TopicPartition, errors
from kafka.admin import MemberToRemove
from kafka.structs import MemberState

from tidings.config.settings import Settings
from tidings.pipeline.kafka.cluster import TIMEOUT_MS, Cluster, Topic
from tidings.pipeline.kafka.joins import go_on_joining, keep_finished_joins
from tidings.pipeline.kafka.messages import Received
from tidings.pipeline.kafka.publisher import Consumed
from tidings.pipeline.kafka.reading import offset_ranges

Result = TypeVar("Result")
Offsets = Mapping[int, int]

_POLL_SECONDS = 0.1
_JOIN_SECONDS = 1.0
_KEEP_ALIVE_SECONDS = 1.0
_log = logging.getLogger(__name__)


class Batch(NamedTuple):
    records: list[Received]
    offsets: dict[int, int]  # where to resume, in each partition that has moved


class _Rebalances(ConsumerRebalanceListener):  # type: ignore[misc]
    """Called on the client's network thread, which must not block, so it only takes note."""

    happened = True

    def on_partitions_revoked(self, revoked: object) -> None:
        self.happened = True

    on_partitions_assigned = on_partitions_lost = on_partitions_revoked


class Member:
    """After any rebalance it gives no records until `resume` has said where each partition goes on."""

    def __init__(self, cluster: Cluster, topic: Topic, group: str, settings: Settings) -> None:
        session_ms = round(settings.session_seconds * 1000)
        self.topic = topic
        self._cluster = cluster
        self._consumer = cluster.consumer(
            group_id=cluster.name(group),
            group_instance_id=settings.worker_id,
            session_timeout_ms=session_ms,
            heartbeat_interval_ms=1_000,
            max_poll_interval_ms=2 * session_ms,  # short, since polling goes on during slow work
        )
        keep_finished_joins(self._consumer)
        self._rebalances = _Rebalances()
        self._consumer.subscribe([topic.name], listener=self._rebalances)
        # A member that learns the topic's partitions only after joining makes the whole group join again.
        with suppress(errors.KafkaTimeoutError):
            self._consumer.bootstrap(TIMEOUT_MS, refresh=True)
        self._group = self._consumer.group_metadata()
        self._waiting: deque[Received] = deque()
        self._given: dict[int, int] = {}
        self._before_batch: dict[int, int] = {}
        self._polled_at = time.monotonic()
        self._worker = ThreadPoolExecutor(1, "work")

    def close(self) -> None:
        self._worker.shutdown()
        with suppress(errors.KafkaError):
            self._consumer.close(autocommit=False, timeout_ms=2_000)

    @property
    def positioned(self) -> bool:
        return not self._rebalances.happened and self._is_stable()

    def rewind(self) -> None:
        """Forget what has been read, as after a rebalance."""
        self._rebalances.happened = True
        self._given |= self._before_batch

    def resume(self, stored: Callable[[Sequence[int]], Offsets]) -> None:
        """Tries to join, and to seek to the `stored` offsets. `positioned` says whether it worked."""
        self.keep_alive()
        group = self._consumer.group_metadata()
        if group.state != MemberState.STABLE:
            return
        # Kept from now: the live one turns to "no generation" on eviction, which a broker does not check.
        self._group, self._rebalances.happened = group, False
        partitions = sorted(self._consumer.assignment())
        try:
            offsets = stored([partition.partition for partition in partitions])
            if self.positioned:
                self._seek(partitions, offsets)
        except BaseException:
            self.rewind()
            raise

    def committed(self, partitions: Sequence[int]) -> Offsets:
        """The group's offsets in Kafka. Waits for any open transaction that holds one."""
        offsets = {}
        try:
            for partition in map(self._partition, partitions):
                # The first answer can be one that the client kept from a request before the rebalance.
                self._consumer.committed(partition, timeout_ms=TIMEOUT_MS)
                if (offset := self._consumer.committed(partition, timeout_ms=TIMEOUT_MS)) is not None:
                    offsets[partition.partition] = offset
        except errors.KafkaTimeoutError:
            self.rewind()
        return offsets

    def next_batch(self, cost: Callable[[Received], int], budget: int, wait_seconds: float) -> Batch:
        """Records up to the budget, waiting at most `wait_seconds` after the first for more."""
        if not self._waiting:
            self._poll(_POLL_SECONDS)
        elif time.monotonic() - self._polled_at >= _KEEP_ALIVE_SECONDS:
            self.keep_alive()
        records, deadline = [], time.monotonic() + wait_seconds
        while self._waiting and budget > 0 and self.positioned:
            records.append(self._waiting.popleft())
            budget -= cost(records[-1])
            if not self._waiting and budget > 0:
                # What has arrived already is taken even after the deadline, so a backlog fills the batch.
                self._poll(max(deadline - time.monotonic(), 0))
        if not self.positioned:
            return Batch([], {})
        positions = self._positions()
        moved = {number: offset for number, offset in positions.items() if offset != self._given[number]}
        self._before_batch = {number: self._given[number] for number in moved}
        self._given |= moved
        return Batch(records, moved)

    def has_more(self) -> bool:
        """Whether `next_batch` has a record to give at once."""
        self.read_ahead(1)
        return bool(self._waiting)

    def read_ahead(self, records: int) -> None:
        """Takes in that many records if they have arrived, so that `next_batch` need not stop to poll."""
        had = -1
        while had < len(self._waiting) < records and self.positioned:
            had = len(self._waiting)
            self._poll(0)
        if time.monotonic() - self._polled_at >= _KEEP_ALIVE_SECONDS / 2:
            self.keep_alive()

    def while_polling(
        self,
        work: Callable[[], Result],
        beat: Callable[[], None],
        meanwhile: Callable[[], None] | None = None,
    ) -> Result:
        """Does slow work in a thread, and stays in the group meanwhile. Check `positioned` afterwards."""
        outcome = self._worker.submit(work)
        if meanwhile:
            meanwhile()
        while not wait([outcome], _KEEP_ALIVE_SECONDS).done:
            self.keep_alive()
            beat()
        return outcome.result()

    def keep_alive(self) -> None:
        """Takes part in the group without taking records."""
        self._consumer.pause(*self._consumer.assignment())
        self._poll(0.01)
        self._consumer.resume(*self._consumer.assignment())

    def consumed(self, offsets: Offsets) -> Consumed:
        return Consumed({self._partition(number): offset for number, offset in offsets.items()}, self._group)

    def report(self, offsets: Offsets) -> None:
        """Commits offsets whose true copy is elsewhere, so that Kafka's tools can show the lag."""
        commit = {self._partition(number): OffsetAndMetadata(offset) for number, offset in offsets.items()}
        try:
            self._consumer.commit(commit, timeout_ms=TIMEOUT_MS)
        except (errors.CommitFailedError, errors.RebalanceInProgressError):
            self.rewind()

    def lag(self) -> int:
        """The offsets past those last given, in the partitions that it last had. Raises if Kafka is away."""
        given = {self._partition(number): offset for number, offset in self._given.items()}
        ends = self._consumer.end_offsets(list({*self.topic.partitions, *given}), TIMEOUT_MS)
        for partition in self._consumer.assignment() & given.keys():
            # The high-water mark also counts what waits behind an open transaction.
            ends[partition] = max(ends[partition], self._consumer.highwater(partition) or 0)
        return sum(max(ends[partition] - offset, 0) for partition, offset in given.items())

    def has_read_all(self) -> bool:
        """Surer than `lag`, which cannot see past an open transaction until a fetch has been answered."""
        partitions = tuple(map(self._partition, self._given))  # the topic may have gained some
        ranges = offset_ranges(self._cluster, self.topic._replace(partitions=partitions))
        return all(self._given[one.partition] >= offsets.stop for one, offsets in ranges.items())

    def _seek(self, partitions: list[TopicPartition], offsets: Offsets) -> None:
        self._waiting.clear()
        self._given, self._before_batch = {}, {}
        firsts = self._consumer.beginning_offsets(partitions, TIMEOUT_MS) if partitions else {}
        ends = self._consumer.end_offsets(partitions, TIMEOUT_MS) if partitions else {}
        for partition in partitions:
            first, end = firsts[partition], ends[partition]
            offset = offsets.get(partition.partition, first)
            if not first <= offset <= end:
                message = "%s/%d no longer has offset %d; going on from its oldest, %d"
                _log.warning(message, *partition, offset, first)
                offset = first
            self._consumer.seek(partition, offset)
            self._given[partition.partition] = offset
        _log.info("Reading %s, partitions %s", self.topic.name, list(self._given))

    def _positions(self) -> dict[int, int]:
        """The consumer's own positions, since those are past the markers that end transactions."""
        unread = {record.partition: record.offset for record in reversed(self._waiting)}
        positions = {}
        for number, given in self._given.items():
            position = unread.get(number)
            if position is None:
                position = self._consumer.position(self._partition(number), TIMEOUT_MS)
            positions[number] = given if position is None else position
        return positions

    def _poll(self, seconds: float) -> None:
        if not self._is_stable():
            go_on_joining(self._consumer)
            seconds = _JOIN_SECONDS
        try:
            polled = self._consumer.poll(seconds * 1000)
        except struct.error as error:
            self._give_up_place()
            raise errors.KafkaError("the group gave this worker no assignment") from error
        for records in polled.values():
            self._waiting += (Received(r.topic, r.partition, r.offset, r.value or b"") for r in records)
        self._polled_at = time.monotonic()
        if not self.positioned:
            self._waiting.clear()
            self.rewind()

    def _give_up_place(self) -> None:
        """Forces a rebalance. A member with a worker id would otherwise be given the same answer again."""
        group = self._consumer.group_metadata()
        member = MemberToRemove(member_id=group.member_id, group_instance_id=group.group_instance_id)
        self._cluster.ask(lambda admin: admin.remove_group_members(group.group_id, [member]))

    def _is_stable(self) -> bool:
        return bool(self._consumer.group_metadata().state == MemberState.STABLE)

    def _partition(self, number: int) -> TopicPartition:
        return TopicPartition(self.topic.name, number)
