"""Sends files of posts to Kafka. It resumes each file where an earlier replay stopped."""

import hashlib
import itertools
import logging
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from tidings.config.settings import Settings
from tidings.pipeline.forgetting.deletions import Deletion
from tidings.pipeline.kafka.cluster import Cluster
from tidings.pipeline.kafka.dead import INGEST
from tidings.pipeline.kafka.messages import Message
from tidings.pipeline.kafka.progress import Progress
from tidings.pipeline.kafka.publisher import Publisher
from tidings.pipeline.records import digest
from tidings.pipeline.sources.batches import read_batches
from tidings.pipeline.sources.files import Entry, PostFile
from tidings.pipeline.sources.folders import Opened
from tidings.pipeline.sources.interpreter import Item
from tidings.workers.monitor import Monitor, monitored
from tidings.workers.pacing import Pace
from tidings.workers.sending import Sender, as_message
from tidings.workers.signals import StopRequest, stop_requests

_BATCH_RECORDS = 2_000
_BATCH_BYTES = 2_000_000
_LINGER_SECONDS = 0.05
_LONG_WAIT_SECONDS = 30
_REPORT_SECONDS = 30
_log = logging.getLogger(__name__)


def replay_files(opened: Opened, settings: Settings, pace: Pace, *, again: bool) -> None:
    cluster = Cluster(settings)
    paths = [str(Path(file.name).resolve()) for file in opened.files if file.size is not None]
    name = settings.worker_id or (digest(*paths) if paths else None)
    with (
        monitored(INGEST, settings) as monitor,
        stop_requests() as stop,
        closing(Publisher(cluster, INGEST, name, settings.session_seconds)) as publisher,
    ):
        for reason in opened.skipped:
            _log.warning("Skipped %s", reason)
        replay = _Replay(Sender(cluster, publisher, monitor, stop), pace, monitor, stop, again)
        for file in itertools.takewhile(lambda _: not stop.signal, opened.files):
            replay.send(file)
    if stop.signal:
        _log.info("Stopped before the end. The same command carries on from here.")
        raise SystemExit(128 + stop.signal)


class _Position:
    """How many records of a file have been read, and a checksum of them."""

    def __init__(self, key: str) -> None:
        self._key = key
        self._records = 0
        self._checksum = hashlib.sha256()

    def advance(self, item: Item) -> None:
        self._records += 1
        self._checksum.update(_mark(item).encode())

    def progress(self) -> Progress:
        return Progress(key=self._key, records=self._records, checksum=self._checksum.hexdigest())


class _Replay:
    def __init__(self, sender: Sender, pace: Pace, monitor: Monitor, stop: StopRequest, again: bool) -> None:
        self._sender = sender
        self._pace = pace
        self._monitor = monitor
        self._stop = stop
        self._again = again
        self._position: _Position | None = None
        self._batch: list[Message] = []
        self._batch_bytes = 0
        self._batch_started = 0.0
        self._reported_at = time.monotonic()

    def send(self, file: PostFile) -> None:
        self._pace.restart_clock()
        self._position = None
        posts_before, dead_before = self._sender.posts, self._sender.set_aside
        deletions_before = self._sender.deletions
        items = _from_pipe(file) if file.size is None else self._resume(file)
        skipped = self._position.progress().records if self._position else 0
        for item in items:
            self._monitor.beat()
            if isinstance(item, Entry):
                self._wait(self._pace.wait(item.post.created_at, time.monotonic()))
            if self._stop.signal:
                break
            if item is not None:
                self._add(item)
            if item is None or len(self._batch) >= _BATCH_RECORDS or self._batch_bytes >= _BATCH_BYTES:
                self._commit()
            self._report_if_due(file)
        self._commit()
        for message in file.report.messages():
            _log.warning("%s", message)
        fields = {
            "posts": self._sender.posts - posts_before,
            "deletions": self._sender.deletions - deletions_before,
            "set_aside": self._sender.set_aside - dead_before,
            "sent_before": skipped,
        }
        _log.info("Replayed %s", file.name, extra={"fields": fields})
        if skipped and not (fields["posts"] or fields["set_aside"] or self._stop.signal):
            _log.info("All of it had been sent before; --again sends it anyway")

    def _report_if_due(self, file: PostFile) -> None:
        if time.monotonic() - self._reported_at >= _REPORT_SECONDS:
            self._reported_at, fields = time.monotonic(), {"posts": self._sender.posts}
            if file.size:
                fields["percent_of_file"] = min(100 * file.bytes_read // file.size, 100)
            _log.info("Replaying %s", file.name, extra={"fields": fields})

    def _resume(self, file: PostFile) -> Iterator[Item]:
        """The records that are still to be sent: all of them, unless the file starts with those sent."""
        if (first := next(file.with_deletions(), None)) is None:
            return iter(())
        key = self._sender.key(Path(file.name).name, _mark(first))
        if (earlier := self._sender.progress.get(key)) and not self._again:
            items, self._position = file.with_deletions(), _Position(key)
            for item in itertools.islice(items, earlier.records):
                self._position.advance(item)
                self._monitor.beat()
                if self._stop.signal:
                    return iter(())
            if self._position.progress() == earlier:
                return items
            _log.warning("%s has changed since it was sent, so all of it is sent again", file.name)
        self._position = _Position(key)
        return file.with_deletions()

    def _wait(self, seconds: float) -> None:
        due = time.monotonic() + seconds
        if seconds and due - self._batch_started >= _LINGER_SECONDS:
            self._commit()
        if seconds > _LONG_WAIT_SECONDS:
            _log.info("The next post is due in %.0f s", seconds)
        while not self._stop.signal and (left := due - time.monotonic()) > 0:
            self._monitor.beat()
            self._stop.sleep(min(left, 1))

    def _add(self, item: Item) -> None:
        if not self._batch:
            self._batch_started = time.monotonic()
        self._batch.append(as_message(item))
        self._batch_bytes += len(self._batch[-1].value)
        if self._position:
            self._position.advance(item)

    def _commit(self) -> None:
        batch, self._batch, self._batch_bytes = self._batch, [], 0
        if batch:
            self._sender.send(batch, self._position.progress() if self._position else None)


def _from_pipe(file: PostFile) -> Iterator[Item | None]:
    """None whenever what has arrived should be sent."""
    for batch in read_batches(file, _BATCH_RECORDS, deletions=True):
        yield from (*batch.set_aside, *batch.entries, *batch.deletions, None)


def _mark(item: Item) -> str:
    if isinstance(item, Deletion):
        return digest("delete", item.mark)
    return item.post.identity if isinstance(item, Entry) else digest(item.raw)
