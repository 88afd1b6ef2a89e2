"""What the API reads and changes: a state folder, and with workers, Redis."""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

from fastapi import Depends, Request

from tidings.config.settings import Settings
from tidings.model import Checkpoint
from tidings.pipeline.corrections.folder_shelf import FolderShelf
from tidings.pipeline.corrections.redis_shelf import RedisShelf
from tidings.pipeline.corrections.store import Corrections
from tidings.pipeline.errors import ServiceError, StateError
from tidings.pipeline.queries.arrivals import Arrivals, RedisArrivals, StoredArrivals
from tidings.pipeline.queries.events import open_events_store
from tidings.pipeline.redis.server import RedisServer
from tidings.pipeline.registry.models import checkpoint_in_use
from tidings.pipeline.registry.redis_log import RedisLog
from tidings.pipeline.registry.registry import Registry
from tidings.pipeline.registry.revisions import Revision
from tidings.pipeline.registry.sqlite_log import SqliteLog
from tidings.pipeline.registry.vocabulary import Vocabulary
from tidings.workers.web.attached import AttachedRun
from tidings.workers.web.trying import Trying

LOOK_SECONDS = 0.4


@dataclass
class InUse:
    """The registry's latest version, and the model that it asks for."""

    revision: Revision
    checkpoint: Checkpoint
    threshold: float  # for a type with none of its own

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary.of(self.checkpoint, self.revision.concepts)


class Backend:
    """Shared between the server's threads."""

    def __init__(self, settings: Settings, files: Sequence[str] = (), run: AttachedRun | None = None) -> None:
        """`files` are posts to preview types on. A run keeps its registry in its folder, even with Redis."""
        self.settings = settings
        self.files = files
        self.run = run
        self.closing = threading.Event()
        self.trying = Trying(settings)
        self.own_checkpoint = Checkpoint.open(settings.model)
        self._uses_redis = settings.redis is not None and run is None
        self._opened = ExitStack()
        stream = None
        if self._uses_redis:
            stream = RedisArrivals(self._opened.enter_context(closing(RedisServer.from_settings(settings))))
        self.store = self._opened.enter_context(closing(open_events_store(settings, stream)))
        self.arrivals: Arrivals = stream or StoredArrivals(self.store)
        self._version_lock = threading.Lock()
        self._version = (-LOOK_SECONDS, 0)
        warming = threading.Thread(target=self._warm_up, name="facts")
        warming.start()
        self._opened.callback(warming.join)

    def _warm_up(self) -> None:
        with suppress(StateError, ServiceError):  # the first request will meet it too, and say so
            self.store.facts()

    def close(self) -> None:
        self._opened.close()

    def events_version(self) -> int:
        """However many clients ask, the store is looked at only a few times a second."""
        with self._version_lock:
            if time.monotonic() - self._version[0] >= LOOK_SECONDS:
                self._version = time.monotonic(), self.store.version()
            return self._version[1]

    def in_use(self) -> InUse:
        with self.registry() as registry:
            revision = registry.peek()
        checkpoint, threshold = checkpoint_in_use(revision, self.own_checkpoint), self.settings.threshold
        return InUse(revision, checkpoint, checkpoint.threshold if threshold is None else threshold)

    @contextmanager
    def registry(self) -> Iterator[Registry]:
        settings = self.settings
        log = RedisLog(RedisServer.from_settings(settings)) if self._uses_redis else SqliteLog(settings.state)
        with closing(Registry(log, self.own_checkpoint.seen_types)) as registry:
            yield registry

    @contextmanager
    def corrections(self) -> Iterator[Corrections]:
        """They are kept where the registry is."""
        if self._uses_redis:
            with closing(RedisServer.from_settings(self.settings)) as server:
                yield Corrections(RedisShelf(server))
        else:
            with closing(Corrections(FolderShelf(self.settings.state))) as corrections:
                yield corrections


def _backend(request: Request) -> Backend:
    backend: Backend = request.app.state.backend
    return backend


Behind = Annotated[Backend, Depends(_backend)]
