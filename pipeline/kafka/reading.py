"""Reads a topic once, outside any group, up to where it ends now."""

import time
from collections.abc import Iterator, Mapping
from contextlib import closing

from kafka import KafkaAdminClient, TopicPartition, errors
from kafka.admin import OffsetSpec

from tidings.pipeline.errors import Unavailable
from tidings.pipeline.kafka.cluster import TIMEOUT_MS, Cluster, Topic
from tidings.pipeline.kafka.messages import Received

_STALL_SECONDS = 60  # longer than a dead writer's transaction stays open


def offset_ranges(cluster: Cluster, topic: Topic) -> dict[TopicPartition, range]:
    firsts, ends = cluster.ask(
        lambda admin: [
            admin.list_partition_offsets(dict.fromkeys(topic.partitions, which))
            for which in (OffsetSpec.EARLIEST, OffsetSpec.LATEST)
        ]
    )
    return {p: range(firsts[p].offset, ends[p].offset) for p in topic.partitions}


def group_offsets(cluster: Cluster, group: str) -> dict[TopicPartition, int]:
    (offsets,) = cluster.ask(lambda admin: admin.list_group_offsets([cluster.name(group)])).values()
    return {partition: committed.offset for partition, committed in offsets.items() if committed.offset >= 0}


def group_members(cluster: Cluster, group: str) -> int:
    def count(admin: KafkaAdminClient) -> int:
        (described,) = admin.describe_groups([cluster.name(group)]).values()
        if "Coordinator" in (described["error"] or ""):  # it lists no members while it loads or moves
            raise errors.CoordinatorNotAvailableError(described["error"])
        return len(described["members"])

    return cluster.ask(count)


def read_ranges(cluster: Cluster, ranges: Mapping[TopicPartition, range]) -> Iterator[Received]:
    """The committed records in the ranges. Waits for any open transaction in them to end."""
    left = {partition: offsets for partition, offsets in ranges.items() if offsets}
    if not left:
        return
    with closing(cluster.consumer()) as consumer, cluster.use():
        consumer.assign(list(left))
        for partition, offsets in left.items():
            consumer.seek(partition, offsets.start)
        moved_at = time.monotonic()
        while left:
            for partition, records in consumer.poll(100).items():
                for record in records:
                    if record.offset in ranges[partition]:
                        yield Received(record.topic, record.partition, record.offset, record.value or b"")
            for partition, offsets in list(left.items()):
                position = consumer.position(partition, TIMEOUT_MS) or 0
                if position > offsets.start:
                    left[partition], moved_at = range(position, offsets.stop), time.monotonic()
                if not left[partition]:
                    consumer.pause(partition)
                    del left[partition]
            if time.monotonic() - moved_at > _STALL_SECONDS:
                topic = next(iter(left)).topic
                raise Unavailable(f"Kafka at {cluster.address} sent none of {topic} for {_STALL_SECONDS} s")
