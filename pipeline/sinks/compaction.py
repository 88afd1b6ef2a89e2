"""Merges small parquet files into large ones."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import partial
from typing import IO, NamedTuple

import pyarrow as pa

from tidings.pipeline.forgetting.files import FileEraser
from tidings.pipeline.forgetting.memory import Forgotten
from tidings.pipeline.parquet import ROW_GROUP_EVENTS, events_writer, open_events
from tidings.pipeline.sinks.folders import Folder
from tidings.pipeline.sinks.series import Part, all_series, settle


class Compacted(NamedTuple):
    files_before: int
    files_after: int


def compact(folder: Folder, most_events: int) -> Compacted:
    """Safe to interrupt: the next compaction, or the sink, finishes the merge that was in progress."""
    with folder.rewriting(wait=True):
        compacted = _compact(folder, most_events)
    # In S3 there is no lock, so a merge may have copied events that were being forgotten.
    with closing(FileEraser(folder, Forgotten(folder))) as eraser:
        eraser.sweep()
    return compacted


def _compact(folder: Folder, most_events: int) -> Compacted:
    before = after = 0
    for series in all_series(folder):
        for run in list(_runs(folder, settle(folder, series), most_events)):
            if len(run) > 1:
                merged = Part(series, run[0].first, run[-1].last, hidden=True)
                folder.create(merged.name, partial(_merge, folder, run))
                settle(folder, series)
            before, after = before + len(run), after + 1
    return Compacted(before, after)


def _runs(folder: Folder, parts: Sequence[Part], most_events: int) -> Iterator[list[Part]]:
    run: list[Part] = []
    total = 0
    for part in parts:
        with folder.open(part.name) as source, open_events(source, part.name) as file:
            rows = file.metadata.num_rows
        # A gap may be a file that is still to be shown, which a range across it would disown.
        if run and (total + rows > most_events or part.first != run[-1].last + 1):
            yield run
            run, total = [], 0
        run.append(part)
        total += rows
    if run:
        yield run


def _merge(folder: Folder, run: Sequence[Part], target: IO[bytes]) -> None:
    with folder.open(run[-1].name) as source, open_events(source, run[-1].name) as file:
        notes = file.schema_arrow.metadata  # the newest file holds the sink's offset
    with events_writer(target, notes) as writer:
        group: list[pa.RecordBatch] = []
        for part in run:
            with folder.open(part.name) as source, open_events(source, part.name) as file:
                for batch in file.iter_batches(ROW_GROUP_EVENTS):
                    group.append(batch)
                    if sum(map(len, group)) >= ROW_GROUP_EVENTS:
                        writer.write_table(pa.Table.from_batches(group))
                        group = []
        if group:
            writer.write_table(pa.Table.from_batches(group))
