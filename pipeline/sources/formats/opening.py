"""Opens a file or a pipe, and shows its first bytes without using them up."""

import io
import os
import select
import stat
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from tidings.pipeline.errors import InputError

STANDARD_INPUT = "-"
HEAD_BYTES = 64 * 1024
_PIPE_WAIT_SECONDS = 0.3


class Damaged(Exception):
    """Packed data that cannot be unpacked any further."""

    def __str__(self) -> str:
        return f"the file is cut short or damaged from here on ({self.args[0]})"


class Peeked(io.RawIOBase):
    """A stream whose `head` has been read ahead. `file` is set if the same bytes can be read in any order."""

    def __init__(
        self,
        read: Callable[[int], bytes],
        file: IO[bytes] | None = None,
        has_more: Callable[[bytes], bool] = lambda head: True,
    ) -> None:
        self.file = file
        self.head = b""
        self.is_whole = False
        self.damage: Damaged | None = None
        self._read = read
        try:
            while not self.is_whole and len(self.head) < HEAD_BYTES and has_more(self.head):
                piece = read(HEAD_BYTES - len(self.head))
                self.head += piece
                self.is_whole = not piece
        except Damaged as damage:
            self.damage = damage
        self._unread = io.BytesIO(self.head)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if count := self._unread.readinto(buffer):
            return count
        if self.damage:
            raise self.damage
        piece = b"" if self.is_whole else self._read(len(buffer))
        buffer[: len(piece)] = piece
        return len(piece)


class Input:
    def __init__(self, path: str | Path) -> None:
        self._path = None if str(path) == STANDARD_INPUT else Path(path)
        self.name = os.fsencode(path).decode("utf-8", "backslashreplace") if self._path else "<stdin>"
        self.size = self._size()
        self.bytes_read = 0
        self.bytes_unpacked = 0
        self._file: io.FileIO | None = None

    @property
    def position(self) -> int:
        """For a progress bar. Zip and parquet move through the file without `read`."""
        file = self._file
        return file.tell() if file and self.size and not file.closed else self.bytes_read

    def again(self) -> "Input":
        return Input(self._path or STANDARD_INPUT)

    @contextmanager
    def open(self) -> Iterator[Peeked]:
        self.bytes_read = self.bytes_unpacked = 0
        # Not sys.stdin: Python aborts at exit if a thread is still waiting on that.
        with self._as_input_error(), io.FileIO(self._path or os.dup(0)) as file:
            self._file = file

            def read(size: int) -> bytes:
                with self._as_input_error():
                    piece = os.read(file.fileno(), size)
                self.bytes_read += len(piece)
                return piece

            yield Peeked(read, has_more=_while_busy(file)) if self.size is None else Peeked(read, file)
            self.bytes_read = self.size or self.bytes_read

    def _size(self) -> int | None:
        if self._path is None:
            return None
        with self._as_input_error():
            status = self._path.stat()
        if stat.S_ISDIR(status.st_mode):
            raise InputError(f"{self.name}: this is a folder; name the files in it")
        return status.st_size if stat.S_ISREG(status.st_mode) else None

    @contextmanager
    def _as_input_error(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise InputError(f"{self.name}: {error.strerror or error}") from error


def _while_busy(pipe: io.FileIO) -> Callable[[bytes], bool]:
    """A slow pipe is judged by the lines that come at once, so that its first post does not wait."""
    deadline = None

    def has_more(head: bytes) -> bool:
        nonlocal deadline
        if b"\n" not in head.lstrip():
            return True
        if os.name == "nt":  # cannot wait on a pipe
            return False
        deadline = deadline or time.monotonic() + _PIPE_WAIT_SECONDS
        return bool(select.select([pipe], [], [], max(deadline - time.monotonic(), 0))[0])

    return has_more
