"""A state folder's stories and alerts, opened for writing.

Each step is one transaction, and an event that comes again changes nothing, so a crash loses and doubles
nothing. `tidings forget` may open the folder at the same time.
"""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

import msgspec

from tidings.config.settings import Settings
from tidings.pipeline.analysis.alerts import AlertBook
from tidings.pipeline.analysis.counting import add_volumes
from tidings.pipeline.analysis.members import Members
from tidings.pipeline.analysis.records import Alert
from tidings.pipeline.analysis.shelves import ALERTS, RECORDS_PER_FILE, STORIES
from tidings.pipeline.analysis.silence import Silences
from tidings.pipeline.analysis.spikes import Spikes
from tidings.pipeline.analysis.stories import story_rows, update_stories
from tidings.pipeline.analysis.tables import HOUR, open_tables
from tidings.pipeline.forgetting.memory import Forgotten
from tidings.pipeline.forgetting.retention import retention_now, without_text
from tidings.pipeline.records import Event, MinuteCount, to_json
from tidings.pipeline.state.database import transaction


class Totals(NamedTuple):
    stories: int
    alerts: int
    has_times: bool


class Analysis:
    def __init__(
        self, settings: Settings, memory: Forgotten, targets: Sequence[str] = (), *, live: bool = False
    ) -> None:
        """New alerts are owed to `targets`. A `live` source is expected to go on."""
        self._settings, self._memory, self._live = settings, memory, live
        self._opened_at = time.time()
        self._has_erased = False
        self._database = database = open_tables(settings.state)
        self._members = Members(database)
        self._book = AlertBook(database, targets)
        self._spikes = Spikes(database, self._book, self._members.grouping.body, settings)
        self._silences = Silences(database, settings.silence_minutes)

    def close(self) -> None:
        self._database.close()

    def add(
        self, events: Sequence[Event], counts: Iterable[MinuteCount], offsets: Mapping[str, int] | None = None
    ) -> int:
        """With the offsets that they end at. Returns how many events were new."""
        with transaction(self._database):
            add_volumes(self._database, counts, time.time() if self._live else None)
            self._database.executemany(
                "INSERT OR REPLACE INTO offsets VALUES (?, ?)", (offsets or {}).items()
            )
            return self._add_events(events)

    def add_before_ledger(
        self, events: Sequence[Event], counts: Sequence[MinuteCount], witness: str | None
    ) -> None:
        """The counts wait for `confirm`. `witness` is one of their posts, which the ledger lacks so far."""
        with transaction(self._database):
            self._add_events(events)
            if witness:
                self._database.execute("INSERT INTO unconfirmed VALUES (?, ?)", (witness, to_json(counts)))

    def confirm(self, is_done: Callable[[str], bool]) -> None:
        """A batch that the ledger lacks will be read and counted again."""
        if not (waiting := self._database.execute("SELECT witness, counts FROM unconfirmed").fetchall()):
            return
        with transaction(self._database):
            for witness, counts in waiting:
                if is_done(witness):
                    decoded = msgspec.json.decode(counts, type=list[MinuteCount])
                    add_volumes(self._database, decoded, time.time() if self._live else None)
            self._database.execute("DELETE FROM unconfirmed")

    def note_registry(self, version: int, types: Iterable[str]) -> None:
        """Without this, a type is known to be in a version only once it has an event in it."""
        with transaction(self._database):
            rows = [(one, version) for one in types]
            self._database.executemany("INSERT OR IGNORE INTO looked_for VALUES (?, ?)", rows)

    def offsets(self) -> dict[str, int]:
        return dict(self._database.execute("SELECT origin, position FROM offsets"))

    def judge(self) -> list[Alert]:
        """Raises the alerts that the news since the last call warrants."""
        with transaction(self._database):
            news = self._database.execute("SELECT grain, at, was_empty FROM unjudged").fetchall()
            silences = list(self._silences.in_posts([at for grain, at, _ in news if grain == HOUR]))
            if self._live:
                silences += self._silences.by_the_clock(time.time(), self._opened_at)
            raised = [*self._spikes.judge(news), *filter(self._book.add, silences)]
            self._database.execute("DELETE FROM unjudged")
            self._members.prune()
        return raised

    def erase(self) -> None:
        """Removes what is forgotten or too old. `publish` then takes it out of the files."""
        self._memory.refresh()
        while self._memory or self._settings.keep_days:
            with transaction(self._database):
                if not (numbers := self._to_erase()):
                    return
                self._book.drop_examples(numbers)
                self._members.remove(numbers)
                self._has_erased = True

    def publish(self) -> None:
        """Brings the parquet files up to date."""
        database = self._database
        if database.execute("SELECT 1 FROM changed_stories").fetchone():
            with transaction(database):
                update_stories(database, self._members.grouping.body)
        # Only now, so that no file shows what a crash would undo.
        if database.execute("SELECT 1 FROM changed_shelves").fetchone():
            with transaction(database):
                self._write_shelves()
        if self._has_erased:  # the log still holds their text
            self._has_erased = bool(database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0])

    def totals(self) -> Totals:
        query = "SELECT (SELECT count(*) FROM stories), (SELECT count(*) FROM alerts), "
        return Totals(*self._database.execute(query + "EXISTS (SELECT 1 FROM volumes)").fetchone())

    def _add_events(self, events: Sequence[Event]) -> int:
        # Inside the transaction, so that nothing is stored after another process has erased it.
        self._memory.refresh()
        self._members.grouping.clear_cache()
        kept = self._memory.kept(events)
        return self._members.add(kept if self._settings.keep_text else map(without_text, kept))

    def _to_erase(self) -> list[int]:
        self._memory.refresh()
        files = self._memory.files
        swept = {name for (name,) in self._database.execute("SELECT file FROM swept")}
        self._database.executemany("DELETE FROM swept WHERE file = ?", zip(swept - files.keys()))
        numbers = set()
        for name in files.keys() - swept:
            numbers.update(self._members.marked(files[name].tobytes()))
            self._database.execute("INSERT INTO swept VALUES (?)", (name,))
        if retention := retention_now(self._settings.keep_days):
            numbers.update(self._members.detected_before(retention.cutoff))
        return sorted(numbers)

    def _write_shelves(self) -> None:
        for name, number in self._database.execute("SELECT name, number FROM changed_shelves").fetchall():
            places = number * RECORDS_PER_FILE, (number + 1) * RECORDS_PER_FILE
            if name == STORIES.name:
                STORIES.write(self._settings.state, number, story_rows(self._database, places))
            else:
                ALERTS.write(self._settings.state, number, self._book.rows(places))
        self._database.execute("DELETE FROM changed_shelves")
