"""Runs a `stream` model on any engine."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from tidings.model.checkpoint import Checkpoint
from tidings.model.detection import Detection
from tidings.model.runtimes.candidates import FAINT, Candidate, merge
from tidings.model.text import Splitter

Scored = tuple[NDArray[np.float32], NDArray[np.integer[Any]]]

_TEXTS_A_CHUNK = 2048
_CHUNKS_AHEAD = 3


class Engine(Protocol):
    parallel: bool  # are the cores free to tokenise ahead?

    def score(self, windows: Sequence[Sequence[int]], *, every_window: bool) -> Scored:
        """The chances and places that `runtimes.candidates` describes, for windows of piece ids.

        Unless `every_window` is set, a window that the first stage drops has no chances.
        """


class StreamRuntime:
    def __init__(self, checkpoint: Checkpoint, splitter: Splitter, engine: Engine) -> None:
        self._calibration = checkpoint.calibration
        self._types = list(checkpoint.ontology.types.values())
        self._splitter = splitter
        self._engine = engine

    def detect(self, texts: Sequence[str], threshold: float, *, actual_only: bool) -> list[list[Detection]]:
        # The first stage looks for actual events only.
        found = self.candidates(texts, self._calibration.raw(threshold) * 0.99, every_window=not actual_only)
        return [
            merge(text, candidates, self._calibration, threshold, actual_only=actual_only)
            if candidates
            else []
            for text, candidates in zip(texts, found, strict=True)
        ]

    def candidates(
        self, texts: Sequence[str], least: float = 0.0, *, every_window: bool = True
    ) -> Iterator[list[Candidate]]:
        """Each text's candidates, from the windows whose chances add up to `least` or more."""
        chunks = [texts[start : start + _TEXTS_A_CHUNK] for start in range(0, len(texts), _TEXTS_A_CHUNK)]
        find = partial(self._find, least=least, every_window=every_window)
        with ThreadPoolExecutor(_CHUNKS_AHEAD, "tidings-ahead") as pool:
            for found in (pool.map if self._engine.parallel else map)(find, chunks):
                yield from found

    def _find(self, texts: Sequence[str], least: float, every_window: bool) -> list[list[Candidate]]:
        windows, owners = self._splitter.windows(texts, parallel=self._engine.parallel)
        chances, places = self._engine.score([window.ids for window in windows], every_window=every_window)
        kept = np.nonzero((chances[..., 0] >= FAINT) & (chances[..., 0].sum(1, keepdims=True) >= least))
        found: list[list[Candidate]] = [[] for _ in texts]
        for index, (chance, actual), (type_index, *pieces) in zip(
            kept[0].tolist(), chances[kept].tolist(), places[kept].tolist(), strict=True
        ):
            found[owners[index]].append(
                Candidate(self._types[type_index], chance, actual, windows[index], pieces)
            )
        return found
