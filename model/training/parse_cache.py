"""Parses of the training posts, kept in a file so that spaCy need not run, or be installed, twice."""

import hashlib
import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from tidings.model.parsing import Word, load_parser


def parse_all(texts: Iterable[str], pipeline: str, cache: Path) -> dict[str, list[Word]]:
    keys = {text: hashlib.sha256(ascii((pipeline, text)).encode()).hexdigest()[:16] for text in texts}
    known = {}
    for line in cache.read_bytes().splitlines() if cache.exists() else ():
        with suppress(ValueError):  # a line that a kill cut short is parsed again
            key, words = json.loads(line)
            known[key] = words
    missing = [text for text, key in keys.items() if key not in known]
    if missing:
        with cache.open("a", encoding="utf-8") as file:
            for text, words in zip(missing, load_parser(pipeline).parse(missing), strict=True):
                known[keys[text]] = words
                file.write("\n" + json.dumps([keys[text], words], separators=(",", ":")))
    return {text: [Word(*word) for word in known[key]] for text, key in keys.items()}
