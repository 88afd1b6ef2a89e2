"""Takes off compression and archives, as told by their first bytes."""

import bz2
import gzip
import io
import lzma
import re
import shutil
import sys
import tarfile
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any

from tidings.pipeline.errors import InputError
from tidings.pipeline.sources.formats.members import may_be_data, worth_reading
from tidings.pipeline.sources.formats.opening import Damaged, Peeked
from tidings.pipeline.sources.formats.reading import OverLimit, Reading
from tidings.pipeline.sources.rows import Row

ReadRows = Callable[[Peeked, Reading], Iterator[Row]]

_BZIP2 = re.compile(rb"BZh[1-9](1AY&SY|\x17rE8P\x90)")
_ZSTD = re.compile(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18")
_ZSTD_WINDOW_LOG = 31  # what `zstd --long=31` writes, as large dumps of posts use


def unpacked_rows(stream: Peeked, reading: Reading, read: ReadRows, read_workbook: ReadRows) -> Iterator[Row]:
    """The rows of whatever the stream holds, with `read` called on each file that is not packed."""

    def read_inner(inner: Peeked, inner_reading: Reading) -> Iterator[Row]:
        return unpacked_rows(inner, inner_reading, read, read_workbook)

    if decompressor := _decompressor(stream.head):
        _check_start(stream.head, decompressor, reading)
        with decompressor(io.BufferedReader(stream)) as file:
            yield from read_inner(_guarded(file, reading), reading.unpacked())
    elif stream.head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        with seekable(stream, reading) as file, refusing("zip", reading):
            archive = zipfile.ZipFile(file)
            if "xl/workbook.xml" in archive.namelist():
                reading.count_unpacked(sum(member.file_size for member in archive.infolist()))
                file.seek(0)
                yield from read_workbook(Peeked(file.read, file), reading)
            else:
                yield from _rows_of_members(_zip_members(archive, reading), reading, read_inner)
    elif stream.head[257:263] in (b"ustar\0", b"ustar ") and b"\0" in stream.head[100:157]:
        with refusing("tar", reading):
            yield from _rows_of_members(_tar_members(stream), reading, read_inner)
    else:
        yield from read(stream, reading)


@contextmanager
def seekable(stream: Peeked, reading: Reading) -> Iterator[IO[bytes]]:
    """Zip and parquet keep their index at the end, so from a pipe they go through a temporary file."""
    if stream.file:
        yield stream.file
        return
    with tempfile.TemporaryFile() as file:
        try:
            shutil.copyfileobj(stream, file)
        except Damaged as damage:
            raise reading.refusal(str(damage)) from damage
        yield file


@contextmanager
def refusing(kind: str, reading: Reading) -> Iterator[None]:
    """The libraries for binary formats raise almost anything on a damaged file."""
    try:
        yield
    except (InputError, ImportError):
        raise
    except Exception as error:
        detail = " ".join(str(error).split())[:200] or type(error).__name__
        raise reading.refusal(f"this {kind} file is cut short or damaged ({detail})") from error


def _decompressor(head: bytes) -> Callable[[IO[bytes]], Any] | None:
    if head.startswith(b"\x1f\x8b"):
        return gzip.open
    if _BZIP2.match(head):
        return bz2.open
    if head.startswith(b"\xfd7zXZ\0"):
        return lzma.open
    return _open_zstd if _ZSTD.match(head) else None


def _check_start(head: bytes, decompressor: Callable[[IO[bytes]], Any], reading: Reading) -> None:
    """Refuses a bomb at once, rather than after parsing all that the limit allows."""
    unpacked = 0
    with decompressor(io.BytesIO(head)) as file, suppress(Damaged):
        while piece := _read(file, 2**20):
            unpacked += len(piece)
            reading.check_expansion(len(head), unpacked)


def _open_zstd(file: IO[bytes]) -> Any:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd

    return zstd.open(file, options={zstd.DecompressionParameter.window_log_max: _ZSTD_WINDOW_LOG})


def _read(file: Any, size: int) -> bytes:
    try:
        piece: bytes = file.read1(size)
    except (InputError, Damaged):
        raise
    except Exception as error:  # each decompressor has errors of its own
        raise Damaged(error) from error
    return piece


def _guarded(file: Any, reading: Reading) -> Peeked:
    def read(size: int) -> bytes:
        piece = _read(file, size)
        reading.count_unpacked(len(piece))
        return piece

    return Peeked(read)


def _zip_members(archive: zipfile.ZipFile, reading: Reading) -> Iterator[tuple[str, IO[bytes]]]:
    members = sorted(
        (member for member in archive.infolist() if not member.is_dir()), key=lambda m: m.filename
    )
    wanted = set(worth_reading([member.filename for member in members]))
    if wanted & {"content.xml", "word/document.xml", "xl/workbook.bin"}:
        raise reading.refusal("this kind of office document cannot be read; save it as xlsx or CSV")
    for member in members:
        if member.filename in wanted:
            reading.check_expansion(member.compress_size, member.file_size)
            if member.flag_bits & 1:
                raise reading.refusal("this zip file has a password; unpack it first")
            try:
                file = archive.open(member)
            except NotImplementedError as error:
                raise reading.refusal(f"unpack this zip file first: {error}") from error
            with file:
                yield member.filename, file


def _tar_members(stream: Peeked) -> Iterator[tuple[str, IO[bytes]]]:
    with tarfile.open(fileobj=io.BufferedReader(stream), mode="r|") as archive:
        for member in archive:
            if member.isfile() and may_be_data(member.name) and (file := archive.extractfile(member)):
                yield member.name, file


def _rows_of_members(
    members: Iterator[tuple[str, IO[bytes]]], reading: Reading, read: ReadRows
) -> Iterator[Row]:
    refusals: list[InputError] = []
    any_read = False
    for name, file in members:
        try:
            yield from read(_guarded(file, reading), reading.unpacked(name))
            any_read = True
        except OverLimit:
            raise
        except InputError as error:
            refusals = refusals or [error]
            reading.warn(f"skipped {name}", f"skipped {error}")
    if not any_read:
        example = f"; for example, {refusals[0]}" if refusals else ""
        raise reading.refusal(f"no file in this archive holds posts{example}")
