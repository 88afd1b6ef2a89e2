"""JSON records with their line numbers, from JSON Lines, one array or a folder of files."""

import gzip
import json
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, TypeVar

from tidings.model.errors import ModelError

T = TypeVar("T")
_SUFFIXES = (".json", ".jsonl", ".json.gz", ".jsonl.gz")
_GAP = re.compile(r"\s*,?\s*")


def read_records(paths: Iterable[Path], convert: Callable[[Any, Path], T]) -> Iterator[T]:
    """`convert` gets each record and its file. A ValueError from it is given the file and line."""
    for path in (file for given in paths for file in _files(given)):
        for line, record in _records(path):
            try:
                yield convert(record, path)
            except ValueError as error:
                raise ModelError(f"{path}, line {line}: {error}") from error


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = sorted(file for file in path.iterdir() if file.name.endswith(_SUFFIXES))
    if not files:
        raise ModelError(f"{path}: the folder holds no JSON file")
    return files


def read_text(path: Path) -> str:
    try:
        data = path.read_bytes()
        data = gzip.decompress(data) if data[:2] == b"\x1f\x8b" else data
    except (OSError, EOFError, zlib.error) as error:
        raise ModelError(f"{path}: {getattr(error, 'strerror', None) or error}") from error
    try:
        return data.decode().removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ModelError(f"{path}, line {line}: not UTF-8") from error


def _records(path: Path) -> Iterator[tuple[str, Any]]:
    text, decoder = read_text(path).rstrip(), json.JSONDecoder()
    place, stop = len(text) - len(text.lstrip()), len(text)
    is_array = text.startswith("[", place)
    if is_array:
        place, stop = place + 1, stop - text.endswith("]")
    line, counted_to, number = 1, 0, 0
    while (gap := _GAP.match(text, place)) and (start := gap.end()) < stop:
        line, counted_to, number = line + text.count("\n", counted_to, start), start, number + 1
        try:
            record, place = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise ModelError(f"{path}, line {line}: not JSON ({error})") from error
        # An array often stands on one line, which alone would not lead to the record.
        yield f"{line} (record {number})" if is_array else str(line), record
    if is_array and stop == len(text):
        raise ModelError(f"{path}, line {line}: the array is cut off after record {number}")
    if not number:
        raise ModelError(f"{path}: the file holds no records")
