"""The stored alerts. Each is written together with the deliveries that it is owed."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence

import msgspec

from tidings.pipeline.analysis.records import Alert
from tidings.pipeline.analysis.shelves import ALERTS, RECORDS_PER_FILE, to_row
from tidings.pipeline.analysis.tables import to_seconds
from tidings.pipeline.records import to_json

# Targets of the outbox. The others are digests of webhooks.
REDIS = "redis"
OFF_REDIS = "off redis"  # an entry of a stream cannot be changed, so one that quotes a deleted post must go


class AlertBook:
    def __init__(self, database: sqlite3.Connection, targets: Sequence[str] = ()) -> None:
        self._database = database
        self._targets = targets

    def add(
        self,
        alert: Alert,
        predicate: str | None = None,
        examples: Iterable[int] = (),
        until: tuple[int, int] = (0, 0),
    ) -> bool:
        """False if it was raised before."""
        database = self._database
        if self.get(alert.id):
            return False
        row = alert.id, predicate, REDIS in self._targets, to_seconds(alert.end), *until, to_json(alert)
        database.execute("INSERT INTO alerts VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", row)
        database.executemany("INSERT INTO examples VALUES (?, ?)", [(one, alert.id) for one in examples])
        owed = [(alert.id, target) for target in self._targets]
        database.executemany("INSERT INTO outbox VALUES (?, ?, 0)", owed)
        self._changed(alert.id)
        return True

    def get(self, alert_id: str) -> Alert | None:
        row = self._database.execute("SELECT record FROM alerts WHERE id = ?", (alert_id,)).fetchone()
        return msgspec.json.decode(row[0], type=Alert) if row else None

    def drop_examples(self, numbers: Iterable[int]) -> None:
        """While their events are still stored. The alert keeps its counts."""
        database = self._database
        query = "SELECT alert, id FROM examples JOIN events USING (number) WHERE number = ?"
        for number in numbers:
            for alert_id, event_id in database.execute(query, (number,)).fetchall():
                if alert := self.get(alert_id):
                    left = [example for example in alert.examples if example.id != event_id.hex()]
                    record = to_json(msgspec.structs.replace(alert, examples=left))
                    database.execute("UPDATE alerts SET record = ? WHERE id = ?", (record, alert_id))
                    database.execute(
                        "INSERT OR IGNORE INTO outbox SELECT id, ?, 0 FROM alerts "
                        "WHERE id = ? AND is_on_redis",
                        (OFF_REDIS, alert_id),
                    )
                    self._changed(alert_id)
                database.execute("DELETE FROM examples WHERE number = ?", (number,))

    def rows(self, places: tuple[int, int]) -> Iterator[dict[str, object]]:
        query = "SELECT record FROM alerts WHERE place >= ? AND place < ?"
        for (record,) in self._database.execute(query, places):
            yield to_row(msgspec.json.decode(record, type=Alert))

    def _changed(self, alert_id: str) -> None:
        self._database.execute(
            "INSERT OR IGNORE INTO changed_shelves SELECT ?, place / ? FROM alerts WHERE id = ?",
            (ALERTS.name, RECORDS_PER_FILE, alert_id),
        )
