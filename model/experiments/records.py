"""What a finished run leaves: one JSON file, from which every table and plot is made."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tidings.model.experiments.protocol import Answers, Scores
from tidings.model.versioned import reading_versioned, write_versioned

FORMAT = 1


@dataclass(frozen=True)
class Record:
    name: str
    settings: dict[str, Any]
    data: dict[str, str]  # each file's hash
    sizes: dict[str, int]
    dev: dict[str, float]
    test: dict[str, float]
    bias: float
    types: list[str]  # the seen ones first
    answers: dict[str, list[int]]  # for each test post: its place in the test set, and columns of `types`
    dev_answers: dict[str, list[int]]
    cpu_seconds: dict[str, float] = field(default_factory=dict)
    merit_by_epoch: list[float] = field(default_factory=list)
    type_map: list[tuple[str, float, float]] = field(default_factory=list)  # predicate, and t-SNE's x and y

    def right(self, setting: str, kind: str, places: Sequence[int] | None = None) -> NDArray[np.bool_]:
        """Whether each test post of a kind got its type; of those at `places` only, if given."""
        answers = Answers.from_listed(self.answers, self.sizes["seen types"])
        kept = np.isin(self.answers["place"], self.answers["place"] if places is None else places)
        return answers.right(setting, kind)[kept[answers.of_kind(kind)]]

    def dev_merits(self) -> Scores:
        return Answers.from_listed(self.dev_answers, self.sizes["seen types"]).merits()

    @staticmethod
    def path(folder: Path, name: str) -> Path:
        return folder / f"{name.replace('/', '.')}.json"

    def write(self, folder: Path) -> None:
        write_versioned(self.path(folder, self.name), FORMAT, asdict(self), indent=None)

    @classmethod
    def find(cls, folder: Path, name: str) -> Self | None:
        path = cls.path(folder, name)
        if not path.exists():
            return None
        with reading_versioned(path, FORMAT) as fields:
            return cls(**fields)
