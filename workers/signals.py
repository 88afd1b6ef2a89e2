"""Lets a loop finish its batch when it is asked to stop."""

import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass


@dataclass
class StopRequest:
    signal: int | None = None

    def sleep(self, seconds: float) -> None:
        """Wakes early if asked to stop."""
        end = time.monotonic() + seconds
        while not self.signal and (left := end - time.monotonic()) > 0:
            time.sleep(min(left, 0.1))


@contextmanager
def stop_requests() -> Iterator[StopRequest]:
    """The first Ctrl-C or SIGTERM is noted; a second ends the process at once."""
    request = StopRequest()

    def note(number: int, _frame: object) -> None:
        request.signal = number
        signal.signal(number, signal.SIG_DFL)

    earlier = {number: signal.signal(number, note) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield request
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
