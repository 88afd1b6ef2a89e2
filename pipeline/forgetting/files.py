"""Removes forgotten and expired events from a folder of parquet files.

A file is replaced whole under its own name, so a reader sees either version, and never a row twice. What is
to go is saved in the memory first, so any later sweep finishes one that was cut short.
"""

from contextlib import suppress
from datetime import UTC, datetime
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc

from tidings.pipeline.errors import Overtaken
from tidings.pipeline.forgetting.index import KEY_DIGITS, Index, Marked
from tidings.pipeline.forgetting.marks import MARKED_FIELDS, marks_from
from tidings.pipeline.forgetting.memory import MEMORY_FOLDER, Forgotten
from tidings.pipeline.forgetting.retention import Retention
from tidings.pipeline.parquet import ROW_GROUP_EVENTS, events_writer, open_events
from tidings.pipeline.sinks.folders import Folder
from tidings.pipeline.sinks.series import all_series, settle


class FileEraser:
    def __init__(self, folder: Folder, memory: Forgotten) -> None:
        self.removed = 0
        self._folder = folder
        self._memory = memory
        self._opened: Index | None = None

    def close(self) -> None:
        if self._opened:
            self._opened.close()

    def sweep(self, retention: Retention | None = None, *, wait: bool = True) -> bool:
        """False if it did nothing, since another process is rewriting the folder and `wait` is false."""
        self._memory.save()
        self._memory.refresh()
        if not self._memory and retention is None:
            return True
        with self._folder.rewriting(wait=wait) as is_ours:
            while is_ours:
                # In S3 there is no lock, and another process may merge or replace a file meanwhile.
                with suppress(FileNotFoundError, Overtaken):
                    if not self._erase_due(retention):
                        break
        return is_ours

    @property
    def _index(self) -> Index:
        """Opened on first use, since most folders never see a deletion."""
        self._opened = self._opened or Index(self._folder.within(MEMORY_FOLDER).local_path("index.sqlite"))
        return self._opened

    def _erase_due(self, retention: Retention | None) -> bool:
        """True if it has to look again: what it removed may have reposts in other files."""
        index, folder = self._index, self._folder
        parts = [part for series in all_series(folder) for part in settle(folder, series)]
        known = index.files()
        with index.changing():
            index.drop_files(known.keys() - {part.name for part in parts})
            index.apply(self._memory.files)
        for part in parts:
            if known.get(part.name) != part.written_at:
                self._learn(part.name, part.written_at)
        due = index.due(retention.overdue if retention else None)
        for name in due:
            self._erase(name, retention)
        return bool(due)

    def _learn(self, name: str, written_at: float) -> None:
        index, oldest = self._index, []
        with index.changing(), self._folder.open(name) as source, open_events(source, name) as file:
            index.put_file(name, written_at, None)
            for rows in file.iter_batches(ROW_GROUP_EVENTS, columns=["id", "detected_at", *MARKED_FIELDS]):
                events = _marked(rows)
                index.add(name, events, self._memory.among({m for event in events for m in event.marks}))
                oldest += _oldest(rows)
            index.put_file(name, written_at, min(oldest, default=None))

    def _erase(self, name: str, retention: Retention | None) -> None:
        index, oldest, removed = self._index, [], 0
        doomed = pa.array(index.doomed(name), pa.string())

        def write(source: IO[bytes], target: IO[bytes]) -> bool:
            nonlocal removed
            with (
                open_events(source, name) as file,
                events_writer(target, file.schema_arrow.metadata) as writer,
            ):
                for rows in file.iter_batches(ROW_GROUP_EVENTS):
                    kept = self._kept(name, rows, doomed, retention)
                    removed += len(rows) - len(kept)
                    oldest.extend(_oldest(kept))
                    if len(kept):
                        writer.write_batch(kept)
            self._memory.save()  # once the rows are gone, nothing else could lead to their reposts
            return removed > 0

        with index.changing():
            self._folder.rewrite(name, write)
            index.clear_doomed(name)
            index.put_file(name, self._folder.listing(name).get(name, 0), min(oldest, default=None))
        self.removed += removed

    def _kept(
        self, name: str, rows: pa.RecordBatch, doomed: pa.Array, retention: Retention | None
    ) -> pa.RecordBatch:
        suspects = _marked(rows.filter(pc.is_in(pc.utf8_slice_codeunits(rows["id"], 0, KEY_DIGITS), doomed)))
        spared = self._memory.screen(suspects, lambda event: event.marks)
        forgotten = {event.event_id for event in suspects} - {event.event_id for event in spared}
        goes = pc.is_in(rows["id"], pa.array(forgotten, pa.string()))
        if retention:
            goes = pc.or_(goes, pc.less(rows["detected_at"], datetime.fromtimestamp(retention.cutoff, UTC)))
        self._index.remove(name, _marked(rows.filter(goes)))
        return rows.filter(pc.invert(goes))


def _marked(rows: pa.RecordBatch) -> list[Marked]:
    columns = (rows[name].to_pylist() for name in ("id", *MARKED_FIELDS))
    return [Marked(event_id, marks_from(*fields)) for event_id, *fields in zip(*columns, strict=True)]


def _oldest(rows: pa.RecordBatch) -> list[float]:
    return [pc.min(rows["detected_at"]).value / 1e6] if len(rows) else []
