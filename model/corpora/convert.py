"""A corpus in; labelled sentences, an ontology and a list of unseen types out."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tidings.model.corpora import ace, ace_scheme, casie
from tidings.model.corpora.mapping import Tally
from tidings.model.corpora.split import draw_unseen, split_by_document, without_repeats
from tidings.model.errors import ModelError
from tidings.model.labels import LabelledPost
from tidings.model.ontology import Ontology

_CORPORA = {"casie": (casie.read_casie, casie.SCHEME), "ace": (ace.read_ace, ace_scheme.SCHEME)}


@dataclass(frozen=True)
class Converted:
    parts: Mapping[str, Sequence[LabelledPost]]  # train, dev and test
    ontology: Ontology
    unseen_types: Sequence[str]
    notes: Mapping[str, int]  # what was repaired or left out, and how often

    def files(self) -> dict[str, str]:
        lines = {f"{part}.jsonl": [post.to_json() for post in posts] for part, posts in self.parts.items()}
        lines["ontology.toml"] = _toml(self.ontology.to_dict())
        lines["unseen-types.txt"] = list(self.unseen_types)
        return {name: "".join(f"{line}\n" for line in own) for name, own in lines.items()}


def convert(
    corpus: str,
    paths: Sequence[Path],
    out: Path,
    *,
    dev_and_test: tuple[Path, Path] | None = None,
    seed: int = 0,
    overwrite: bool = False,
) -> Converted:
    """`paths` are split by document, or are all for training if `dev_and_test` is given."""
    if corpus not in _CORPORA:
        raise ModelError(f"unknown corpus {corpus!r}; the corpora are {', '.join(_CORPORA)}")
    (read, scheme), tally = _CORPORA[corpus], Tally()
    sentences = read(paths, tally)
    if dev_and_test:
        dev, test = (read([path], tally) for path in dev_and_test)
        parts = without_repeats({"train": sentences, "dev": dev, "test": test}, tally)
    else:
        parts = without_repeats(split_by_document(sentences, seed), tally)
    for part, posts in parts.items():
        if not any(post.actual_types for post in posts):
            names = ", ".join(map(str, (*paths, *(dev_and_test or ()))))
            raise ModelError(f"{names}: too few documents with events: the {part} part would have none")
    ontology = scheme.ontology(post for posts in parts.values() for post in posts)
    converted = Converted(parts, ontology, draw_unseen(parts, seed), dict(sorted((+tally).items())))
    _write({out / name: text.encode() for name, text in converted.files().items()}, overwrite)
    return converted


def _write(files: Mapping[Path, bytes], overwrite: bool) -> None:
    for path, data in files.items():
        if not overwrite and path.exists() and path.read_bytes() != data:
            raise ModelError(f"{path} exists and would change: choose another --out, or pass --overwrite")
    for path, data in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)


def _toml(table: Mapping[str, Any], name: str = "") -> list[str]:
    """Enough for an ontology, whose keys are bare and whose values read the same in JSON."""
    tables = {key: value for key, value in table.items() if isinstance(value, dict)}
    lines = [f"{key} = {json.dumps(value)}" for key, value in table.items() if key not in tables and value]
    if name and lines:
        lines = ["", f"[{name}]", *lines]
    for key, inner in tables.items():
        lines += _toml(inner, f"{name}.{key}" if name else key)
    return lines
