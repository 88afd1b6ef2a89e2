"""Runs a `stream` model on any engine."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain
from typing import Any, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray
from tokenizers import Encoding

from tidings.model.checkpoint import Checkpoint
from tidings.model.detection import Detection
from tidings.model.runtimes.candidates import FAINT, Candidate, merge
from tidings.model.runtimes.recent import Recent
from tidings.model.text import Splitter

Scored = tuple[NDArray[np.float32], NDArray[np.integer[Any]]]
_Row = tuple[int, float, float, Sequence[int]]  # a candidate, less its window
_Result = TypeVar("_Result")

_TEXTS_A_CHUNK = {True: 2048, False: 4}  # by whether the engine batches; small chunks keep all cores busy


class Engine(Protocol):
    batches: bool  # if so, the cores are free to tokenise

    def score(self, windows: Sequence[Sequence[int]], *, every_window: bool) -> Scored:
        """The chances and places that `runtimes.candidates` describes, for windows of piece ids.

        Unless `every_window` is set, a window that the first stage drops has no chances.
        """


class StreamRuntime:
    """Each thread takes a chunk of texts from tokenising to events, so those steps overlap the model."""

    def __init__(
        self, checkpoint: Checkpoint, splitter: Splitter, engine: Engine, threads: int = 1, remember: int = 0
    ) -> None:
        self._calibration = checkpoint.calibration
        self._types = list(checkpoint.ontology.types.values())
        self._splitter = splitter
        self._engine = engine
        self._map = mapper(threads)
        self._recent: Recent[list[_Row]] = Recent(remember)

    def detect(self, texts: Sequence[str], threshold: float, *, actual_only: bool) -> list[list[Detection]]:
        least = self._calibration.raw(threshold) * 0.99

        def detect_chunk(chunk: Sequence[str]) -> list[list[Detection]]:
            found = self._find(chunk, least, not actual_only)  # the first stage looks for actual events only
            return [
                merge(text, some, self._calibration, threshold, actual_only=actual_only) if some else []
                for text, some in zip(chunk, found, strict=True)
            ]

        return list(self._in_chunks(detect_chunk, texts))

    def candidates(self, texts: Sequence[str]) -> Iterator[list[Candidate]]:
        """All of each text's candidates."""
        return self._in_chunks(partial(self._find, least=0.0, every_window=True), texts)

    def read(
        self, windows: Sequence[Encoding], least: float = 0.0, *, every_window: bool = True
    ) -> list[list[Candidate]]:
        """Each window's candidates, if their chances add up to `least` or more."""
        # By pieces, so that copies which differ in their links, case or spacing are one.
        keys = [(np.array(window.ids, np.int32).tobytes(), least, every_window) for window in windows]
        rows = {key: known for key in keys if (known := self._recent.get(key)) is not None}
        if new := {key: window.ids for key, window in zip(keys, windows, strict=True) if key not in rows}:
            for key, scored in zip(new, self._score(list(new.values()), least, every_window), strict=True):
                rows[key] = self._recent[key] = scored
        return [
            [Candidate(self._types[row[0]], row[1], row[2], window, row[3]) for row in rows[key]]
            for key, window in zip(keys, windows, strict=True)
        ]

    def _score(self, windows: Sequence[Sequence[int]], least: float, every_window: bool) -> list[list[_Row]]:
        chances, places = self._engine.score(windows, every_window=every_window)
        kept = np.nonzero((chances[..., 0] >= FAINT) & (chances[..., 0].sum(1, keepdims=True) >= least))
        rows: list[list[_Row]] = [[] for _ in windows]
        for index, (chance, actual), (type_index, *pieces) in zip(
            kept[0].tolist(), chances[kept].tolist(), places[kept].tolist(), strict=True
        ):
            rows[index].append((type_index, chance, actual, pieces))
        return rows

    def _find(self, texts: Sequence[str], least: float, every_window: bool) -> list[list[Candidate]]:
        windows, owners = self._splitter.windows(texts, parallel=self._engine.batches)
        found: list[list[Candidate]] = [[] for _ in texts]
        for owner, some in zip(owners, self.read(windows, least, every_window=every_window), strict=True):
            found[owner] += some
        return found

    def _in_chunks(
        self, work: Callable[[Sequence[str]], list[_Result]], texts: Sequence[str]
    ) -> Iterator[_Result]:
        size = _TEXTS_A_CHUNK[self._engine.batches]
        chunks = [texts[start : start + size] for start in range(0, len(texts), size)]
        return chain.from_iterable(self._map(work, chunks))


def mapper(threads: int) -> Any:
    """Like `map`, on that many threads."""
    return ThreadPoolExecutor(threads, "tidings-model").map if threads > 1 else map
