"""Runs the inference stage as the settings ask, on the types that the registry holds now."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from tidings.config.settings import Settings
from tidings.model import Checkpoint, Detector
from tidings.pipeline.inference import Failure, Inference
from tidings.pipeline.records import Event, Post, SetAside
from tidings.pipeline.registry import ALL_TYPES, NO_REGISTRY, Registry, Snapshot
from tidings.pipeline.sources.files import Entry
from tidings.workers.terminal import counted, say


@dataclass
class Outcome:
    done: list[Post] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    set_aside: list[SetAside] = field(default_factory=list)


class Detecting:
    def __init__(self, checkpoint: Checkpoint, settings: Settings, *, use_registry: bool) -> None:
        self._checkpoint = checkpoint
        self._settings = settings
        self._registry: Registry | None = None
        self._wanted = Snapshot(NO_REGISTRY, frozenset(checkpoint.seen_types))
        if settings.all_types:
            self._wanted = ALL_TYPES
        elif use_registry:
            self._registry = Registry(settings.state, checkpoint.seen_types)

    def close(self) -> None:
        if self._registry:
            self._registry.close()

    def detect(self, entries: Sequence[Entry]) -> Outcome:
        outcome = Outcome()
        if not entries:
            return outcome
        self._follow_registry()
        results = self._inference.detect([entry.post for entry in entries], self._wanted)
        for entry, result in zip(entries, results, strict=True):
            if isinstance(result, Failure):
                outcome.set_aside.append(entry.set_aside(result.reason))
            else:
                outcome.done.append(entry.post)
                outcome.events += result
        return outcome

    @cached_property
    def _inference(self) -> Inference:
        """Loaded on first use, since a run with nothing new to do needs no model."""
        settings = self._settings
        detector = Detector(self._checkpoint, threads=settings.threads, device=settings.device)
        return Inference(
            detector, threshold=settings.threshold, include_not_actual=settings.include_not_actual
        )

    def _follow_registry(self) -> None:
        if self._registry is None or (version := self._registry.version()) == self._wanted.version:
            return
        registered = self._registry.types(version)
        known = registered.intersection(self._checkpoint.ontology.types)
        if unknown := registered - known:
            types = counted(len(unknown), "registered type")
            say(f"Skipping {types} that this model cannot compose, such as {min(unknown)}.")
        if not known:
            say("The registry has no type to detect; add one with `tidings types add`.")
        self._wanted = Snapshot(version, known)
