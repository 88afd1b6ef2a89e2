"""The worker that turns the events and counts topics into stories and alerts."""

import logging
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing

from filelock import FileLock, Timeout

from tidings.config.settings import Settings
from tidings.pipeline.analysis.messages import headline
from tidings.pipeline.errors import BadRecord, Overtaken, StateError, Unavailable
from tidings.pipeline.forgetting.deletions import decode_deletion
from tidings.pipeline.forgetting.memory import Forgotten
from tidings.pipeline.kafka.cluster import Cluster
from tidings.pipeline.kafka.cuts import Cuts
from tidings.pipeline.kafka.messages import Received
from tidings.pipeline.parquet import EVENTS_FOLDER
from tidings.pipeline.records import Counts, MinuteCount, decode, decode_event
from tidings.pipeline.sinks.folders import LocalFolder
from tidings.workers.analysing import Analysing, analysing
from tidings.workers.monitor import Monitor, monitored
from tidings.workers.retries import Retries
from tidings.workers.signals import StopRequest, stop_requests

GROUP = "analyse"
_IDLE_SECONDS = 0.25
_MOST_POSTS = 2**31
_log = logging.getLogger(__name__)


def run_analyse(settings: Settings) -> None:
    with ExitStack() as stack:
        monitor = stack.enter_context(monitored(GROUP, settings))
        stop = stack.enter_context(stop_requests())
        cluster = Cluster(settings)
        cluster.topics(create=True)
        settings.state.mkdir(parents=True, exist_ok=True)
        try:
            stack.enter_context(FileLock(settings.state / "analyse.lock").acquire(blocking=False))
        except Timeout as error:
            raise StateError(f"another `tidings analyse` is using {settings.state}; one is enough") from error
        memory = Forgotten(LocalFolder(settings.state / EVENTS_FOLDER), settings.deletion_ids)
        stage = stack.enter_context(
            analysing(settings, memory, lambda alert: _log.warning("Alert: %s", headline(alert)), live=True)
        )
        _log.info("Started", extra={"fields": {"kafka": cluster.address, "to": str(settings.state)}})
        _Worker(cluster, stage, memory, settings, monitor, stop).run()
        _log.info("Stopped")


class _Worker:
    """It reads every partition, since a story or a rise is spread over all of them."""

    def __init__(
        self,
        cluster: Cluster,
        stage: Analysing,
        memory: Forgotten,
        settings: Settings,
        monitor: Monitor,
        stop: StopRequest,
    ) -> None:
        self._cluster, self._stage, self._memory = cluster, stage, memory
        self._patience = settings.until_idle
        self._monitor, self._stop = monitor, stop
        self._retries = Retries(monitor, stop)

    def run(self) -> None:
        while not self._stop.signal:
            try:
                topics, offsets = self._cluster.topics(create=True), self._stage.analysis.offsets()
                with (
                    self._cluster.use(),
                    closing(
                        Cuts(self._cluster, [topics["events"], topics["counts"]], GROUP, offsets)
                    ) as cuts,
                ):
                    self._follow(cuts)
                    break
            except (Overtaken, Unavailable) as error:
                self._retries.failed(error)
        self._stage.update(judge=not self._stop.signal)

    def _follow(self, cuts: Cuts) -> None:
        """Judges only between rounds: counts that ran ahead of their events would look like a quiet past."""
        busy_at, has_news = time.monotonic(), True  # a crash may have left the last offsets unreported
        while not self._stop.signal:
            for records, offsets in cuts.round():
                has_news = True
                self._store(records, offsets)
                self._note_health(cuts)
                if self._stop.signal:
                    return
            self._note_health(cuts)
            if has_news:
                cuts.report()
                busy_at, has_news = time.monotonic(), False
            elif self._patience is not None and time.monotonic() - busy_at >= self._patience:
                return
            with self._monitor.stage_seconds.labels("judge").time():
                self._stage.keep_up()
            self._stop.sleep(_IDLE_SECONDS)

    def _note_health(self, cuts: Cuts) -> None:
        self._monitor.beat()
        self._monitor.lag.set(cuts.lag)
        self._retries.succeeded()

    def _store(self, records: Sequence[Received], offsets: Mapping[str, int]) -> None:
        if not offsets:
            return
        started, events, counts = time.monotonic(), [], []
        for record in records:
            try:
                if record.topic == self._cluster.name("counts"):
                    counts += _decode_counts(record.value)
                elif deletion := decode_deletion(record.value):
                    self._memory.add([deletion])
                else:
                    events.append(decode_event(record.value))
            except BadRecord as error:  # the sinks set a bad event aside
                _log.warning("Skipped %s, offset %d: %s", record.origin, record.offset, error)
        self._memory.save()  # before the offsets pass the deletions
        self._monitor.events.inc(self._stage.analysis.add(events, counts, offsets))
        self._monitor.batch_done(len(records), time.monotonic() - started)


def _decode_counts(value: bytes) -> list[MinuteCount]:
    counts = decode(value, Counts).counts
    if not all(0 < one.posts < _MOST_POSTS and (not one.minute or one.minute.tzinfo) for one in counts):
        raise BadRecord("a count of it is out of range, or a minute has no time zone")
    return counts
