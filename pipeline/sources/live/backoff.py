"""How long to wait before trying again."""

import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

Cause = Literal["network", "server", "rate limit"]

_LONGEST_ASKED_SECONDS = 24 * 3600


@dataclass(frozen=True)
class Backoff:
    """The first and the longest wait, in seconds, for each cause. The defaults are those that X asks for."""

    network: tuple[float, float] = (0.25, 16)
    server: tuple[float, float] = (5, 320)
    rate_limit: tuple[float, float] = (60, 900)
    steady_seconds: float = 60  # a connection that lasts this long starts the waits afresh


class Waits:
    """Doubles with each failure in a row."""

    def __init__(self, backoff: Backoff) -> None:
        self._backoff = backoff
        self._failures: Counter[Cause] = Counter()

    def after(self, cause: Cause, asked: float | None = None) -> float:
        """`asked` is the server's own wish, which can only lengthen the wait."""
        ranges = {"network": self._backoff.network, "server": self._backoff.server}
        first, longest = ranges.get(cause, self._backoff.rate_limit)
        if asked is not None:  # the server knows when; the back-off only guards against a wrong clock
            first, longest = self._backoff.network[0], self._backoff.server[1]
        own: float = min(first * 2 ** min(self._failures[cause], 30), longest)
        self._failures[cause] += 1
        return max(own, asked or 0)

    def reset(self) -> None:
        self._failures.clear()

    def connection_ended(self, lasted: float) -> None:
        if lasted >= self._backoff.steady_seconds:
            self.reset()


def wait_asked(header: Callable[[str], str | None]) -> float | None:
    """What a reply's headers say to wait, if they do."""
    after, reset = header("retry-after") or "", header("x-rate-limit-reset") or ""
    if after.isdecimal():
        return min(float(after), _LONGEST_ASKED_SECONDS)
    if reset.isdecimal() and header("x-rate-limit-remaining") in ("0", None):
        return min(max(float(reset) - time.time(), 0) + 1, _LONGEST_ASKED_SECONDS)
    return None
