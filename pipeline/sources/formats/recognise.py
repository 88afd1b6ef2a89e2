"""Recognises a file's format by its content."""

import io
import itertools
import json
import re
from collections.abc import Iterator

from tidings.pipeline.sources.formats import headers
from tidings.pipeline.sources.formats.csv_dialects import as_table, find_dialect, split
from tidings.pipeline.sources.formats.csv_rows import csv_rows
from tidings.pipeline.sources.formats.json_document import json_document_rows
from tidings.pipeline.sources.formats.json_lines import DECODER, json_line_rows
from tidings.pipeline.sources.formats.opening import Peeked
from tidings.pipeline.sources.formats.packing import unpacked_rows
from tidings.pipeline.sources.formats.parquet_rows import parquet_rows
from tidings.pipeline.sources.formats.reading import Reading
from tidings.pipeline.sources.formats.text import Text
from tidings.pipeline.sources.formats.xlsx_rows import xlsx_rows
from tidings.pipeline.sources.rows import Row
from tidings.pipeline.sources.survey import refuse_unless_posts

_OTHER_KINDS = {
    (b"\xd0\xcf\x11\xe0",): "an old or password-protected Office file; save it as xlsx or CSV",
    (b"7z\xbc\xaf", b"Rar!\x1a"): "a 7z or RAR archive; unpack it first",
    (b"SQLite format 3", b"ARROW1\0", b"\x80\x04\x95", b"\x80\x05\x95"): "a database or a saved data frame; "
    "export it as CSV or parquet",
    (b"%PDF-", b"\x89PNG", b"\xff\xd8\xff", b"{\\rtf"): "a document or a picture, not a file of posts",
    (b"version https://git-lfs",): "a pointer to a file in Git LFS; `git lfs pull` fetches the file",
}
_CONTROLS = re.compile("[\x01-\x08\x0e-\x1a\x1c\x1d\x1f]")
_MARKUP = re.compile(r"<(?:\?xml|!doctype|html)", re.I)
_PREAMBLE = re.compile(r"(?:\s+|(?://|```)[^\r\n]*)*+")
_ACCOUNT_ARCHIVE = re.compile(r"window\.YTD\.(\w+)")
_JSON = re.compile(r"""\x1e?\{\s*(?:["'}]|\Z)|\[\s*(?:["\[\]{]|\Z)|"\{\\"|\[[\d\s,]+\]\s*\Z""")
_JSON_DOCUMENT = re.compile(r'\[\s*(?:[{\]"]|\Z)|\{[ \t]*[\r\n]')
_JSON_LINE = re.compile(r'^\{".*\}[ \t,]*\r?$', re.M)
_NOT_PLAIN_TEXT = {".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".xlsx", ".parquet"}


def read_rows(stream: Peeked, reading: Reading) -> Iterator[Row]:
    """Raises an InputError before the first row if the file holds no posts."""
    return unpacked_rows(stream, reading, _plain_file_rows, xlsx_rows)


def _plain_file_rows(stream: Peeked, reading: Reading) -> Iterator[Row]:
    if stream.head.startswith((b"PAR1\x15", b"PAR1\0")):
        return refuse_unless_posts(parquet_rows(stream, reading), reading.options)
    for starts, kind in _OTHER_KINDS.items():
        if stream.head.startswith(starts):
            raise reading.refusal(f"this is {kind}")
    text = Text(stream, reading)
    preamble = _PREAMBLE.match(text.head)
    start = text.head[preamble.end() if preamble else 0 :]
    if not text.head.strip() and (stream.is_whole or stream.damage):
        if stream.damage:
            raise reading.refusal(str(stream.damage))
        reading.warn("empty", "the file is empty")
        return iter(())
    if reading.options.format == "text":
        return _plain_text_rows(text, reading)
    if (archive := _ACCOUNT_ARCHIVE.match(start)) and archive[1] not in ("tweet", "tweets"):
        raise reading.refusal("this part of an account's archive holds no posts; they are in data/tweets.js")
    if reading.options.format != "csv" and (archive or _JSON.match(start) or reading.options.format):
        return _json_rows(text, start, reading)
    return _table_or_text_rows(text, start, reading)


def _json_rows(text: Text, start: str, reading: Reading) -> Iterator[Row]:
    if _JSON_DOCUMENT.match(start) or _ACCOUNT_ARCHIVE.match(start) or _ignores_lines(start):
        return refuse_unless_posts(json_document_rows(text, reading), reading.options)
    return refuse_unless_posts(json_line_rows(reading.name, text.lines()), reading.options)


def _ignores_lines(start: str) -> bool:
    """Whether the first object runs over several lines, or the next one follows on the same line."""
    try:
        _, end = DECODER.raw_decode(start)
    except (json.JSONDecodeError, RecursionError):
        return bool(re.match(r'\{"[^\n]*[,\[{]\s*\n[ \t]+["{]', start))
    return start.startswith("{") and ("\n" in start[:end] or bool(re.match(r"[ ,]*\{", start[end:])))


def _table_or_text_rows(text: Text, start: str, reading: Reading) -> Iterator[Row]:
    lines = list(io.StringIO(text.head, newline=""))
    blank = next((number for number, line in enumerate(lines) if line.strip()), 0)
    top = lines[blank : blank + headers.ROWS_SEARCHED]
    if dialect := find_dialect(top, reading.options, may_be_prose=_may_be_prose(reading)):
        below = text.lines()
        above = list(itertools.islice(below, blank + dialect.header.position + 1))
        if dialect.header.position >= 0 and above:  # the head was decoded without mending
            cells = [cell.strip() for cell in split([above[-1].text], dialect.separator)[0]]
            if above[-1].problem or not cells:
                raise reading.refusal(f"its header on line {len(above)} cannot be read: {above[-1].problem}")
            dialect = dialect._replace(header=dialect.header._replace(columns=cells))
        headers.check_header(dialect.header, reading)
        if titles := sum(bool(line.text.strip()) for line in above[:-1]):
            reading.report.passed_over["lines above the header"] += titles
        return csv_rows(below, dialect, reading)
    if reading.options.format is None and (_JSON_LINE.search(start) or not start):
        return refuse_unless_posts(json_line_rows(reading.name, text.lines()), reading.options)
    _refuse_unless_plain_text(top, start, reading)
    reading.warn("plain text", "it has no header, so each line was read as one post (--format)")
    return _plain_text_rows(text, reading)


def _may_be_prose(reading: Reading) -> bool:
    """Anything passes for plain text, so here alone the file's name has a say."""
    options = reading.options
    return not (options.text_column or options.format) and _NOT_PLAIN_TEXT.isdisjoint(reading.suffixes)


def _refuse_unless_plain_text(top: list[str], start: str, reading: Reading) -> None:
    sample = start[:4096]
    if len(_CONTROLS.findall(sample)) > len(sample) / 50:
        raise reading.refusal("this is not text, nor any format that Tidings reads")
    if _MARKUP.match(start):
        raise reading.refusal("this is a web page or XML, not a file of posts; download the raw file")
    table = as_table(top)
    rows = table or [[line.strip()] for line in top if line.strip()]
    if table or headers.holds_only_ids(rows) or not _may_be_prose(reading):
        raise reading.refusal(headers.why_no_header(rows, reading.options))
    if not reading.named and ".txt" not in reading.suffixes:
        raise reading.refusal("it is in no format that Tidings reads")


def _plain_text_rows(text: Text, reading: Reading) -> Iterator[Row]:
    key = reading.options.text_column or "text"
    for line in text.lines():
        if line.text.startswith('{"') and not reading.options.format:  # a log line came first on a pipe
            yield from json_line_rows(reading.name, [line])
        elif line.problem or line.text.strip():
            yield Row(reading.name, line.number, line.text, line.problem or {key: line.text.rstrip("\r\n")})
