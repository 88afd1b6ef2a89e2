"""The detector: texts in, events out."""

from collections.abc import Collection, Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from tidings.model.checkpoint import Checkpoint
from tidings.model.concepts import TaughtConcept
from tidings.model.detection import Detection
from tidings.model.errors import ModelError
from tidings.model.ontology import Ontology

if TYPE_CHECKING:
    from tidings.model.runtimes.taught import TaughtRuntime

_TEXTS_AT_ONCE = 32768  # bounds the memory that a long list takes


class Detector:
    """Finds events with a checkpoint, by default the shipped one.

    `device` is "cpu", "cuda", or "auto" for a GPU where torch finds one. `threads` defaults to every core.
    Turning off `first_stage`, which skips posts that look eventless, or `int8` arithmetic on a CPU,
    gives slightly better results more slowly. `cache` remembers recent texts, and changes no result.
    """

    def __init__(
        self,
        model: str | Path | Checkpoint | None = None,
        *,
        threads: int | None = None,
        device: str = "auto",
        first_stage: bool = True,
        int8: bool = True,
        cache: bool = True,
    ) -> None:
        from tidings.model.runtimes.loading import load_runtime  # slow to import; `Checkpoint` alone is not

        self.checkpoint = model if isinstance(model, Checkpoint) else Checkpoint.open(model)
        self._runtime = load_runtime(
            self.checkpoint, device, threads, first_stage=first_stage, int8=int8, cache=cache
        )
        self._device, self._threads = device, threads
        self._ontology_with = lru_cache(4)(self.checkpoint.ontology_with)

    def detect(
        self,
        texts: Sequence[str],
        *,
        types: Collection[str] | None = None,
        threshold: float | None = None,
        actual_only: bool = True,
        concepts: Sequence[TaughtConcept] = (),
    ) -> list[list[Detection]]:
        """The events of each text, at most one for each type and status.

        `types` keeps only those types, and changes no score; None keeps every valid composition.
        `threshold` is the lowest score reported, by default the checkpoint's own.
        `concepts` adds the events that hold a taught concept, and changes no other.
        """
        if isinstance(texts, str) or isinstance(types, str):
            raise TypeError("texts and types are lists: write [text], not text")
        if threshold is None:
            threshold = self.checkpoint.threshold
        if not 0 <= threshold <= 1:
            raise ModelError(f"threshold must be between 0 and 1, not {threshold}")
        ontology = self._ontology_with(tuple(concepts))
        wanted = None if types is None else {_canonical(name, ontology) for name in types}
        texts = list(texts)
        found: list[list[Detection]] = []
        for start in range(0, len(texts), _TEXTS_AT_ONCE):
            found += self._runtime.detect(
                texts[start : start + _TEXTS_AT_ONCE], threshold, actual_only=actual_only
            )
        if concepts:
            found = list(
                self._taught.detect(texts, found, concepts, ontology, threshold, actual_only=actual_only)
            )
        if wanted is None:
            return found
        return [[event for event in events if event.type in wanted] for events in found]

    @cached_property
    def _taught(self) -> "TaughtRuntime":
        from tidings.model.runtimes.loading import load_taught_runtime

        return load_taught_runtime(self.checkpoint, self._runtime, self._device, self._threads)


def _canonical(name: str, ontology: Ontology) -> str:
    return name if name in ontology.types else ontology.parse_type(name).name
