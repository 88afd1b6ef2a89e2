"""The loop of a worker that reads a topic in a group.

There is one way to recover, whether from a rebalance, an outage or a crash: ask the stage where its stored
work ends, and read on from there.
"""

import logging
import time
from collections.abc import Sequence
from functools import partial
from typing import Protocol

from tidings.config.settings import Settings
from tidings.pipeline.errors import Overtaken, Unavailable
from tidings.pipeline.kafka.cluster import Cluster, KafkaUnavailable, Kind
from tidings.pipeline.kafka.member import Member, Offsets
from tidings.workers.monitor import Monitor
from tidings.workers.retries import Retries
from tidings.workers.signals import StopRequest

_PROBE_SECONDS = 5
_IDLE_PROBE_SECONDS = 0.25
_REPORT_SECONDS = 60
_log = logging.getLogger(__name__)


class Stage(Protocol):
    group: str
    source: Kind

    def stored(self, member: Member, partitions: Sequence[int]) -> Offsets:
        """Where the work that is safely stored ends."""

    def step(self, member: Member) -> int:
        """Handles one batch, which may be empty, and returns its number of records."""

    def drain(self, member: Member) -> None:
        """Stores whatever it still holds."""


class Worker:
    def __init__(
        self, cluster: Cluster, stage: Stage, settings: Settings, monitor: Monitor, stop: StopRequest
    ) -> None:
        self._cluster = cluster
        self._stage = stage
        self._settings = settings
        self._monitor = monitor
        self._stop = stop
        self._member: Member | None = None
        self._records = 0
        self._busy_at = self._probed_at = self._reported_at = time.monotonic()

    def run(self) -> None:
        """Until a signal, or until it has been idle for long enough."""
        retries = Retries(self._monitor, self._stop)
        try:
            while not self._stop.signal:
                try:
                    if self._turn(retries):
                        return
                except (Overtaken, Unavailable) as error:
                    self._start_again(error)
                    retries.failed(error)
            self._drain_on_signal()
        finally:
            self._leave()
            _log.info("Stopped", extra={"fields": {"records": self._records}})

    def _turn(self, retries: Retries) -> bool:
        """True when the worker has caught up and may end."""
        self._monitor.beat()
        with self._cluster.use():
            member = self._member = self._member or self._join()
            if self._has_caught_up(member):
                self._stage.drain(member)
                return True
            if member.positioned:
                if count := self._stage.step(member):
                    self._records += count
                    self._busy_at = time.monotonic()
                retries.succeeded()
            else:
                self._monitor.problem = self._monitor.problem or "joining its group"
                member.resume(partial(self._stage.stored, member))
                self._busy_at = time.monotonic()
        return False

    def _has_caught_up(self, member: Member) -> bool:
        """Also the regular look at the lag, which is how a quiet worker notices that Kafka is away."""
        now, patience = time.monotonic(), self._settings.until_idle
        idle = patience is not None and now - self._busy_at >= patience
        if now - self._probed_at < (_IDLE_PROBE_SECONDS if idle else _PROBE_SECONDS):
            return False
        self._probed_at, lag = now, member.lag()
        self._monitor.lag.set(lag)
        if now - self._reported_at >= _REPORT_SECONDS:
            self._reported_at = now
            _log.info("Working", extra={"fields": {"records": self._records, "lag": lag}})
        return idle and lag == 0 and member.positioned and member.has_read_all()

    def _join(self) -> Member:
        topic = self._cluster.topics(create=True)[self._stage.source]
        return Member(self._cluster, topic, self._stage.group, self._settings)

    def _start_again(self, error: Exception) -> None:
        if isinstance(error, KafkaUnavailable):
            self._leave()
        elif self._member:
            self._member.rewind()

    def _drain_on_signal(self) -> None:
        self._monitor.problem = "stopping"
        try:
            with self._cluster.use():
                if self._member:
                    self._stage.drain(self._member)
        except (Overtaken, Unavailable) as error:
            _log.warning("%s; what was not stored will be read again from Kafka", error)

    def _leave(self) -> None:
        member, self._member = self._member, None
        if member:
            member.close()
