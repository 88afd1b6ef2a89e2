"""Waits between attempts, and tells of an outage without repeating itself."""

import logging
import time

from tidings.workers.monitor import Monitor
from tidings.workers.signals import StopRequest

_FIRST_WAIT_SECONDS = 0.1
_LONGEST_WAIT_SECONDS = 2.0
_RECOVERED_SECONDS = 3
_REMINDER_SECONDS = 30
_log = logging.getLogger(__name__)


class Retries:
    def __init__(self, monitor: Monitor, stop: StopRequest) -> None:
        self._monitor = monitor
        self._stop = stop
        self._wait = _FIRST_WAIT_SECONDS
        self._told_at: float | None = None
        self._failed_at = 0.0

    def failed(self, error: Exception) -> None:
        self._monitor.problem = str(error)
        self._monitor.retries.inc()
        self._monitor.beat()
        if self._told_at is None or time.monotonic() - self._told_at >= _REMINDER_SECONDS:
            self._told_at = time.monotonic()
            _log.warning("%s; trying again", error)
        self._stop.sleep(self._wait)
        self._wait = min(2 * self._wait, _LONGEST_WAIT_SECONDS)
        self._failed_at = time.monotonic()

    def succeeded(self) -> None:
        self._monitor.problem = None
        # Not at once: an empty batch succeeds even while every write fails.
        if self._told_at is not None and time.monotonic() - self._failed_at >= _RECOVERED_SECONDS:
            _log.info("Working again")
            self._told_at, self._wait = None, _FIRST_WAIT_SECONDS
