"""Runs the inference stage as the settings ask, on the types that the registry holds now."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from tidings.config.settings import Settings
from tidings.model import Checkpoint, Detector
from tidings.pipeline.inference import Failure, Inference
from tidings.pipeline.records import Event, Post, SetAside
from tidings.pipeline.registry.revisions import ALL_TYPES, Revision, Snapshot
from tidings.pipeline.sources.files import Entry
from tidings.pipeline.sources.languages import is_other_language
from tidings.workers.terminal import counted

_log = logging.getLogger(__name__)


@dataclass
class Outcome:
    done: list[Post] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    set_aside: list[SetAside] = field(default_factory=list)
    other_language: int = 0  # not done, so that a change of the setting reaches them


class Detecting:
    def __init__(
        self,
        checkpoint: Checkpoint,
        settings: Settings,
        registry: Callable[[], Revision] | None,
        only: frozenset[str] | None = None,
    ) -> None:
        """With no registry, every valid composition is detected. `only` picks among registered types."""
        self.only = only
        self._checkpoint = checkpoint
        self._settings = settings
        self._registry = None if settings.all_types and not only else registry
        self._revision: Revision | None = None
        self._wanted = ALL_TYPES
        self._languages = settings.detect_languages.split(",")

    def warm_up(self) -> None:
        self._inference.warm_up()

    def detect(self, entries: Sequence[Entry]) -> Outcome:
        readable = [entry for entry in entries if self._can_read(entry.post)]
        outcome = Outcome(other_language=len(entries) - len(readable))
        if not readable:
            return outcome
        results = self._inference.detect([entry.post for entry in readable], self._follow_registry)
        for entry, result in zip(readable, results, strict=True):
            if isinstance(result, Failure):
                outcome.set_aside.append(entry.set_aside(result.reason))
            else:
                outcome.done.append(entry.post)
                outcome.events += result
        return outcome

    def _can_read(self, post: Post) -> bool:
        return "all" in self._languages or not is_other_language(post.lang, self._languages)

    @cached_property
    def _inference(self) -> Inference:
        """Loaded on first use, since a run with nothing new to do needs no model."""
        settings = self._settings
        detector = Detector(
            self._checkpoint,
            threads=settings.threads,
            device=settings.device,
            first_stage=settings.first_stage,
            int8=settings.int8,
        )
        return Inference(
            detector, threshold=settings.threshold, include_not_actual=settings.include_not_actual
        )

    def _follow_registry(self) -> Snapshot:
        if self._registry is None or (revision := self._registry()) is self._revision:
            return self._wanted
        snapshot = revision.snapshot()
        registered = snapshot.types or frozenset()
        known = registered.intersection(self._checkpoint.ontology.types)
        if unknown := registered - known:
            types = counted(len(unknown), "registered type")
            _log.warning("Skipping %s that this model cannot compose, such as %s.", types, min(unknown))
        if not known:
            _log.warning("The registry has no type to detect; add one with `tidings types add`.")
        self._revision = revision
        self._wanted = snapshot._replace(types=known & self.only if self.only else known)
        return self._wanted
