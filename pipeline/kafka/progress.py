"""How far each input has been sent. It is kept in a compacted topic, and committed with the posts."""

import msgspec

from tidings.pipeline.errors import BadRecord, StateError
from tidings.pipeline.kafka.cluster import Cluster, Topic
from tidings.pipeline.kafka.messages import Message
from tidings.pipeline.kafka.reading import offset_ranges, read_ranges
from tidings.pipeline.records import SCHEMA, decode, to_json


class Progress(msgspec.Struct, frozen=True, kw_only=True):
    schema: int = SCHEMA
    key: str  # of the input and the posts topic
    records: int
    checksum: str = ""  # of a file's records, which tells one that grew from one that was replaced
    cursor: str | None = None  # of a live source


def progress_message(progress: Progress) -> Message:
    return Message("progress", progress.key.encode(), to_json(progress))


def read_progress(cluster: Cluster, topic: Topic) -> dict[str, Progress]:
    latest = {}
    for received in read_ranges(cluster, offset_ranges(cluster, topic)):
        if received.value:
            try:
                progress = decode(received.value, Progress)
            except BadRecord as error:
                raise StateError(f"{received.origin}, offset {received.offset}: {error}") from error
            latest[progress.key] = progress
    return latest
