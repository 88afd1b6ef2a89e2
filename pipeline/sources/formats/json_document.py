"""JSON that is not one object a line: arrays of any size, and objects spread over many lines."""

import json
import re
from collections.abc import Iterator

from tidings.pipeline.sources.fields import has_surrogates
from tidings.pipeline.sources.formats.json_lines import DECODER, TOO_DEEP, as_record, not_json
from tidings.pipeline.sources.formats.opening import Damaged
from tidings.pipeline.sources.formats.reading import Reading
from tidings.pipeline.sources.formats.text import (
    KEPT_OF_A_HUGE_RECORD,
    UNKNOWN_ENCODING,
    Text,
)
from tidings.pipeline.sources.rows import Row

_FILLER = re.compile(r"(?:[\s,;\[\]]+|(?://|```)[^\n]*|window\.YTD\.[\w.]+\s*=)*+")
_TOKEN = re.compile(r'"(?:[^"\\\n]++|\\.)*+(?:"|(?P<open>\\?)\Z)?|[{}\[\]]|\n[ \t]*(?=\{)')
_READ_AHEAD_CHARS = 64 * 1024


def json_document_rows(text: Text, reading: Reading) -> Iterator[Row]:
    """Each object at the top, or in an array at the top. A broken one costs only itself."""
    window = _Window(text.pieces())
    holds_texts = None
    while window.skip_filler():
        if holds_texts is None:
            holds_texts = window.text[window.start] == '"'
        line = window.line
        raw, content = _next_value(window, reading, holds_texts)
        yield Row(reading.name, line, raw, content)
    if window.damage:
        yield Row(reading.name, window.line, "", str(window.damage))
    elif window.open_arrays > 0:
        yield Row(reading.name, window.line, "", "the file is cut short: its array is never closed")


def _next_value(
    window: "_Window", reading: Reading, holds_texts: bool
) -> tuple[str, dict[str, object] | str]:
    limits = reading.limits
    while True:
        try:
            value, end = DECODER.raw_decode(window.text, window.start)
        except json.JSONDecodeError as error:
            may_be_cut = error.msg.startswith("Unterminated") or error.pos + 16 >= len(window.text)
            if may_be_cut and window.size > limits.max_record_chars:
                return window.skip_broken(limits.max_record_chars)[
                    :KEPT_OF_A_HUGE_RECORD
                ], limits.record_too_long
            if may_be_cut and window.grow():
                continue
            reason = not_json(error, error.pos - window.start + 1)
            return window.skip_broken(limits.max_record_chars), reason
        except RecursionError:
            return window.skip_broken(limits.max_record_chars), TOO_DEEP
        raw = window.take(end)
        if len(raw) > limits.max_record_chars:
            return raw[:KEPT_OF_A_HUGE_RECORD], limits.record_too_long
        if holds_texts and isinstance(value, str) and not value.isdigit() and not value.startswith("{"):
            value = {"text": value}
        return raw, UNKNOWN_ENCODING if has_surrogates(raw) else as_record(value, raw)


class _Window:
    """The part of the text that has been read but not yet used."""

    def __init__(self, pieces: Iterator[str]) -> None:
        self.text = ""
        self.start = 0
        self.line = 1
        self.open_arrays = 0
        self.damage: Damaged | None = None
        self._pieces = pieces
        self._line_start: str | None = None  # the line end and indent before the value, if it begins a line

    @property
    def size(self) -> int:
        return len(self.text) - self.start

    def grow(self) -> bool:
        """Doubles, so that a large value is parsed only a few times."""
        more, wanted = [], max(self.size, _READ_AHEAD_CHARS)
        try:
            while wanted > 0 and (piece := next(self._pieces, None)) is not None:
                more.append(piece)
                wanted -= len(piece)
        except Damaged as damage:
            self.damage = damage
        if more:
            self.text, self.start = self.text[self.start :] + "".join(more), 0
        return bool(more)

    def take(self, end: int) -> str:
        taken, self.start = self.text[self.start : end], end
        self.line += taken.count("\n")
        return taken

    def skip_filler(self) -> bool:
        """Moves to the next value, if there is one."""
        while True:
            if self.size < _READ_AHEAD_CHARS // 2:
                self.grow()
            match = _FILLER.match(self.text, self.start)
            filler = self.take(match.end() if match else self.start)
            self.open_arrays += filler.count("[") - filler.count("]")
            if self.size:
                _, line_end, indent = filler.rpartition("\n")
                self._line_start = line_end + indent if line_end and not indent.strip() else None
                return True
            if not self.grow():
                return False

    def skip_broken(self, max_kept: int) -> str:
        """Up to where its brackets balance, or another value starts at the same indent."""
        kept, depth = "", 0
        while True:
            open_string = None
            for token in _TOKEN.finditer(self.text, self.start):
                follows_junk = token[0] == "{" and depth == 0 and (kept or token.start() > self.start)
                if follows_junk or token[0] == self._line_start:
                    return kept + self.take(token.start())
                if token["open"] is not None:
                    open_string = token
                depth += (token[0] in ("{", "[")) - (token[0] in ("}", "]"))
                if depth <= 0 and token[0] in ("}", "]"):
                    return kept + self.take(token.end())
            kept = (kept + self.take(open_string.start() if open_string else len(self.text)))[:max_kept]
            if open_string and self.size > max_kept:  # keep only what shows that it is still open
                kept = (kept + self.take(len(self.text)))[:max_kept]
                self.text, self.start = '"' + open_string["open"], 0
            if not self.grow():
                return kept + self.take(len(self.text))
