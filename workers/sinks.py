"""The workers that take the events topic to a sink."""

import logging
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import closing

from tidings.config.settings import Settings
from tidings.pipeline.errors import BadRecord, Overtaken, ServiceError
from tidings.pipeline.forgetting.deletions import decode_deletion
from tidings.pipeline.forgetting.retention import without_text
from tidings.pipeline.kafka.cluster import Cluster, Kind
from tidings.pipeline.kafka.erasure import erase_dead, shorten_retention
from tidings.pipeline.kafka.member import Batch, Member, Offsets
from tidings.pipeline.kafka.messages import rejection
from tidings.pipeline.kafka.publisher import Publisher
from tidings.pipeline.records import Event, decode_event
from tidings.pipeline.sinks.sink import Sink
from tidings.workers.loop import Worker
from tidings.workers.monitor import Monitor, monitored
from tidings.workers.signals import stop_requests

_BATCH_BYTES = 400_000  # about 500 events, which hold Redis for a few milliseconds
_FLUSH_SECONDS = 1
_DEAD_CHECK_SECONDS = 900
_log = logging.getLogger(__name__)


def run_sink(group: str, open_sink: Callable[[], Sink], settings: Settings) -> None:
    cluster = Cluster(settings)
    publisher = Publisher(cluster, group, settings.worker_id, settings.session_seconds)
    with (
        monitored(group, settings) as monitor,
        stop_requests() as stop,
        closing(open_sink()) as sink,
        closing(publisher),
    ):
        cluster.topics(create=True)
        shorten_retention(cluster)
        _log.info("Started", extra={"fields": {"kafka": cluster.address, "to": sink.location}})
        stage = SinkStage(group, sink, cluster, publisher, settings, monitor)
        Worker(cluster, stage, settings, monitor, stop).run()


class SinkStage:
    """The sink's own offsets decide where to resume. Those in Kafka only show how far behind it is."""

    source: Kind = "events"

    def __init__(
        self,
        group: str,
        sink: Sink,
        cluster: Cluster,
        publisher: Publisher,
        settings: Settings,
        monitor: Monitor,
    ) -> None:
        self.group = group
        self._sink = sink
        self._cluster = cluster
        self._settings = settings
        self._publisher = publisher
        self._monitor = monitor
        self._reported: Offsets = {}
        self._flushed_at = time.monotonic()
        self._first_notice_at: float | None = None  # since the dead records were last checked

    def stored(self, member: Member, partitions: Sequence[int]) -> Offsets:
        self._reported = {}
        return member.while_polling(
            lambda: self._sink.resume(member.topic.identity, partitions), self._monitor.beat
        )

    def step(self, member: Member) -> int:
        batch = member.next_batch(lambda record: len(record.value) + 1, _BATCH_BYTES, wait_seconds=0)
        if batch.offsets:
            self._store(member, batch)
        if time.monotonic() - self._flushed_at >= _FLUSH_SECONDS:
            self._flush(member, final=False)
        self._check_dead(member, _DEAD_CHECK_SECONDS)
        return len(batch.records)

    def drain(self, member: Member) -> None:
        self._flush(member, final=True)
        self._check_dead(member, 0)

    def _store(self, member: Member, batch: Batch) -> None:
        monitor, started = self._monitor, time.monotonic()
        events: dict[int, list[Event]] = defaultdict(list)
        deletions, dead = [], []
        with monitor.stage_seconds.labels("decode").time():
            for record in batch.records:
                try:
                    if deletion := decode_deletion(record.value):
                        deletions.append(deletion)
                        continue
                    event = decode_event(record.value)
                    events[record.partition].append(
                        event if self._settings.keep_text else without_text(event)
                    )
                except BadRecord as error:
                    dead.append(rejection(self.group, record, str(error)))
        if dead:
            self._publisher.publish(dead)
            monitor.set_aside(len(dead))
        with monitor.stage_seconds.labels("write").time():
            added = member.while_polling(
                lambda: self._sink.write(events, batch.offsets, deletions), monitor.beat
            )
        if deletions and self._first_notice_at is None:
            self._first_notice_at = started
        if batch.records:
            monitor.batch_done(len(batch.records), time.monotonic() - started)
            monitor.events.inc(added)
            monitor.repeats.inc(len(batch.records) - len(deletions) - len(dead) - added)

    def _check_dead(self, member: Member, patience: float) -> None:
        """Removes the dead records of deleted posts. It reads them all, so it waits for many notices."""
        if self._first_notice_at is None or time.monotonic() - self._first_notice_at < patience:
            return
        try:
            member.while_polling(
                lambda: erase_dead(self._cluster, self._sink.forgotten_among, self._settings.session_seconds),
                self._monitor.beat,
            )
            self._first_notice_at = None
        except (Overtaken, ServiceError) as error:
            _log.warning("Dead records of deleted posts may remain: %s", error)
            self._first_notice_at = time.monotonic()

    def _flush(self, member: Member, *, final: bool) -> None:
        with self._monitor.stage_seconds.labels("flush").time():
            safe = member.while_polling(lambda: self._sink.flush(final=final), self._monitor.beat)
        self._flushed_at = time.monotonic()
        if safe != self._reported and member.positioned:
            member.report(safe)
            self._reported = safe
