"""The whole pipeline in one process: read, detect, store."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import TYPE_CHECKING

from tidings.config.settings import Settings
from tidings.model import Checkpoint
from tidings.pipeline.corrections.folder_shelf import erase_in_folder
from tidings.pipeline.errors import InputError, Unavailable
from tidings.pipeline.forgetting.deletions import Deletion
from tidings.pipeline.forgetting.marks import marks_of
from tidings.pipeline.forgetting.retention import retention_now, without_text
from tidings.pipeline.records import Event
from tidings.pipeline.registry.registry import Registry
from tidings.pipeline.registry.revisions import Revision
from tidings.pipeline.registry.sqlite_log import SqliteLog
from tidings.pipeline.sources.batches import Batch
from tidings.pipeline.sources.files import Entry, PostFile
from tidings.pipeline.sources.live.source import SourceError
from tidings.pipeline.state.ledger import Cursor
from tidings.pipeline.state.store import Store, open_store
from tidings.workers.analysing import Analysing, analysing
from tidings.workers.detection import Detecting
from tidings.workers.inputs import file_batches
from tidings.workers.live import Choice, follow
from tidings.workers.progress import show_progress
from tidings.workers.signals import StopRequest, stop_requests
from tidings.workers.summary import Tally, say_alert, say_findings, say_summary
from tidings.workers.terminal import say

if TYPE_CHECKING:
    from tidings.pipeline.redis.feed import Feed

_RETRY_SECONDS = 1
_log = logging.getLogger(__name__)

Watch = Callable[[Tally], None]  # called after each batch


def _unwatched(_tally: Tally) -> None:
    pass


def run_locally(
    files: Sequence[PostFile],
    settings: Settings,
    *,
    again: bool,
    only: frozenset[str] | None = None,
    watch: Watch = _unwatched,
) -> None:
    """With `only`, just those types are detected, and so no post counts as done."""
    with _open_run(settings, again, only, live=any(file.size is None for file in files)) as run:
        batches = file_batches(files, settings.batch_size, deletions=True)
        with show_progress(files, run.tally) as update_progress, closing(batches):
            for batch in batches:
                run.process(batch)
                update_progress()
                watch(run.tally)
                if run.stop.signal:
                    break
        run.finish()
    _exit_if_stopped(run.stop)


def run_live(choice: Choice, settings: Settings, *, again: bool, watch: Watch = _unwatched) -> bool:
    """True if it was stopped, and False if the source came to its end."""
    with _open_run(settings, again, None, live=not choice.has_end) as run:
        source = choice.open(run.store.ledger.cursor(choice.cursor_name))
        run.detecting.warm_up()  # before any post is paid for
        batches = follow(source, settings.batch_size, run.stop, say)
        saved = source.cursor
        try:
            with show_progress([], run.tally) as update_progress, closing(batches):
                for batch in batches:
                    moved = batch.cursor if batch.cursor != saved else None
                    if not run.process(batch, Cursor(choice.cursor_name, moved) if moved else None):
                        # A later cursor would pass over this batch.
                        say("Redis is away, so the posts after the saved cursor were not stored.")
                        break
                    saved = batch.cursor
                    update_progress()
                    watch(run.tally)
        except (SourceError, InputError):
            run.finish()  # what came before the failure is as good as ever
            raise
        run.finish()
    if choice.has_end:
        _exit_if_stopped(run.stop)
    return bool(run.stop.signal)


@contextmanager
def _open_run(
    settings: Settings, again: bool, only: frozenset[str] | None, *, live: bool
) -> Iterator["_Run"]:
    checkpoint = Checkpoint.open(settings.model)
    with ExitStack() as stack:
        feed = _open_feed(settings, stack) if settings.redis else None
        store = stack.enter_context(open_store(settings))
        registry = stack.enter_context(closing(Registry(SqliteLog(settings.state), checkpoint.seen_types)))
        registry.current()
        stop = stack.enter_context(stop_requests())
        findings = stack.enter_context(analysing(settings, store.memory, say_alert, live=live))

        def current() -> Revision:
            findings.follow_registry(revision := registry.current())
            return revision

        detecting = Detecting(checkpoint, settings, current, only)
        stack.enter_context(detecting.models.following(registry.current))
        yield _Run(store, detecting, findings, feed, settings, again, stop)


def _left_out(entries: Sequence[Entry], kept: Sequence[Entry]) -> list[Deletion]:
    """For Redis, which may hold reposts of a forgotten author's post that it never saw."""
    return (
        [Deletion(mark=entry.post.identity) for entry in set(entries) - set(kept)]
        if len(kept) < len(entries)
        else []
    )


def _exit_if_stopped(stop: StopRequest) -> None:
    if stop.signal:
        say("Stopped before the end. The same command carries on from here.")
        raise SystemExit(128 + stop.signal)


def _open_feed(settings: Settings, stack: ExitStack) -> "Feed":
    from tidings.pipeline.redis.feed import Feed  # slow to import, and most runs do without
    from tidings.pipeline.redis.server import RedisServer

    return Feed(stack.enter_context(closing(RedisServer.from_settings(settings))), settings)


class _Run:
    def __init__(
        self,
        store: Store,
        detecting: Detecting,
        findings: Analysing,
        feed: "Feed | None",
        settings: Settings,
        again: bool,
        stop: StopRequest,
    ) -> None:
        self.tally = Tally()
        self.store = store
        self.detecting = detecting
        self._findings = findings
        findings.analysis.confirm(store.ledger.is_done)
        self._settings = settings
        self._again = again
        self._feed = feed
        self.stop = stop
        self._published_at = time.monotonic()

    def process(self, batch: Batch, cursor: Cursor | None = None) -> bool:
        """False if it was stopped before the batch could be stored."""
        ledger, memory = self.store.ledger, self.store.memory
        memory.refresh()
        memory.add(batch.deletions)
        entries = memory.screen(batch.entries, lambda entry: marks_of(entry.post))
        to_do = self._not_yet_done(entries)
        outcome = self.detecting.detect(to_do)
        events = outcome.events if self._settings.keep_text else list(map(without_text, outcome.events))
        set_aside = sorted([*batch.set_aside, *outcome.set_aside], key=lambda record: record.line)
        # Redis first: after a crash between the two, it drops the repeats, but could not fill a gap.
        if not self._fed(events, [*batch.deletions, *_left_out(batch.entries, entries)]):
            return False
        if to_do or set_aside or cursor or memory.has_unsaved:
            done = [] if self.detecting.only else outcome.done
            self._findings.before_ledger(events, done, ledger.is_done)
            new_events = self.store.record([post.identity for post in done], events, set_aside, cursor)
            self._findings.analysis.confirm(ledger.is_done)
            self.tally.types.update(event.type for event in new_events)
        self.tally.detected += len(outcome.done)
        self.tally.skipped += len(entries) - len(to_do)
        self.tally.forgotten += len(batch.entries) - len(entries)
        self.tally.deletions += len(batch.deletions)
        self.tally.other_language += outcome.other_language
        self.tally.set_aside.add(set_aside)
        overdue = time.monotonic() - self._published_at >= self._settings.publish_seconds
        if overdue or ledger.unpublished_count >= self._settings.events_per_file:
            self._publish()
        self._findings.keep_up()
        return True

    def finish(self) -> None:
        self._publish(final=True)
        self.store.export_set_aside()
        self._findings.finish(stopped=bool(self.stop.signal))
        say_summary(self.tally, self.store)
        say_findings(self._findings.analysis.totals(), self._settings.state)

    def _publish(self, *, final: bool = False) -> None:
        """Deletions wait for this too, so that a file is rewritten once for many of them."""
        self.tally.removed += self.store.erase(retention_now(self._settings.keep_days), wait=final).events
        self.store.publish()
        erase_in_folder(self._settings)
        if self._feed:
            with suppress(Unavailable):  # the next delivery trims too
                self._feed.erase_corrections()
                if self._settings.keep_days:
                    self._feed.expire()
        self._published_at = time.monotonic()

    def _fed(self, events: Sequence[Event], deletions: Sequence[Deletion]) -> bool:
        """Waits for Redis if it is away. False if the run is stopped meanwhile."""
        if self._feed is None:
            return True
        new = [event for event in events if not self.store.ledger.has_event(event.id)]
        requests, warned = self.store.ledger.unannounced(), False
        while new or deletions or requests:
            try:
                self._feed.deliver(new, deletions=[*requests, *deletions])
                self.store.ledger.mark_announced(requests)
                break
            except Unavailable as error:
                if not warned:
                    _log.warning("%s; waiting for it", error)
                warned = True
                self.stop.sleep(_RETRY_SECONDS)
                if self.stop.signal:
                    return False
        return True

    def _not_yet_done(self, entries: Sequence[Entry]) -> list[Entry]:
        first_copies: dict[str, Entry] = {}
        for entry in entries:
            first_copies.setdefault(entry.post.identity, entry)
        is_done = self.store.ledger.is_done
        return [entry for identity, entry in first_copies.items() if self._again or not is_done(identity)]
