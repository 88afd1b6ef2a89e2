"""What a worker shows of itself: Prometheus metrics, and whether it is alive and ready."""

import logging
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    generate_latest,
)

from tidings.config.addresses import split_address
from tidings.config.settings import Settings
from tidings.pipeline.errors import ServiceError
from tidings.workers.logs import log_as_worker
from tidings.workers.terminal import counted

_STUCK_SECONDS = 300
_BATCH_SIZES = (1, 4, 16, 64, 256, 1024, 4096, 16384)
_log = logging.getLogger(__name__)


class Monitor:
    def __init__(self) -> None:
        self.problem: str | None = "starting"
        self._beat_at = time.monotonic()
        self._metrics = metrics = CollectorRegistry()
        ProcessCollector(registry=metrics)
        self._records = Counter("tidings_records", "Records taken in", registry=metrics)
        self.events = Counter("tidings_events", "Events published or stored", registry=metrics)
        self.repeats = Counter("tidings_repeats", "Events dropped as repeats", registry=metrics)
        self.other_language = Counter(
            "tidings_other_language_posts", "Posts skipped for their language", registry=metrics
        )
        self._dead = Counter("tidings_dead_records", "Records sent to the dead topic", registry=metrics)
        self.retries = Counter("tidings_retries", "Times that work was tried again", registry=metrics)
        self.lag = Gauge("tidings_lag_offsets", "Offsets left in this worker's partitions", registry=metrics)
        self.registry_version = Gauge("tidings_registry_version", "The registry in use", registry=metrics)
        self.model_behind = Gauge(
            "tidings_model_behind", "1 while the registry's model cannot be loaded", registry=metrics
        )
        self._batch_records = Histogram(
            "tidings_batch_records", "Records in a batch", buckets=_BATCH_SIZES, registry=metrics
        )
        self._batch_seconds = Histogram("tidings_batch_seconds", "Time for a whole batch", registry=metrics)
        self.stage_seconds = Histogram(
            "tidings_stage_seconds", "Time for one stage of a batch", ["stage"], registry=metrics
        )
        ready = Gauge("tidings_ready", "1 while the worker can work", registry=metrics)
        ready.set_function(lambda: self.problem is None)

    def beat(self) -> None:
        """The main loop calls this to show that it turns."""
        self._beat_at = time.monotonic()

    def batch_done(self, records: int, seconds: float) -> None:
        self._records.inc(records)
        self._batch_records.observe(records)
        self._batch_seconds.observe(seconds)

    def set_aside(self, records: int) -> None:
        if records:
            self._dead.inc(records)
            _log.warning("Set aside %s; `tidings dead list` says why", counted(records, "record"))

    def answer(self, path: str) -> tuple[HTTPStatus, bytes]:
        if path == "/metrics":
            return HTTPStatus.OK, generate_latest(self._metrics)
        if path not in ("/healthz", "/readyz"):
            return HTTPStatus.NOT_FOUND, b"try /metrics, /healthz or /readyz\n"
        silence = time.monotonic() - self._beat_at
        problem = self.problem if path == "/readyz" else None
        if silence > _STUCK_SECONDS:
            problem = f"the main loop has not turned for {silence:.0f} s"
        if problem:
            return HTTPStatus.SERVICE_UNAVAILABLE, f"{problem}\n".encode()
        return HTTPStatus.OK, b"ok\n"


@contextmanager
def monitored(worker: str, settings: Settings) -> Iterator[Monitor]:
    """Starts a worker's logs, and its endpoints if it has an address to listen on."""
    log_as_worker(worker, settings)
    monitor = Monitor()
    if settings.listen is None:
        yield monitor
        return
    with _server(settings.listen, monitor) as server:
        threading.Thread(target=server.serve_forever, name="monitor", daemon=True).start()
        try:
            yield monitor
        finally:
            server.shutdown()


def _server(address: str, monitor: Monitor) -> ThreadingHTTPServer:
    host, port = split_address(address)

    class Server(ThreadingHTTPServer):
        address_family = socket.AF_INET6 if ":" in host else socket.AF_INET

        def handle_error(self, *_: object, **__: object) -> None:
            """A probe that hangs up early is no news."""

    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            path = self.path.partition("?")[0]
            status, body = monitor.answer(path)
            self.send_response(status)
            self.send_header("Content-Type", CONTENT_TYPE_LATEST if path == "/metrics" else "text/plain")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: object, **__: object) -> None:
            """Probes would drown the log."""

    try:
        return Server((host, port), Handler)
    except OSError as error:
        raise ServiceError(f"cannot listen on {address}: {error.strerror}") from error
