"""The stage that turns posts into events."""

import math
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from tidings.model import Detection, Detector, TaughtConcept
from tidings.pipeline.errors import DetectorFailure
from tidings.pipeline.places.gazetteer import Place
from tidings.pipeline.places.resolve import locate
from tidings.pipeline.records import Event, Post, event_id
from tidings.pipeline.registry.revisions import Snapshot

_HARMLESS_TEXT = "The school closed."


class Failure(NamedTuple):
    """Why the model could not read one post."""

    reason: str


class Inference:
    def __init__(self, detector: Detector, *, threshold: float | None, include_not_actual: bool) -> None:
        self.detector = detector
        self._threshold = detector.checkpoint.threshold if threshold is None else threshold
        self._actual_only = not include_not_actual

    def detect(self, posts: Sequence[Post], current: Callable[[], Snapshot]) -> list[list[Event] | Failure]:
        """One outcome for each post, in order. A post that makes the model raise costs only itself.

        Types are chosen after the model has run, so a change of registry does not wait for a slow batch.
        """
        texts = [post.text for post in posts]
        found: list[list[Detection] | Failure] = []
        wanted, floor = current(), math.inf
        concepts = wanted.concepts
        while texts and (self._lowest(wanted) < floor or wanted.concepts != concepts):
            floor, concepts = self._lowest(wanted), wanted.concepts
            found = self._isolating_failures(texts, floor, concepts)
            wanted = current()
        now = datetime.now(UTC)
        return [
            outcome if isinstance(outcome, Failure) else self._events(post, outcome, now, wanted)
            for post, outcome in zip(posts, found, strict=True)
        ]

    def warm_up(self) -> None:
        """Raises DetectorFailure if the model fails on a harmless text."""
        try:
            self._call([_HARMLESS_TEXT], self._threshold, ())
        except Exception as error:
            raise DetectorFailure(f"the model fails on any text: {error!r}") from error

    def _lowest(self, wanted: Snapshot) -> float:
        return min([self._threshold, *wanted.thresholds.values()])

    def _keeps(self, detection: Detection, wanted: Snapshot) -> bool:
        is_wanted = wanted.types is None or detection.type in wanted.types
        return is_wanted and detection.score >= wanted.thresholds.get(detection.type, self._threshold)

    def _isolating_failures(
        self, texts: list[str], floor: float, concepts: Sequence[TaughtConcept]
    ) -> list[list[Detection] | Failure]:
        try:
            return list(self._call(texts, floor, concepts))
        except Exception as error:
            if len(texts) == 1:
                self.warm_up()  # or a broken runtime would set every post aside, and count as done
                return [Failure(f"the model failed on it: {error!r}")]
        middle = len(texts) // 2
        return [
            *self._isolating_failures(texts[:middle], floor, concepts),
            *self._isolating_failures(texts[middle:], floor, concepts),
        ]

    def _call(
        self, texts: list[str], floor: float, concepts: Sequence[TaughtConcept]
    ) -> list[list[Detection]]:
        return self.detector.detect(texts, threshold=floor, actual_only=self._actual_only, concepts=concepts)

    def _events(self, post: Post, found: Sequence[Detection], now: datetime, wanted: Snapshot) -> list[Event]:
        return [
            self._event(post, one, locate(post.text, post.place, one), now, wanted.version)
            for one in found
            if self._keeps(one, wanted)
        ]

    def _event(
        self, post: Post, detection: Detection, where: Place | None, now: datetime, registry_version: int
    ) -> Event:
        return Event(
            id=event_id(post, detection.type, detection.actual),
            type=detection.type,
            score=detection.score,
            actual=detection.actual,
            subject=detection.subject,
            predicate=detection.predicate,
            object=detection.object,
            post_id=post.id,
            text=post.text,
            created_at=post.created_at,
            time_precision=post.time_precision,
            source=post.source,
            author=post.author,
            url=post.url,
            place=post.place,
            country=where.country if where else None,
            region=where.region if where else None,
            repost_of=post.repost_of,
            original_author=post.original_author,
            detected_at=now,
            model=self.detector.checkpoint.name,
            registry_version=registry_version,
        )
