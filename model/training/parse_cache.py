"""Parses of the training posts, kept in a file so that spaCy need not run, or be installed, twice."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from tidings.model.checkpoint import Architecture
from tidings.model.labels import LabelledPost
from tidings.model.parsing import Word, load_parser


def parse_for(
    architecture: Architecture,
    labelled: Sequence[LabelledPost],
    epochs: Sequence[Sequence[Sequence[LabelledPost]]],
    cache: Path,
) -> dict[str, list[Word]]:
    """The parses that a run needs. A network's own head learns enough from the labelled posts."""
    if architecture.runs_parser:
        posts: Iterable[LabelledPost] = (post for epoch in epochs for batch in epoch for post in batch)
    else:
        posts = labelled if architecture.reads_tree else ()
    return parse_all((p.text for p in posts), architecture.parser, cache, labels=architecture.reads_labels)


def parse_all(
    texts: Iterable[str], pipeline: str, cache: Path, *, labels: bool = True
) -> dict[str, list[Word]]:
    """A kept parse that has no arc labels will do only if `labels` is off."""
    keys = {text: hashlib.sha256(ascii((pipeline, text)).encode()).hexdigest()[:16] for text in texts}
    known = {}
    for line in cache.read_bytes().splitlines() if cache.exists() else ():
        with suppress(ValueError):  # a line that a kill cut short is parsed again
            key, words = json.loads(line)
            if not labels or all(len(word) == len(Word._fields) for word in words):
                known[key] = words
    missing = [text for text, key in keys.items() if key not in known]
    if missing:
        with cache.open("a", encoding="utf-8") as file:
            for text, words in zip(missing, load_parser(pipeline).parse(missing), strict=True):
                known[keys[text]] = words
                file.write("\n" + json.dumps([keys[text], words], separators=(",", ":")))
    return {text: [Word(*word) for word in known[key]] for text, key in keys.items()}
