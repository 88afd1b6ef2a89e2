"""Bytes to numbered lines, in bounded memory, whatever is wrong with the bytes."""

import codecs
import io
import re
from collections.abc import Iterator

import msgspec

from tidings.pipeline.sources.fields import has_surrogates
from tidings.pipeline.sources.formats.opening import Damaged, Peeked
from tidings.pipeline.sources.formats.reading import Reading

KEPT_OF_A_HUGE_RECORD = 10_000
UNKNOWN_ENCODING = (
    "its bytes are not valid in the encoding that was tried; name the right one with --encoding"
)
UNDECODED_BYTES = re.compile("[\udc80-\udcff]+")

_PIECE_CHARS = 64 * 1024
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
_SURROGATES_AS_UTF8 = re.compile(rb"(?:\xed[\xa0-\xbf][\x80-\xbf])+")
_CUT_UTF8 = re.compile(rb"\xf0\x9f[\x80-\xbf]?|\xe2[\x80-\x9f]")
_ACCENTS_IN_A_ROW = 4  # no Western word has as many, but nearly every Cyrillic or Chinese one does


class Line(msgspec.Struct, frozen=True, gc=False):
    number: int
    text: str  # with its line end
    problem: str | None = None


class Text:
    def __init__(self, stream: Peeked, reading: Reading) -> None:
        self._reading = reading
        self._encoding = reading.options.encoding or _encoding_of(stream.head)
        is_wide = codecs.lookup(self._encoding).name.startswith(("utf-16", "utf-32"))
        errors = "replace" if is_wide else "surrogateescape"
        self._text = io.TextIOWrapper(io.BufferedReader(stream), self._encoding, errors, newline="")
        try:
            self.head = stream.head.decode(self._encoding, "replace").replace("\0", "").lstrip("\ufeff")
        except UnicodeError as error:
            raise reading.refusal(f"it is not {self._encoding} text (--encoding)") from error

    def lines(self) -> Iterator[Line]:
        limits = self._reading.limits
        number, longest, read_line = 1, limits.max_record_chars, self._text.readline
        try:
            while line := read_line(longest + 1):
                if len(line) > longest:
                    self._skip_rest_of_line(line)
                    yield Line(number, line[:KEPT_OF_A_HUGE_RECORD], limits.record_too_long)
                elif line.isascii() or not has_surrogates(line):
                    is_clean = "\0" not in line and line[0] != "\ufeff"
                    yield Line(number, line if is_clean else line.replace("\0", "").removeprefix("\ufeff"))
                else:
                    line = self._mended(line, number)
                    yield Line(number, line, UNKNOWN_ENCODING if UNDECODED_BYTES.search(line) else None)
                number += 1
        except Damaged as damage:
            yield Line(number, "", str(damage))
        except UnicodeError as error:
            raise self._reading.refusal(f"line {number} is not {self._encoding} text (--encoding)") from error

    def pieces(self) -> Iterator[str]:
        """For formats that may be one endless line. Raises Damaged, and may leave bytes undecoded."""
        try:
            while piece := self._text.readline(_PIECE_CHARS):
                yield self._mended(piece, None)
        except UnicodeError as error:
            raise self._reading.refusal(f"it is not {self._encoding} text (--encoding)") from error

    def _mended(self, text: str, line: int | None) -> str:
        # Files joined with `cat`, or added to by PowerShell, have byte-order marks in the middle too.
        text = text.replace("\0", "").removeprefix("\ufeff").removeprefix("\udcff\udcfe")
        if self._reading.options.encoding or not has_surrogates(text):
            return text
        if any(len(set(filter(str.isalpha, _as_windows(run)))) >= _ACCENTS_IN_A_ROW for run in _runs(text)):
            return text
        return UNDECODED_BYTES.sub(lambda run: self._decode(_bytes(run[0]), line), text)

    def _decode(self, run: bytes, line: int | None) -> str:
        if _SURROGATES_AS_UTF8.fullmatch(run):
            halves = run.decode("utf-8", "surrogatepass")
            return halves.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        if _CUT_UTF8.fullmatch(run):
            return "\ufffd"
        self._reading.warn(
            "encoding", "bytes that are not UTF-8 were read as Windows-1252 (--encoding)", line
        )
        return _as_windows(run)

    def _skip_rest_of_line(self, piece: str) -> None:
        while piece and not piece.endswith(("\n", "\r")):
            piece = self._text.readline(_PIECE_CHARS)


def show_undecoded_bytes(text: str) -> str:
    r"""Write each byte that could not be decoded as `\xNN`, so that the text can be stored."""
    text = UNDECODED_BYTES.sub(lambda run: "".join(f"\\x{byte:02x}" for byte in _bytes(run[0])), text)
    return text.encode("utf-8", "backslashreplace").decode()


def _encoding_of(head: bytes) -> str:
    for mark, encoding in _MARKS.items():
        if head.startswith(mark):
            return encoding
    even, odd = head[:400:2], head[1:400:2]
    if odd.count(0) > len(odd) * 0.6 and even.count(0) < len(even) * 0.1:
        return "utf-16-le"
    if even.count(0) > len(even) * 0.6 and odd.count(0) < len(odd) * 0.1:
        return "utf-16-be"
    return "utf-8"


def _runs(text: str) -> Iterator[bytes]:
    return map(_bytes, UNDECODED_BYTES.findall(text))


def _bytes(undecoded: str) -> bytes:
    return undecoded.encode("ascii", "surrogateescape")


def _as_windows(run: bytes) -> str:
    return run.decode("cp1252", "replace")
