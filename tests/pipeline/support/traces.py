"""Posts whose author wants to be forgotten, and a search for what is left of them."""

from contextlib import suppress
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from exports import x_id

SECRET, AUTHOR = "my lungs ache", "Wren_Okapi"
ID, OTHER_ID = x_id(sequence=1), x_id(sequence=2)


def tweet(number: int, text: str = "school closed", author: str = "ben", **more) -> dict:
    return {"schema": 1, "source": "x", "id": x_id(sequence=number), "text": text, "author": author, **more}


def repost(number: int) -> dict:
    """It does not say whose post it repeats."""
    return tweet(number, ORIGINAL["text"], repost_of=ID)


def notice(post_id: str) -> dict:
    return {"delete": {"status": {"id_str": post_id}, "timestamp_ms": "1585146605000"}}


ORIGINAL = tweet(1, f"school closed and Acme donated masks, {SECRET}", AUTHOR)
OTHER = tweet(2)
BROKEN = f'{{"id": "{ID}", "author": "{AUTHOR}", "text": "{SECRET}'


def files_holding(words: str, folder: str | Path = "tidings-state") -> list[str]:
    """By their bytes, free pages and all, and by their unpacked rows if they are parquet under any name."""
    found = []
    for path in filter(Path.is_file, Path(folder).rglob("*")):
        with suppress(FileNotFoundError):
            content = path.read_bytes()
            with suppress(pa.ArrowException, OSError):
                content += repr(pq.ParquetFile(pa.BufferReader(content)).read().to_pylist()).encode()
            if words.lower().encode() in content.lower():
                found.append(path.name)
    return sorted(found)
