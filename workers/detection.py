"""Runs the inference stage as the settings ask, on the types and concepts that the registry holds now."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from tidings.config.settings import Settings
from tidings.model import Checkpoint, Detector
from tidings.pipeline.inference import Failure
from tidings.pipeline.records import Event, Post, SetAside
from tidings.pipeline.registry.revisions import ALL_TYPES, Revision, Snapshot
from tidings.pipeline.registry.vocabulary import Vocabulary, used_by
from tidings.pipeline.sources.files import Entry
from tidings.pipeline.sources.languages import is_other_language
from tidings.workers.models import Models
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
        """With no registry, every trained composition is detected. `only` picks among registered types."""
        self.only = only
        self.models = Models(checkpoint, settings)
        self._registry = registry
        self._all_types = settings.all_types and not only
        self._last: tuple[Revision | None, Detector | None] = None, None
        self._wanted = ALL_TYPES
        self._languages = settings.detect_languages.split(",")

    def warm_up(self) -> Checkpoint:
        """Loads the model now, and returns its checkpoint."""
        with self.models.in_use() as inference:
            inference.warm_up()
            self._follow_registry(inference.detector)
        return inference.detector.checkpoint

    def detect(self, entries: Sequence[Entry]) -> Outcome:
        readable = [entry for entry in entries if self._can_read(entry.post)]
        outcome = Outcome(other_language=len(entries) - len(readable))
        if not readable:
            return outcome
        with self.models.in_use() as inference:
            posts = [entry.post for entry in readable]
            results = inference.detect(posts, lambda: self._follow_registry(inference.detector))
        for entry, result in zip(readable, results, strict=True):
            if isinstance(result, Failure):
                outcome.set_aside.append(entry.set_aside(result.reason))
            else:
                outcome.done.append(entry.post)
                outcome.events += result
        return outcome

    def _can_read(self, post: Post) -> bool:
        return "all" in self._languages or not is_other_language(post.lang, self._languages)

    def _follow_registry(self, detector: Detector) -> Snapshot:
        if self._registry is not None:
            revision = self._registry()
            if revision is not self._last[0] or detector is not self._last[1]:
                choose = _every_type if self._all_types else self._registered_types
                had_concepts, self._wanted = bool(self._wanted.concepts), choose(revision, detector)
                self._last = revision, detector
                if self._wanted.concepts and not had_concepts:
                    _log.info("Using taught concepts, which makes detection several times slower")
        return self._wanted

    def _registered_types(self, revision: Revision, detector: Detector) -> Snapshot:
        snapshot = revision.snapshot()
        registered = snapshot.types or frozenset()
        wanted = registered & self.only if self.only else registered
        vocabulary = _tried(revision, used_by(wanted, revision.concepts), detector)
        known = wanted.intersection(vocabulary.ontology.types)
        if unknown := wanted - known:
            types = counted(len(unknown), "registered type")
            _log.warning("Skipping %s that this model cannot compose, such as %s.", types, min(unknown))
        if unknown and not known:
            _log.warning("A model for another domain needs a --state, or for workers a --prefix, of its own.")
        if not known:
            _log.warning("The registry has no type to detect; add one with `tidings types add`.")
        return snapshot._replace(types=known, concepts=vocabulary.needed_for(known))


def _every_type(revision: Revision, detector: Detector) -> Snapshot:
    concepts = tuple(_tried(revision, list(revision.concepts), detector).taught.values())
    return Snapshot(revision.version, None, concepts=concepts) if concepts else ALL_TYPES


def _tried(revision: Revision, names: Sequence[str], detector: Detector) -> Vocabulary:
    lessons = {name: revision.concepts[name] for name in names}
    vocabulary = Vocabulary.of(detector.checkpoint, lessons, detector)
    for name, reason in vocabulary.refused.items():
        _log.error("Skipping the taught concept %s: %s", name, reason)
    return vocabulary
