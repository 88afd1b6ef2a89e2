"""Reads the records that workers could not use, and sends them again."""

import itertools
import logging
from collections import Counter
from collections.abc import Iterator

from kafka import TopicPartition

from tidings.pipeline.errors import BadRecord
from tidings.pipeline.kafka.cluster import Cluster, Topic
from tidings.pipeline.kafka.messages import MAX_POST_BYTES, Message, Received, decode_post, event_message
from tidings.pipeline.kafka.publisher import Consumed, Publisher
from tidings.pipeline.kafka.reading import group_offsets, offset_ranges, read_ranges
from tidings.pipeline.records import Dead, decode, decode_event

RETRY_GROUP = "dead-retry"
INGEST, INFER = "ingest", "infer"
_RECORDS_PER_TRANSACTION = 100
_log = logging.getLogger(__name__)


def read_dead(cluster: Cluster, topic: Topic, *, everything: bool = False) -> Iterator[tuple[Received, Dead]]:
    """Oldest first. Those that `send_again` has been through are left out, unless `everything` is asked."""
    retried = {} if everything else group_offsets(cluster, RETRY_GROUP)
    ranges = {
        partition: range(max(offsets.start, retried.get(partition, 0)), offsets.stop)
        for partition, offsets in offset_ranges(cluster, topic).items()
    }
    for received in read_ranges(cluster, ranges):
        try:
            yield received, decode(received.value, Dead)
        except BadRecord as error:
            _log.warning("Skipped %s, offset %d: %s", received.origin, received.offset, error)


def send_again(cluster: Cluster, topic: Topic, publisher: Publisher) -> Counter[bool]:
    """Counts the records by whether they could be sent. One that fails again comes back as a new one."""
    publisher.connect()
    records, sent = read_dead(cluster, topic), Counter[bool]()
    while batch := list(itertools.islice(records, _RECORDS_PER_TRANSACTION)):
        messages = [_as_first_sent(dead) for _, dead in batch]
        offsets = {TopicPartition(one.topic, one.partition): one.offset + 1 for one, _ in batch}
        publisher.publish(list(filter(None, messages)), Consumed(offsets, cluster.name(RETRY_GROUP)))
        sent.update(message is not None for message in messages)
    return sent


def _as_first_sent(dead: Dead) -> Message | None:
    """None for a piece of a record, and for a line of a file, which makes sense only in that file."""
    if dead.stage == INGEST or not dead.whole:
        return None
    value = dead.raw.encode()
    try:
        if dead.stage != INFER:
            return event_message(decode_event(value))
        key = decode_post(value, MAX_POST_BYTES).identity.encode()
    except BadRecord:
        key = None
    return Message("posts" if dead.stage == INFER else "events", key, value)
