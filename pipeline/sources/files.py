"""The one reader of files of posts."""

import itertools
from collections.abc import Generator, Iterator
from contextlib import closing
from pathlib import Path

from tidings.pipeline.forgetting.deletions import Deletion
from tidings.pipeline.records import SetAside
from tidings.pipeline.sources.entries import Entry
from tidings.pipeline.sources.formats.opening import STANDARD_INPUT, Input
from tidings.pipeline.sources.formats.reading import Reading
from tidings.pipeline.sources.formats.recognise import read_rows
from tidings.pipeline.sources.interpreter import Interpreter, Item
from tidings.pipeline.sources.limits import Limits
from tidings.pipeline.sources.options import DateOrder, ReadOptions
from tidings.pipeline.sources.report import ReadReport
from tidings.pipeline.sources.rows import Row
from tidings.pipeline.sources.survey import DateOrders, first_rows

__all__ = ["SAMPLE", "STANDARD_INPUT", "Entry", "PostFile"]

SAMPLE = Path(__file__).parent.parent / "sample" / "posts.jsonl"


class PostFile:
    """A file or pipe of posts. Making one checks it, so that a wrong name fails before any work starts."""

    def __init__(
        self, path: str | Path, limits: Limits, options: ReadOptions | None = None, *, named: bool = True
    ) -> None:
        """A file that the user has not `named`, but that lay in a folder, is plain text only as `.txt`."""
        self._input = Input(path)
        self._limits = limits
        self._options = options or ReadOptions()
        self._named = named
        self.name = self._input.name
        self.size = self._input.size  # None for a pipe, which can be read only once
        self.report = ReadReport(self.name)
        if self.size is not None:
            with closing(self._rows(Input(path), ReadReport(self.name))) as rows:
                next(rows, None)

    @property
    def bytes_read(self) -> int:
        return self._input.position

    def __iter__(self) -> Iterator[Entry | SetAside]:
        for item in self.with_deletions():
            if isinstance(item, Deletion):
                self.report.passed_over["deletions"] += 1
            else:
                yield item

    def with_deletions(self) -> Iterator[Item]:
        self.report = ReadReport(self.name)
        orders = DateOrders(self._options)
        surveyed = False
        opened = self._rows(self._input, self.report)
        rows: Iterator[Row] = opened

        def find_order(file: str) -> DateOrder | None:
            """Costs a second pass, but only in a file that has a date like 03/04/2020."""
            nonlocal rows, surveyed
            if not surveyed and self.size is None:
                ahead = list(first_rows(rows))
                rows = itertools.chain(ahead, rows)
                orders.learn(ahead)
            elif not surveyed:
                orders.learn(self._rows(self._input.again(), ReadReport(self.name)))
            surveyed = True
            return orders.of(file)

        interpreter = Interpreter(self._limits, self._options, self.report, find_order)
        with closing(opened):
            while row := next(rows, None):
                if self.size is None:
                    orders.learn([row])
                yield from interpreter.items(row)

    def _rows(self, source: Input, report: ReadReport) -> Generator[Row, None, None]:
        with source.open() as stream:
            reading = Reading(self.name, self._limits, self._options, report, source, named=self._named)
            yield from read_rows(stream, reading)
