"""The one reader of files of posts."""

import io
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from tidings.pipeline.errors import BadRecord, InputError
from tidings.pipeline.records import Post, SetAside, to_json
from tidings.pipeline.sources.fields import make_post
from tidings.pipeline.sources.formats import read_rows
from tidings.pipeline.sources.limits import Limits
from tidings.pipeline.sources.lines import Row, read_lines, show_undecoded_bytes

STANDARD_INPUT = "-"
SAMPLE = Path(__file__).parent.parent / "sample" / "posts.jsonl"


class Entry(NamedTuple):
    """A post, and where it was read, in case a later stage has to set it aside."""

    post: Post
    file: str
    line: int

    def set_aside(self, reason: str) -> SetAside:
        return SetAside(file=self.file, line=self.line, reason=reason, raw=to_json(self.post).decode())


class PostFile:
    """A file or pipe of posts. Making one checks it, so that a wrong name fails before any work starts."""

    def __init__(self, path: str | Path, limits: Limits) -> None:
        self._path = None if str(path) == STANDARD_INPUT else Path(path)
        self._limits = limits
        self.name = show_undecoded_bytes(str(path)) if self._path else "<stdin>"
        self.bytes_read = 0
        self.size = self._size()  # None for a pipe, which can be read only once
        if self.size is not None:
            with self._open() as stream:
                self._rows(stream)

    def __iter__(self) -> Iterator[Entry | SetAside]:
        with self._open() as stream:
            for row in self._rows(stream):
                if self.size is not None:
                    self.bytes_read = self.size if stream.closed else stream.raw.tell()
                yield self._entry(row)

    def _entry(self, row: Row) -> Entry | SetAside:
        if isinstance(row.content, str):
            return self._set_aside(row, row.content)
        try:
            return Entry(make_post(row.content, self._limits.max_post_chars), self.name, row.line)
        except BadRecord as error:
            return self._set_aside(row, str(error))

    def _set_aside(self, row: Row, reason: str) -> SetAside:
        raw = show_undecoded_bytes(row.raw.rstrip("\r\n"))
        return SetAside(file=self.name, line=row.line, reason=reason, raw=raw)

    def _rows(self, stream: io.BufferedReader) -> Iterator[Row]:
        max_chars = self._limits.max_record_chars
        return read_rows(self.name, read_lines(stream, max_chars), max_chars)

    def _size(self) -> int | None:
        if self._path is None:
            return None
        with self._as_input_error():
            status = self._path.stat()
        if stat.S_ISDIR(status.st_mode):
            raise InputError(f"{self.name}: this is a folder; name the files in it")
        return status.st_size if stat.S_ISREG(status.st_mode) else None

    @contextmanager
    def _open(self) -> Iterator[io.BufferedReader]:
        # Not sys.stdin: Python aborts at exit if a thread is still waiting on that.
        with (
            self._as_input_error(),
            self._path.open("rb") if self._path else os.fdopen(os.dup(0), "rb") as stream,
        ):
            yield stream

    @contextmanager
    def _as_input_error(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise InputError(f"{self.name}: {error.strerror or error}") from error
