"""When each post of a replay is due."""

from datetime import datetime

_MOST_CATCHING_UP_SECONDS = 1.0


class Pace:
    """`rate` posts a second, or `speed` times their own clock, or with neither, at once."""

    def __init__(self, rate: float | None, speed: float | None) -> None:
        self._rate = rate
        self._speed = speed
        self._due: float | None = None
        self._newest: datetime | None = None

    def restart_clock(self) -> None:
        self._newest = None

    def wait(self, created_at: datetime | None, now: float) -> float:
        """Seconds until the next post is due. One with no time, or out of order, is due with the last."""
        gap = 1 / self._rate if self._rate and self._due is not None else 0.0
        if self._speed and created_at and (self._newest is None or created_at > self._newest):
            gap = (created_at - (self._newest or created_at)).total_seconds() / self._speed
            self._newest = created_at
        # After an outage it goes on at its pace, rather than sending everything that is overdue.
        self._due = now if self._due is None else max(self._due + gap, now - _MOST_CATCHING_UP_SECONDS)
        return max(self._due - now, 0)
