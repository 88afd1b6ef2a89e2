"""Keeps one correction for each event, in a state folder or in Redis, until its post is forgotten."""

import logging
from collections.abc import Collection, Iterable, Mapping
from typing import Protocol

from tidings.pipeline.corrections.records import Correction
from tidings.pipeline.errors import BadRecord, InputError
from tidings.pipeline.forgetting.deletions import Deletion
from tidings.pipeline.forgetting.marks import marks_of
from tidings.pipeline.forgetting.retention import retention_now
from tidings.pipeline.records import decode, to_json

_log = logging.getLogger(__name__)


class Shelf(Protocol):
    """Documents by event id. Each has a label, which lets deletions find it without reading it."""

    location: str

    def put(self, event_id: str, label: str, document: bytes) -> None: ...

    def labels(self) -> Mapping[str, str]: ...

    def documents(self) -> Mapping[str, bytes]: ...

    def delete(self, event_ids: Collection[str]) -> int: ...

    def forgotten_among(self, marks: Iterable[str]) -> set[str]: ...

    def close(self) -> None: ...


class Corrections:
    def __init__(self, shelf: Shelf) -> None:
        self.location = shelf.location
        self._shelf = shelf

    def close(self) -> None:
        self._shelf.close()

    def add(self, correction: Correction) -> None:
        """It replaces any earlier one for its event."""
        event, marks = correction.event, marks_of(correction.event)
        self._shelf.put(event.id, f"{event.detected_at.timestamp()} {' '.join(marks)}", to_json(correction))
        if self._shelf.forgotten_among(marks):  # afterwards, or a `forget` could slip between the two
            self._shelf.delete([event.id])
            raise InputError(f"the post of event {event.id} has been forgotten")

    def remove(self, event_ids: Collection[str]) -> int:
        return self._shelf.delete(event_ids)

    def all(self) -> list[Correction]:
        """Oldest first. None is of a forgotten post, even if no sweep has come by yet."""
        self.erase()
        found = []
        for event_id, document in self._shelf.documents().items():
            try:
                found.append(decode(document, Correction))
            except BadRecord as error:
                _log.warning("Skipping the correction of %s in %s: %s", event_id, self.location, error)
        return sorted(found, key=lambda correction: correction.corrected_at.timestamp())

    def erase(self, keep_days: float | None = None, deletions: Iterable[Deletion] = ()) -> int:
        """Removes those of posts that are forgotten or in `deletions`, and of events that are too old."""
        labels = {event_id: label.split() for event_id, label in self._shelf.labels().items()}
        if not labels:
            return 0
        forgotten = self._shelf.forgotten_among({mark for _, *marks in labels.values() for mark in marks})
        forgotten |= {deletion.mark for deletion in deletions}
        cutoff = retention.cutoff if (retention := retention_now(keep_days)) else 0
        return self._shelf.delete(
            [
                event_id
                for event_id, (detected_at, *marks) in labels.items()
                if float(detected_at) < cutoff or not forgotten.isdisjoint(marks)
            ]
        )
