"""Follows a registry from a thread, so that detection never waits for Redis."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tidings.pipeline.errors import ServiceError, StateError
from tidings.pipeline.registry.registry import Registry
from tidings.pipeline.registry.revisions import Revision

_SECONDS_BETWEEN_LOOKS = 0.1
_log = logging.getLogger(__name__)


@contextmanager
def watching(registry: Registry) -> Iterator[Callable[[], Revision]]:
    """Gives a function that returns the last version that could be read."""
    latest = registry.current()
    done = threading.Event()

    def follow() -> None:
        nonlocal latest
        away = False
        while not done.wait(_SECONDS_BETWEEN_LOOKS):
            try:
                revision = registry.current()
            except (ServiceError, StateError) as error:
                if not away:
                    _log.warning("%s; going on with version %d of the registry", error, latest.version)
                away = True
                continue
            is_news, latest = away or revision is not latest, revision
            if is_news:
                _log.info("Using version %d of the registry", revision.version)
            away = False

    thread = threading.Thread(target=follow, name="registry", daemon=True)
    thread.start()
    try:
        yield lambda: latest
    finally:
        done.set()
        thread.join()
