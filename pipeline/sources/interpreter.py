"""Turns rows into posts, deletions and set-aside records, for files and live sources alike."""

import json
from collections.abc import Callable

from tidings.pipeline.errors import BadRecord
from tidings.pipeline.forgetting.deletions import Deletion
from tidings.pipeline.records import SetAside
from tidings.pipeline.sources.entries import Entry
from tidings.pipeline.sources.fields import replace_surrogates
from tidings.pipeline.sources.formats.text import show_undecoded_bytes
from tidings.pipeline.sources.limits import Limits
from tidings.pipeline.sources.options import DateOrder, ReadOptions
from tidings.pipeline.sources.posts import PostMaker
from tidings.pipeline.sources.report import ReadReport
from tidings.pipeline.sources.rows import Row
from tidings.pipeline.sources.shapes.drafts import Draft, NotAPost, Record
from tidings.pipeline.sources.shapes.recognise import read_record, records_in

Item = Entry | Deletion | SetAside


class Interpreter:
    def __init__(
        self,
        limits: Limits,
        options: ReadOptions,
        report: ReadReport,
        find_order: Callable[[str], DateOrder | None] = lambda file: None,
    ) -> None:
        self._limits = limits
        self._options = options
        self._report = report
        self._find_order = find_order
        self._row = Row("", 0, None, "")
        self._maker = self._new_maker()

    def items(self, row: Row) -> list[Item]:
        if row.file != self._row.file:
            self._maker = self._new_maker()
        self._row = row
        if isinstance(row.content, str):
            return [set_aside(row, row.content)]
        items: list[Item] = []
        for record in records_in(row.content, self._options):
            try:
                found = read_record(record, self._options)
                if isinstance(found, Draft):
                    items.append(Entry(self._maker.make(found), row.file, row.line))
                elif isinstance(found, NotAPost):
                    self._report.passed_over[found.kind] += 1
                else:
                    items.append(found)
            except BadRecord as error:
                is_whole = record is row.content and row.raw is not None
                refused = row if is_whole else Row(row.file, row.line, as_raw(record), record)
                items.append(set_aside(refused, str(error)))
        return items

    def _new_maker(self) -> PostMaker:
        return PostMaker(
            self._limits.max_post_chars,
            lambda kind, message: self._report.warn(kind, self._row.file, self._row.line, message),
            self._options.date_order,
            lambda: self._find_order(self._row.file),
        )


def set_aside(row: Row, reason: str) -> SetAside:
    raw = show_undecoded_bytes((row.raw or "").rstrip("\r\n"))
    return SetAside(file=row.file, line=row.line, reason=replace_surrogates(reason), raw=raw)


def as_raw(record: Record) -> str:
    return replace_surrogates(json.dumps(record, ensure_ascii=False))
