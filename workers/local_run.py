"""The whole pipeline in one process: read, detect, store."""

import time
from collections.abc import Sequence
from contextlib import closing

from tidings.config.settings import Settings
from tidings.model import Checkpoint
from tidings.pipeline.sources.batches import Batch, read_batches
from tidings.pipeline.sources.files import Entry, PostFile
from tidings.pipeline.state.store import Store, open_store
from tidings.workers.detection import Detecting
from tidings.workers.progress import show_progress
from tidings.workers.signals import stop_requests
from tidings.workers.summary import Tally, say_summary
from tidings.workers.terminal import say


def run_locally(files: Sequence[PostFile], settings: Settings, *, again: bool) -> None:
    checkpoint = Checkpoint.open(settings.model)
    batches = (batch for file in files for batch in read_batches(file, settings.batch_size))
    with (
        open_store(settings.state) as store,
        closing(Detecting(checkpoint, settings, use_registry=True)) as detecting,
        stop_requests() as stop,
    ):
        run = _Run(store, detecting, settings, again)
        with show_progress(files, run.tally) as update_progress:
            for batch in batches:
                run.process(batch)
                update_progress()
                if stop.signal:
                    break
        run.publish()
        store.export_set_aside()
        say_summary(run.tally, store)
    if stop.signal:
        say("Stopped before the end. The same command carries on from here.")
        raise SystemExit(128 + stop.signal)


class _Run:
    def __init__(self, store: Store, detecting: Detecting, settings: Settings, again: bool) -> None:
        self.tally = Tally()
        self._store = store
        self._detecting = detecting
        self._settings = settings
        self._again = again
        self._published_at = time.monotonic()

    def process(self, batch: Batch) -> None:
        ledger = self._store.ledger
        to_do = self._not_yet_done(batch.entries)
        outcome = self._detecting.detect(to_do)
        set_aside = sorted([*batch.set_aside, *outcome.set_aside], key=lambda record: record.line)
        if to_do or set_aside:
            new_events = ledger.record((post.identity for post in outcome.done), outcome.events, set_aside)
            self.tally.types.update(event.type for event in new_events)
        self.tally.detected += len(outcome.done)
        self.tally.skipped += len(batch.entries) - len(to_do)
        self.tally.set_aside.add(set_aside)
        overdue = time.monotonic() - self._published_at >= self._settings.publish_seconds
        if overdue or ledger.unpublished_count >= self._settings.events_per_file:
            self.publish()

    def publish(self) -> None:
        self._store.publish()
        self._published_at = time.monotonic()

    def _not_yet_done(self, entries: Sequence[Entry]) -> list[Entry]:
        first_copies: dict[str, Entry] = {}
        for entry in entries:
            first_copies.setdefault(entry.post.identity, entry)
        is_done = self._store.ledger.is_done
        return [entry for identity, entry in first_copies.items() if self._again or not is_done(identity)]
