"""The parquet sink. Each Kafka partition has a numbered series of files, and a file is its own commit.

A file records the offset that it reaches, and is created only if its number is free. So of two workers
that both believe they have a partition, one adds the next file, and the other has to start again from it.
"""

import time
from collections.abc import Iterable, Mapping, Sequence
from typing import IO

from tidings.config.settings import Settings
from tidings.pipeline.errors import Overtaken
from tidings.pipeline.forgetting.deletions import Deletion
from tidings.pipeline.forgetting.files import FileEraser
from tidings.pipeline.forgetting.memory import Forgotten
from tidings.pipeline.forgetting.retention import retention_now
from tidings.pipeline.parquet import open_events, write_events
from tidings.pipeline.records import Event
from tidings.pipeline.sinks.folders import Folder
from tidings.pipeline.sinks.series import Part, settle
from tidings.pipeline.sinks.staging import Staging

_TOPIC, _OFFSET = b"tidings.topic", b"tidings.offset"
_COLUMNS_FILE = "columns.parquet"
_QUIET_SHARE = 0.1  # of publish_seconds
_SAVE_SECONDS = 10  # each save of delete notices is a file


class ParquetSink:
    def __init__(self, folder: Folder, settings: Settings) -> None:
        self.location = folder.location
        self._folder = folder
        self._settings = settings
        self._writers: dict[int, _Writer] = {}
        self._heard_at = time.monotonic()
        # Gives the folder its columns before there are events, and shows now that it can be written.
        folder.create(_COLUMNS_FILE, lambda file: write_events(file, []))
        self._memory = Forgotten(folder, settings.deletion_ids)
        self._eraser = FileEraser(folder, self._memory)
        self._saved_at = self._swept_at = time.monotonic()
        self._is_requested = False

    def resume(self, topic_identity: str, partitions: Sequence[int]) -> Mapping[int, int]:
        for number in self._writers.keys() - partitions:
            self._writers.pop(number).close()
        for number in partitions:
            if number not in self._writers:
                self._writers[number] = _Writer(self._folder, f"p{number:03}", self._memory, self._settings)
            self._writers[number].catch_up(topic_identity)
        return self._offsets()

    def write(
        self,
        events: Mapping[int, Sequence[Event]],
        offsets: Mapping[int, int],
        deletions: Sequence[Deletion] = (),
    ) -> int:
        if any(events.values()):
            self._heard_at = time.monotonic()
        self._memory.add(deletions)
        self._is_requested |= any(deletion.requested for deletion in deletions)
        return sum(self._writers[n].add(events.get(n, []), offset) for n, offset in offsets.items())

    def flush(self, *, final: bool) -> Mapping[int, int]:
        now, patience = time.monotonic(), self._settings.publish_seconds
        quiet = now - self._heard_at >= patience * _QUIET_SHARE
        for writer in self._writers.values():
            if writer.waiting_since is not None and (
                final or quiet or self._is_requested or now - writer.waiting_since >= patience
            ):
                writer.publish()
        if now - self._saved_at >= _SAVE_SECONDS:
            self._memory.save()
            self._saved_at = now
        is_urgent = final or self._is_requested
        is_due = is_urgent or now - self._swept_at >= patience
        if is_due and self._eraser.sweep(retention_now(self._settings.keep_days), wait=is_urgent):
            self._swept_at, self._is_requested = time.monotonic(), False
        return self._offsets()

    def forgotten_among(self, marks: Iterable[str]) -> set[str]:
        return self._memory.among(marks)

    def close(self) -> None:
        self._eraser.close()
        for writer in self._writers.values():
            writer.close()

    def _offsets(self) -> dict[int, int]:
        return {
            n: writer.safe_offset for n, writer in self._writers.items() if writer.safe_offset is not None
        }


class _Writer:
    def __init__(self, folder: Folder, series: str, memory: Forgotten, settings: Settings) -> None:
        self.waiting_since: float | None = None
        self.safe_offset: int | None = None
        self._folder = folder
        self._series = series
        self._memory = memory
        self._settings = settings
        self._window = settings.dedupe_days * 86_400
        self._staging = Staging()
        self._last = 0  # the number of the newest file whose ids are known
        self._topic = ""
        self._offset = 0

    def close(self) -> None:
        self._staging.close()

    def catch_up(self, topic_identity: str) -> None:
        self._topic, self.waiting_since, self.safe_offset = topic_identity, None, None
        self._staging.clear_waiting(stored=False)
        parts = settle(self._folder, self._series)
        if _newest(parts) < self._last:  # files have been deleted, so their events are wanted again
            self._staging.close()
            self._staging, self._last = Staging(), 0
        try:
            self._load_ids([part for part in parts if part.last > self._last])
            if parts:
                with self._folder.open(parts[-1].name) as source, open_events(source, parts[-1].name) as file:
                    notes = file.schema_arrow.metadata
                if notes.get(_TOPIC) == topic_identity.encode():
                    self.safe_offset = int(notes[_OFFSET])
        except FileNotFoundError as error:
            raise Overtaken(f"files in {self._folder.location} were merged meanwhile") from error
        self._last = _newest(parts)

    def add(self, events: Sequence[Event], offset: int) -> int:
        self._offset = offset
        added = self._staging.add(self._memory.kept(events), time.time(), self._window)
        if self.waiting_since is None:
            # Repeats alone also get a file: read again after the window, they would count as new.
            if events:
                self.waiting_since = time.monotonic()
            else:
                self.safe_offset = offset
        if self._staging.waiting_count >= self._settings.events_per_file:
            self.publish()
        return added

    def publish(self) -> None:
        part = Part(self._series, self._last + 1, self._last + 1)
        self._memory.refresh()
        # A number is also free once its file has been merged, hence the look before, and the one after.
        if _newest(settle(self._folder, self._series)) != self._last or not self._folder.create(
            part.name, self._write
        ):
            raise Overtaken(f"another worker has written {part.name}")
        if part.name not in [kept.name for kept in settle(self._folder, self._series)]:
            raise Overtaken(f"{part.name} has been merged")
        self._last, self.safe_offset, self.waiting_since = part.last, self._offset, None
        self._staging.clear_waiting(stored=True)
        self._staging.forget(time.time() - self._window, self._settings.dedupe_ids)

    def _write(self, file: IO[bytes]) -> None:
        notes = {_TOPIC: self._topic.encode(), _OFFSET: b"%d" % self._offset}
        write_events(file, (e for page in self._staging.waiting() for e in self._memory.kept(page)), notes)
        self._memory.save()  # the file's offset passes over these deletions

    def _load_ids(self, parts: Sequence[Part]) -> None:
        room = self._settings.dedupe_ids
        for part in reversed(parts):
            if room <= 0 or part.written_at < time.time() - self._window:
                return
            with self._folder.open(part.name) as source, open_events(source, part.name) as file:
                room -= file.metadata.num_rows
                for batch in file.iter_batches(columns=["id"]):
                    self._staging.remember(batch["id"].to_pylist(), part.written_at)


def _newest(parts: Sequence[Part]) -> int:
    return parts[-1].last if parts else 0
