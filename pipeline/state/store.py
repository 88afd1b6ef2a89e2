"""A state folder opened for writing, which stores each event exactly once.

Events wait in the ledger, committed with their posts' progress, until there are enough for a file. Publishing
writes a hidden file, commits that in the ledger, and renames it. So a hidden file that is found at the start
is renamed if the ledger has it, and deleted if not.
"""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from tidings.pipeline.errors import StateError
from tidings.pipeline.parquet import EVENTS_FOLDER, write_events
from tidings.pipeline.sinks.folders import LocalFolder
from tidings.pipeline.sinks.series import settle
from tidings.pipeline.state.durable import hidden, reveal, write_hidden
from tidings.pipeline.state.ledger import Ledger


class Store:
    def __init__(self, state: Path, ledger: Ledger) -> None:
        self.ledger = ledger
        self.events_folder = state / EVENTS_FOLDER
        self.set_aside_file = state / "set-aside.jsonl"

    def publish(self) -> None:
        """Move the waiting events to a new parquet file."""
        number = self.ledger.part_count()
        # Part 0 is empty: it gives the folder its columns before there are any events.
        if number == 0 or self.ledger.unpublished_count:
            with write_hidden(self._part(number)) as file:
                write_events(file, self.ledger.unpublished())
            self.ledger.mark_published(number)
            reveal(self._part(number))

    def export_set_aside(self) -> None:
        if self.ledger.has_set_aside():
            with write_hidden(self.set_aside_file) as file:
                file.writelines(record + b"\n" for record in self.ledger.set_aside_as_json())
            reveal(self.set_aside_file)

    def recover(self) -> None:
        self.events_folder.mkdir(exist_ok=True)
        settle(LocalFolder(self.events_folder), "part")  # `tidings compact` may have been interrupted
        count = self.ledger.part_count()
        if any(path.name >= self._part(count).name for path in self.events_folder.glob("part-*.parquet")):
            raise StateError(
                f"{self.events_folder} holds files that progress.sqlite has no record of; "
                "restore that file, or use a new --state"
            )
        hidden(self._part(count)).unlink(missing_ok=True)
        if count == 0:
            self.publish()
        elif hidden(self._part(count - 1)).exists():
            reveal(self._part(count - 1))

    def _part(self, number: int) -> Path:
        return self.events_folder / f"part-{number:08}.parquet"


@contextmanager
def open_store(state: Path) -> Iterator[Store]:
    """Lock the folder, and finish whatever a crash interrupted."""
    with _only_writer(state), closing(Ledger(state / "progress.sqlite")) as ledger:
        store = Store(state, ledger)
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
