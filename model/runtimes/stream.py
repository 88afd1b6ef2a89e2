"""Runs a `stream` model on any engine."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from tidings.model.checkpoint import Checkpoint
from tidings.model.detection import Detection
from tidings.model.runtimes.candidates import FAINT, Candidate, merge
from tidings.model.text import Splitter

Scored = tuple[NDArray[np.float32], NDArray[np.int64]]


class Engine(Protocol):
    parallel: bool  # may tokenising use every core?

    def score(self, windows: Sequence[Sequence[int]]) -> Scored:
        """The chances and places that `runtimes.candidates` describes, for windows of piece ids."""


class StreamRuntime:
    def __init__(self, checkpoint: Checkpoint, splitter: Splitter, engine: Engine) -> None:
        self._calibration = checkpoint.calibration
        self._types = list(checkpoint.ontology.types.values())
        self._splitter = splitter
        self._engine = engine

    def candidates(self, texts: Sequence[str]) -> list[list[Candidate]]:
        found: list[list[Candidate]] = [[] for _ in texts]
        if not texts:
            return found
        windows, owners = self._splitter.windows(texts, parallel=self._engine.parallel)
        chances, places = self._engine.score([window.ids for window in windows])
        kept = np.nonzero(chances[..., 0] >= FAINT)
        for index, (chance, actual), (type_index, *pieces) in zip(
            kept[0].tolist(), chances[kept].tolist(), places[kept].tolist(), strict=True
        ):
            found[owners[index]].append(Candidate(self._types[type_index], chance, actual, windows[index], pieces))
        return found

    def detect(self, texts: Sequence[str], threshold: float, *, actual_only: bool) -> list[list[Detection]]:
        return [
            merge(text, candidates, self._calibration, threshold, actual_only=actual_only) if candidates else []
            for text, candidates in zip(texts, self.candidates(texts), strict=True)
        ]
