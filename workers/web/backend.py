"""What the API reads and changes: a state folder, and with workers, Redis."""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from typing import Annotated

from fastapi import Depends, Request

from tidings.config.settings import Settings
from tidings.model import Checkpoint
from tidings.pipeline.queries.arrivals import Arrivals, RedisArrivals, StoredArrivals
from tidings.pipeline.queries.events import open_events_store
from tidings.pipeline.records import Event
from tidings.pipeline.registry.registry import Log, Registry, Rules
from tidings.pipeline.registry.revisions import Revision, Rule
from tidings.pipeline.registry.sqlite_log import SqliteLog
from tidings.pipeline.sources.files import Entry
from tidings.workers.detection import Detecting
from tidings.workers.web.attached import AttachedRun

LOOK_SECONDS = 0.4


class Backend:
    """Shared between the server's threads."""

    def __init__(self, settings: Settings, files: Sequence[str] = (), run: AttachedRun | None = None) -> None:
        """`files` are posts to preview types on. A run keeps its registry in its folder, even with Redis."""
        self.settings = settings
        self.files = files
        self.run = run
        self.closing = threading.Event()
        self.checkpoint = Checkpoint.open(settings.model)
        self.uses_redis = settings.redis is not None and run is None
        self._opened = ExitStack()
        stream = self._open_stream() if self.uses_redis else None
        self.store = self._opened.enter_context(closing(open_events_store(settings, stream)))
        self.arrivals: Arrivals = stream or StoredArrivals(self.store)
        everything = settings.model_copy(update={"include_not_actual": True, "all_types": False})
        self._tried = Revision(types={})
        self._detecting = Detecting(self.checkpoint, everything, lambda: self._tried)
        self._model_lock = threading.Lock()
        self._version_lock = threading.Lock()
        self._version = (-LOOK_SECONDS, 0)

    def close(self) -> None:
        self._opened.close()

    def events_version(self) -> int:
        """However many clients ask, the store is looked at only a few times a second."""
        with self._version_lock:
            if time.monotonic() - self._version[0] >= LOOK_SECONDS:
                self._version = time.monotonic(), self.store.version()
            return self._version[1]

    @contextmanager
    def registry(self) -> Iterator[Registry]:
        with closing(Registry(self._log(), self.checkpoint.seen_types)) as registry:
            yield registry

    def detect(self, entries: Sequence[Entry], types: Rules | None = None) -> list[Event]:
        """Events of these types, or of every valid one, actual or not. Nothing is stored."""
        with self._model_lock:
            self._tried = Revision(types=types or dict.fromkeys(self.checkpoint.ontology.types, Rule()))
            return self._detecting.detect(entries).events

    def _open_stream(self) -> RedisArrivals:
        from tidings.pipeline.redis.server import RedisServer  # slow to import, and a folder does without

        return RedisArrivals(self._opened.enter_context(closing(RedisServer.from_settings(self.settings))))

    def _log(self) -> Log:
        if not self.uses_redis:
            return SqliteLog(self.settings.state)
        from tidings.pipeline.redis.server import RedisServer
        from tidings.pipeline.registry.redis_log import RedisLog

        return RedisLog(RedisServer.from_settings(self.settings))


def _backend(request: Request) -> Backend:
    backend: Backend = request.app.state.backend
    return backend


Behind = Annotated[Backend, Depends(_backend)]
