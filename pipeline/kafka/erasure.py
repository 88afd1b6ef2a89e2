"""What can be removed from Kafka, which deletes only the oldest part of a partition, never one record."""

import itertools
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing

from kafka import KafkaAdminClient, TopicPartition
from kafka.admin import ConfigResource, ConfigResourceType

from tidings.pipeline.errors import BadRecord, ServiceError
from tidings.pipeline.forgetting.marks import marks_in
from tidings.pipeline.kafka.cluster import KINDS_WITH_TEXT, Cluster, Kind
from tidings.pipeline.kafka.dead import INFER, RETRY_GROUP
from tidings.pipeline.kafka.messages import Message, Received
from tidings.pipeline.kafka.publisher import Consumed, Publisher
from tidings.pipeline.kafka.reading import group_offsets, offset_ranges, read_ranges
from tidings.pipeline.records import Dead, decode

Among = Callable[[Iterable[str]], set[str]]

_READERS: Mapping[Kind, tuple[str, ...]] = {
    "posts": (INFER,),
    "events": ("sink-redis", "sink-parquet", "analyse"),
}
_RECORDS_PER_TRANSACTION = 100


def erase_dead(cluster: Cluster, forgotten_among: Among, timeout_seconds: float) -> int:
    """Copies the other records that still wait to the topic's end, and deletes all before the copies.

    The copies are committed with the offsets of `dead retry`, so the list never shows a record twice.
    """
    topic = cluster.topics(create=True)["dead"]

    def is_forgotten(received: Received) -> bool:
        dead = _as_dead(received)
        return bool(forgotten_among(marks_in(dead.raw if dead else received.value.decode(errors="replace"))))

    if not (count := sum(map(is_forgotten, read_ranges(cluster, offset_ranges(cluster, topic))))):
        return 0
    with closing(Publisher(cluster, RETRY_GROUP, "only", timeout_seconds)) as publisher:
        publisher.connect()  # fences any other that is at this, so that what is read next stays true
        retried, ranges = group_offsets(cluster, RETRY_GROUP), offset_ranges(cluster, topic)
        waiting = {p: range(max(one.start, retried.get(p, 0)), one.stop) for p, one in ranges.items()}
        records = read_ranges(cluster, waiting)
        while batch := list(itertools.islice(records, _RECORDS_PER_TRANSACTION)):
            copies = [
                Message("dead", None, one.value, (("stage", dead.stage.encode()),), written_at=dead.failed_at)
                for one in batch
                if (dead := _as_dead(one)) and not is_forgotten(one)
            ]
            offsets = {TopicPartition(one.topic, one.partition): one.offset + 1 for one in batch}
            publisher.publish(copies, Consumed(offsets, cluster.name(RETRY_GROUP)))
    _delete_before(cluster, {partition: offsets.stop for partition, offsets in ranges.items()})
    return count


def purge_what_was_read(cluster: Cluster) -> int:
    """Deletes the posts and events that the workers are done with. Returns how many offsets are left."""
    left = 0
    for kind, groups in _READERS.items():
        ranges = offset_ranges(cluster, cluster.topics(create=True)[kind])
        started = [offsets for group in groups if (offsets := group_offsets(cluster, group))]
        done = {p: min((offsets.get(p, 0) for offsets in started), default=0) for p in ranges}
        _delete_before(cluster, {p: offset for p, offset in done.items() if offset > ranges[p].start})
        left += sum(len(range(max(one.start, done[p]), one.stop)) for p, one in ranges.items())
    return left


def shorten_retention(cluster: Cluster) -> None:
    """Brings the topics that hold text down to `keep_days`, if it is set. It never lengthens one."""
    if (longest := cluster.longest_retention) is None:
        return

    def shorten(admin: KafkaAdminClient) -> None:
        for name in map(cluster.name, KINDS_WITH_TEXT):
            asked = ConfigResource(ConfigResourceType.TOPIC, name, list(longest))
            found = admin.describe_configs([asked], config_filter="all")["topic"][name]
            changes = {
                key: value
                for key, value in longest.items()
                if not 0 <= int(found.get(key, {}).get("value") or -1) <= int(value)
            }
            if changes:
                result = admin.alter_configs([ConfigResource(ConfigResourceType.TOPIC, name, changes)])
                if (answer := result["topic"][name]) != "OK":
                    raise ServiceError(f"Kafka at {cluster.address} refused --keep-days for {name}: {answer}")

    cluster.ask(shorten)


def _as_dead(received: Received) -> Dead | None:
    try:
        return decode(received.value, Dead)
    except BadRecord:
        return None


def _delete_before(cluster: Cluster, offsets: Mapping[TopicPartition, int]) -> None:
    if offsets:
        cluster.ask(lambda admin: admin.delete_records(dict(offsets)))
