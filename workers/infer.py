"""The worker that turns the posts topic into the events topic."""

import logging
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing
from typing import NamedTuple

from tidings.config.settings import Settings
from tidings.model import Checkpoint
from tidings.pipeline.errors import BadRecord
from tidings.pipeline.forgetting.deletions import decode_deletion
from tidings.pipeline.forgetting.retention import without_text
from tidings.pipeline.kafka.cluster import Cluster, Kind
from tidings.pipeline.kafka.dead import INFER
from tidings.pipeline.kafka.erasure import shorten_retention
from tidings.pipeline.kafka.member import Member, Offsets
from tidings.pipeline.kafka.messages import (
    Message,
    Received,
    count_messages,
    decode_post,
    deletion_message,
    event_message,
    is_deletion,
    rejection,
)
from tidings.pipeline.kafka.publisher import Publisher
from tidings.pipeline.redis.server import RedisServer
from tidings.pipeline.registry.redis_log import RedisLog
from tidings.pipeline.registry.registry import Registry
from tidings.pipeline.registry.watch import watching
from tidings.pipeline.sources.files import Entry
from tidings.workers.budget import Budget, estimate_tokens
from tidings.workers.detection import Detecting
from tidings.workers.loop import Worker
from tidings.workers.monitor import Monitor, monitored
from tidings.workers.screen import Screen
from tidings.workers.signals import stop_requests

_log = logging.getLogger(__name__)


def run_infer(settings: Settings) -> None:
    with ExitStack() as stack:
        monitor = stack.enter_context(monitored(INFER, settings))
        stop = stack.enter_context(stop_requests())
        checkpoint, cluster, current = Checkpoint.open(settings.model), Cluster(settings), None
        screen = Screen(None)
        if settings.redis or not settings.all_types:
            server = RedisServer.from_settings(settings)
            registry = Registry(RedisLog(server), checkpoint.seen_types)
            screen = screen if settings.all_types else Screen(server)
            latest = current = stack.enter_context(watching(stack.enter_context(closing(registry))))
            monitor.registry_version.set_function(lambda: latest().version)
        cluster.topics(create=True)
        shorten_retention(cluster)
        detecting = Detecting(checkpoint, settings, current)
        if current:
            stack.enter_context(detecting.models.following(current))
        monitor.model_behind.set_function(lambda: detecting.models.is_behind)
        model = detecting.warm_up()  # before joining, so that no partition waits for the model to load
        _log.info("Started", extra={"fields": {"kafka": cluster.address, "model": model.name}})
        publisher = Publisher(cluster, INFER, settings.worker_id, settings.session_seconds)
        stage = InferStage(detecting, screen, stack.enter_context(closing(publisher)), settings, monitor)
        Worker(cluster, stage, settings, monitor, stop).run()


class _Done(NamedTuple):
    """A batch that is ready to commit."""

    messages: list[Message]
    offsets: Offsets
    records: int
    other_language: int
    seconds: float


class InferStage:
    """A batch's events, counts, dead records and offsets are one transaction.

    If more posts are waiting, it is committed while the model reads those.
    """

    group = INFER
    source: Kind = "posts"

    def __init__(
        self, detecting: Detecting, screen: Screen, publisher: Publisher, settings: Settings, monitor: Monitor
    ) -> None:
        self._detecting = detecting
        self._screen = screen
        self._publisher = publisher
        self._settings = settings
        self._monitor = monitor
        self._budget = Budget(settings.batch_tokens, settings.batch_seconds)
        self._held: _Done | None = None

    def stored(self, member: Member, partitions: Sequence[int]) -> Offsets:
        self._held = None
        self._publisher.connect()
        return member.committed(partitions)

    def step(self, member: Member) -> int:
        budget = self._budget.tokens
        records, offsets = member.next_batch(estimate_tokens, budget, self._settings.batch_wait_seconds)
        if not records:
            self.drain(member)
            if offsets:
                self._publisher.publish([], member.consumed(offsets))
            return 0
        tokens = sum(map(estimate_tokens, records))

        def meanwhile() -> None:
            self.drain(member)
            if tokens >= budget:
                member.read_ahead(2 * len(records))

        done = member.while_polling(lambda: self._process(records, offsets), self._monitor.beat, meanwhile)
        self._budget.observe(tokens, done.seconds)
        self._held = done
        if not member.has_more():
            self.drain(member)
        return len(records) if member.positioned else 0

    def drain(self, member: Member) -> None:
        done, self._held = self._held, None
        if done is None:
            return
        if not member.positioned:  # the partitions may be someone else's by now
            member.rewind()  # so that no later batch is committed past this one
            return
        monitor, started, messages = self._monitor, time.monotonic(), done.messages
        with monitor.stage_seconds.labels("commit").time():
            self._publisher.publish(messages, member.consumed(done.offsets))
        monitor.batch_done(done.records, done.seconds + time.monotonic() - started)
        monitor.events.inc(sum(message.kind == "events" and not is_deletion(message) for message in messages))
        monitor.other_language.inc(done.other_language)
        monitor.set_aside(sum(message.kind == "dead" for message in messages))

    def _process(self, records: Sequence[Received], offsets: Offsets) -> _Done:
        started = time.monotonic()
        entries, deletions, dead = [], [], []
        with self._monitor.stage_seconds.labels("decode").time():
            for record in records:
                try:
                    if deletion := decode_deletion(record.value):
                        deletions.append(deletion)
                        continue
                    post = decode_post(record.value, self._settings.max_post_chars)
                    entries.append(Entry(post, record.origin, record.offset))
                except BadRecord as error:
                    dead.append(rejection(INFER, record, str(error)))
        entries, deletions = self._screen.apply(entries, deletions)
        with self._monitor.stage_seconds.labels("detect").time():
            outcome = self._detecting.detect(entries)
        by_place = {(record.origin, record.offset): record for record in records}
        dead += (rejection(INFER, by_place[one.file, one.line], one.reason) for one in outcome.set_aside)
        events = outcome.events if self._settings.keep_text else map(without_text, outcome.events)
        passed_on = (deletion_message("events", deletion) for deletion in deletions)
        messages = [*passed_on, *map(event_message, events), *count_messages(outcome.done), *dead]
        return _Done(messages, offsets, len(records), outcome.other_language, time.monotonic() - started)
