"""The server's own copy of the model, for trials and for teaching."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from tidings.config.settings import Settings
from tidings.model import Checkpoint, Detector
from tidings.pipeline.records import Event
from tidings.pipeline.registry.revisions import Revision
from tidings.pipeline.sources.files import Entry
from tidings.workers.detection import Detecting


class Trying:
    """It is loaded on first use, and again when another checkpoint is asked for. Callers take turns."""

    def __init__(self, settings: Settings) -> None:
        # On the CPU, since a GPU may be the run's, and a second user would disturb its captured graphs.
        changes = {"include_not_actual": True, "all_types": False, "device": "cpu"}
        self._settings = settings.model_copy(update=changes)
        self._lock = threading.Lock()
        self._wanted = Revision(types={})
        self._loaded: tuple[str, Detecting] | None = None

    def detect(self, checkpoint: Checkpoint, wanted: Revision, entries: Sequence[Entry]) -> list[Event]:
        """Actual or not. Nothing is stored."""
        with self._lock:
            self._wanted = wanted
            return self._detecting(checkpoint).detect(entries).events

    @contextmanager
    def detector(self, checkpoint: Checkpoint) -> Iterator[Detector]:
        with self._lock, self._detecting(checkpoint).models.in_use() as inference:
            yield inference.detector

    def _detecting(self, checkpoint: Checkpoint) -> Detecting:
        if self._loaded is None or self._loaded[0] != checkpoint.name:
            self._loaded = checkpoint.name, Detecting(checkpoint, self._settings, lambda: self._wanted)
        return self._loaded[1]
