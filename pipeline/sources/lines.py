"""Bytes to numbered lines, in bounded memory, whatever is wrong with the bytes."""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Iterator
from typing import NamedTuple

_GZIP_MAGIC = b"\x1f\x8b"
_UNDECODED_BYTE = re.compile("[\udc80-\udcff]")
_KEPT_OF_A_HUGE_RECORD = 10_000


class Line(NamedTuple):
    number: int
    text: str  # with its line end
    problem: str | None = None


class Row(NamedTuple):
    """What a format makes of its lines: a record's fields, or the reason that there are none."""

    line: int
    raw: str
    content: dict[str, object] | str


def read_lines(stream: io.BufferedReader, max_chars: int) -> Iterator[Line]:
    number = 1
    try:
        with _as_text(stream) as text:
            while line := text.readline(max_chars + 1):
                if len(line) > max_chars:
                    _skip_rest_of_line(text, line)
                    yield Line(number, line[:_KEPT_OF_A_HUGE_RECORD], too_long(max_chars))
                elif not line.isascii() and _UNDECODED_BYTE.search(line):
                    yield Line(number, line, "it is not valid UTF-8; save the file as UTF-8")
                else:
                    # Files joined with `cat` have byte-order marks in the middle too.
                    yield Line(number, line.replace("\0", "").removeprefix("\ufeff"))
                number += 1
    except (EOFError, zlib.error, gzip.BadGzipFile, UnicodeDecodeError) as error:
        yield Line(number, "", f"the file is cut short or damaged from here on ({error})")


def too_long(max_chars: int) -> str:
    return f"the record has over {max_chars:,} characters (--max-record-chars)"


def show_undecoded_bytes(text: str) -> str:
    r"""Write each byte that was not UTF-8 as `\xNN`, so that the text can be stored."""
    return text.encode("utf-8", "surrogateescape").decode("utf-8", "backslashreplace")


def _as_text(stream: io.BufferedReader) -> io.TextIOWrapper:
    data = gzip.GzipFile(fileobj=stream) if stream.peek(2).startswith(_GZIP_MAGIC) else stream
    is_utf16 = data.peek(2).startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return io.TextIOWrapper(data, "utf-16" if is_utf16 else "utf-8", "surrogateescape", newline="")


def _skip_rest_of_line(text: io.TextIOWrapper, piece: str) -> None:
    while piece and not piece.endswith(("\n", "\r")):
        piece = text.readline(io.DEFAULT_BUFFER_SIZE)
