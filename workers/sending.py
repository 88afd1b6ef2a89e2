"""Sends posts to Kafka. Each transaction holds posts and the progress that counts them."""

import time
from collections.abc import Sequence

from tidings.pipeline.errors import BadRecord, ServiceError, Unavailable
from tidings.pipeline.forgetting.deletions import Deletion
from tidings.pipeline.kafka.cluster import Cluster
from tidings.pipeline.kafka.dead import INGEST
from tidings.pipeline.kafka.messages import Message, dead_message, deletion_message, is_deletion, post_message
from tidings.pipeline.kafka.progress import Progress, progress_message, read_progress
from tidings.pipeline.kafka.publisher import Publisher
from tidings.pipeline.records import SetAside, digest
from tidings.pipeline.sources.interpreter import Item
from tidings.workers.monitor import Monitor
from tidings.workers.retries import Retries
from tidings.workers.signals import StopRequest


class Sender:
    def __init__(self, cluster: Cluster, publisher: Publisher, monitor: Monitor, stop: StopRequest) -> None:
        self.posts = self.deletions = self.set_aside = 0
        self._cluster = cluster
        self._publisher = publisher
        self._monitor = monitor
        self._stop = stop
        self._retries = Retries(monitor, stop)
        self._topics = cluster.topics(create=True)
        publisher.connect()
        self.progress = read_progress(cluster, self._topics["progress"])
        self._retries.succeeded()

    def key(self, *names: str) -> str:
        """Of an input's progress, which does not outlive the posts topic."""
        return digest(self._topics["posts"].identity, *names)

    def send(self, batch: Sequence[Message], progress: Progress | None) -> bool:
        """Tries until it succeeds, or is told to stop. `progress` must differ from the one before."""
        started, in_doubt = time.monotonic(), False
        while True:
            try:
                if not (in_doubt and progress and self._was_committed(progress)):
                    self._publisher.publish([*batch, progress_message(progress)] if progress else batch)
                break
            except Unavailable as error:
                in_doubt = True
                self._retries.failed(error)
                if self._stop.signal:
                    return False
        self._retries.succeeded()
        if progress:
            self.progress[progress.key] = progress
        if batch:
            dead = sum(message.kind == "dead" for message in batch)
            deletions = sum(map(is_deletion, batch))
            self.posts += len(batch) - dead - deletions
            self.deletions += deletions
            self.set_aside += dead
            self._monitor.batch_done(len(batch), time.monotonic() - started)
            self._monitor.set_aside(dead)
        return True

    def _was_committed(self, progress: Progress) -> bool:
        self._publisher.connect()
        stored = read_progress(self._cluster, self._topics["progress"]).get(progress.key)
        if stored not in (progress, self.progress.get(progress.key)):
            raise ServiceError(
                "another ingest of the same input has taken over, or Kafka has lost its progress"
            )
        return stored == progress


def as_message(item: Item) -> Message:
    if isinstance(item, Deletion):
        return deletion_message("posts", item)
    if isinstance(item, SetAside):
        return dead_message(INGEST, item)
    try:
        return post_message(item.post)
    except BadRecord as error:
        return dead_message(INGEST, item.set_aside(str(error)))
