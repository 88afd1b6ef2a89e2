"""Empties the outbox. Each target has a thread, so that a slow one holds up nothing else."""

import logging
import sqlite3
import threading
import time
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path

from tidings.pipeline.analysis.alerts import OFF_REDIS, REDIS, AlertBook
from tidings.pipeline.analysis.tables import open_tables
from tidings.pipeline.analysis.targets import NotDelivered, Target

_POLL_SECONDS = 0.2
_FIRST_WAIT_SECONDS = 0.5
_LONGEST_WAIT_SECONDS = 300
_LONGEST_ASKED_SECONDS = 3_600
_MOST_ATTEMPTS = 300  # about a day of them
_PATIENCE_SECONDS = 10
_log = logging.getLogger(__name__)


class Courier:
    def __init__(self, state: Path, targets: Mapping[str, Target]) -> None:
        self._state, self._targets = state, targets
        self._deadline: float | None = None
        # One thread for both of Redis's, so that an alert is never withdrawn while it is being published.
        on_redis = tuple(name for name in targets if name in (OFF_REDIS, REDIS))
        groups = filter(None, [on_redis, *((name,) for name in targets if name not in on_redis)])
        self._threads = [threading.Thread(target=self._serve, args=[one], daemon=True) for one in groups]
        for thread in self._threads:
            thread.start()

    def close(self) -> None:
        """Waits while deliveries succeed, but only briefly for a target that fails."""
        self._deadline = time.time() + _PATIENCE_SECONDS
        for thread in self._threads:
            thread.join()

    def _serve(self, names: tuple[str, ...]) -> None:
        query = (
            "SELECT alert, target, attempts FROM outbox JOIN alerts ON alert = id "
            f"WHERE target IN ({', '.join('?' * len(names))}) ORDER BY place, target"
        )
        with closing(open_tables(self._state)) as database:
            not_before = 0.0  # a new process tries at once, since the fault may have been mended
            while True:
                deadline = self._deadline
                if (row := database.execute(f"{query} LIMIT 1", names).fetchone()) is None:
                    if deadline:
                        return
                elif deadline and not_before > deadline:
                    owed = len(database.execute(query, names).fetchall())
                    message = "Alerts not yet sent to %s: %d. The next run in this state folder sends them."
                    _log.warning(message, self._targets[row[1]].location, owed)
                    return
                elif time.time() >= not_before:
                    not_before = self._attempt(database, *row)
                    continue
                time.sleep(_POLL_SECONDS)

    def _attempt(self, database: sqlite3.Connection, alert_id: str, name: str, attempts: int) -> float:
        """Returns when the next may be made. Alerts keep their order, so the others wait too."""
        target = self._targets[name]
        try:
            if alert := AlertBook(database).get(alert_id):
                target.send(alert)
        except NotDelivered as error:
            if not error.is_final and (attempts < _MOST_ATTEMPTS or name == OFF_REDIS):
                _log.warning("Could not send an alert to %s (%s); trying again", target.location, error)
                _write(database, "UPDATE outbox SET attempts = attempts + 1", alert_id, name)
                wait = min(_FIRST_WAIT_SECONDS * 2 ** min(attempts, 20), _LONGEST_WAIT_SECONDS)
                return time.time() + max(wait, min(error.wait_seconds, _LONGEST_ASKED_SECONDS))
            _log.error("Gave up sending alert %s to %s (%s)", alert_id, target.location, error)
        _write(database, "DELETE FROM outbox", alert_id, name)
        return 0


def _write(database: sqlite3.Connection, statement: str, alert_id: str, name: str) -> None:
    """Waits out a long transaction of the main thread's."""
    while True:
        try:
            database.execute(f"{statement} WHERE alert = ? AND target = ?", (alert_id, name))
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise
