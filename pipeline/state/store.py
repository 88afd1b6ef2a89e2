"""A state folder opened for writing, which stores each event exactly once.

Events wait in the ledger, committed with their posts' progress, until there are enough for a file. Publishing
writes a hidden file, commits that in the ledger, and renames it. So a hidden file that is found at the start
is renamed if the ledger has it, and deleted if not.

`tidings forget` opens the folder beside a run. Each takes a short lock for every step, and a run looks at the
memory of deletions inside that lock, so nothing is stored after it has been forgotten.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from tidings.config.settings import Settings
from tidings.pipeline.errors import StateError
from tidings.pipeline.forgetting.files import FileEraser
from tidings.pipeline.forgetting.marks import marks_in
from tidings.pipeline.forgetting.memory import Forgotten
from tidings.pipeline.forgetting.retention import Retention
from tidings.pipeline.parquet import EVENTS_FOLDER, write_events
from tidings.pipeline.records import Event, SetAside
from tidings.pipeline.sinks.folders import LocalFolder
from tidings.pipeline.sinks.series import settle
from tidings.pipeline.state.durable import hidden, reveal, write_hidden
from tidings.pipeline.state.ledger import Cursor, Erased, Ledger

LEDGER_FILE = "progress.sqlite"


class Store:
    def __init__(self, settings: Settings) -> None:
        self.events_folder = settings.state / EVENTS_FOLDER
        self.set_aside_file = settings.state / "set-aside.jsonl"
        self.memory = Forgotten(LocalFolder(self.events_folder), settings.deletion_ids)
        self._files = FileEraser(LocalFolder(self.events_folder), self.memory)
        self._step = FileLock(settings.state / "step.lock")
        with self._step:
            self.ledger = Ledger(settings.state / LEDGER_FILE, keep_text=settings.keep_text)

    def close(self) -> None:
        self._files.close()
        self.ledger.close()

    def record(
        self,
        identities: Iterable[str],
        events: Sequence[Event],
        set_aside: Sequence[SetAside],
        cursor: Cursor | None,
    ) -> list[Event]:
        """As the ledger's, without what has been forgotten."""
        with self._step:
            self.memory.refresh()
            events = self.memory.kept(events)
            if self.memory:
                set_aside = [record for record in set_aside if not self.memory.among(marks_in(record.raw))]
            self.memory.save()  # before the cursor passes the notices
            return self.ledger.record(identities, events, set_aside, cursor)

    def publish(self) -> None:
        """Move the waiting events to a new parquet file."""
        with self._step:
            number = self.ledger.part_count()
            # Part 0 is empty: it gives the folder its columns before there are any events.
            if number == 0 or self.ledger.unpublished_count:
                with write_hidden(self._part(number)) as file:
                    write_events(file, self.ledger.unpublished())
                self.ledger.mark_published(number)
                reveal(self._part(number))

    def erase(self, retention: Retention | None, *, wait: bool = True) -> Erased:
        """Removes all that is forgotten or too old. Without `wait`, it leaves files that are being merged."""
        self.memory.refresh()
        events = set_aside = 0
        while self.memory or retention:
            with self._step:
                self._finish_publishing()
                erased = self.ledger.erase(self.memory, retention.cutoff if retention else 0)
                self.export_set_aside()
                self.ledger.empty_log()
            before = self._files.removed
            self._files.sweep(retention, wait=wait)
            events, set_aside = (
                events + erased.events + self._files.removed - before,
                set_aside + erased.set_aside,
            )
            if not erased.events and self._files.removed == before:  # or their reposts may be elsewhere
                break
        return Erased(events, set_aside)

    def export_set_aside(self) -> None:
        with self._step:
            if self.ledger.has_set_aside():
                with write_hidden(self.set_aside_file) as file:
                    file.writelines(record + b"\n" for record in self.ledger.set_aside_as_json())
                reveal(self.set_aside_file)
            else:
                self.set_aside_file.unlink(missing_ok=True)
                hidden(self.set_aside_file).unlink(missing_ok=True)

    def recover(self) -> None:
        self.events_folder.mkdir(exist_ok=True)
        settle(LocalFolder(self.events_folder), "part")  # `tidings compact` may have been interrupted
        count = self.ledger.part_count()
        if any(path.name >= self._part(count).name for path in self.events_folder.glob("part-*.parquet")):
            raise StateError(
                f"{self.events_folder} holds files that progress.sqlite has no record of; "
                "restore that file, or use a new --state"
            )
        with self._step:
            self._finish_publishing()
        if count == 0:
            self.publish()

    def _finish_publishing(self) -> None:
        count = self.ledger.part_count()
        hidden(self._part(count)).unlink(missing_ok=True)
        if count and hidden(self._part(count - 1)).exists():
            reveal(self._part(count - 1))

    def _part(self, number: int) -> Path:
        return self.events_folder / f"part-{number:08}.parquet"


@contextmanager
def open_store(settings: Settings) -> Iterator[Store]:
    """Lock the folder, and finish whatever a crash interrupted."""
    with _only_writer(settings.state), closing(Store(settings)) as store:
        store.recover()
        yield store


@contextmanager
def _only_writer(state: Path) -> Iterator[None]:
    """The system drops this lock when its process dies, so none is ever left behind."""
    lock = FileLock(state / "run.lock")
    try:
        state.mkdir(parents=True, exist_ok=True)
        lock.acquire(blocking=False)
    except Timeout as error:
        raise StateError(f"another `tidings run` is using {state}; wait, or use another --state") from error
    except OSError as error:
        raise StateError(f"{state}: cannot be the state folder: {error.strerror}") from error
    try:
        yield
    finally:
        lock.release()
