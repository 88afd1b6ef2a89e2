"""The stage that turns posts into events."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from tidings.model import Detection, Detector
from tidings.pipeline.errors import DetectorFailure
from tidings.pipeline.records import Event, Post, event_id
from tidings.pipeline.registry import Snapshot

_HARMLESS_TEXT = "The school closed."


class Failure(NamedTuple):
    """Why the model could not read one post."""

    reason: str


class Inference:
    def __init__(self, detector: Detector, *, threshold: float | None, include_not_actual: bool) -> None:
        self._detector = detector
        self._threshold = threshold
        self._actual_only = not include_not_actual

    def detect(self, posts: Sequence[Post], wanted: Snapshot) -> list[list[Event] | Failure]:
        """One outcome for each post, in order. A post that makes the model raise costs only itself."""
        found = self._isolating_failures([post.text for post in posts], wanted) if posts else []
        now = datetime.now(UTC)
        return [
            outcome
            if isinstance(outcome, Failure)
            else [self._event(post, detection, now, wanted.version) for detection in outcome]
            for post, outcome in zip(posts, found, strict=True)
        ]

    def _isolating_failures(self, texts: list[str], wanted: Snapshot) -> list[list[Detection] | Failure]:
        try:
            return list(self._call(texts, wanted))
        except Exception as error:
            if len(texts) == 1:
                self._check_the_model_still_works(wanted)
                return [Failure(f"the model failed on it: {error!r}")]
        middle = len(texts) // 2
        return [
            *self._isolating_failures(texts[:middle], wanted),
            *self._isolating_failures(texts[middle:], wanted),
        ]

    def _check_the_model_still_works(self, wanted: Snapshot) -> None:
        """Otherwise a broken runtime would set every post aside, and the run would count as done."""
        try:
            self._call([_HARMLESS_TEXT], wanted)
        except Exception as error:
            raise DetectorFailure(f"the model fails on any text: {error!r}") from error

    def _call(self, texts: list[str], wanted: Snapshot) -> list[list[Detection]]:
        return self._detector.detect(
            texts, types=wanted.types, threshold=self._threshold, actual_only=self._actual_only
        )

    def _event(self, post: Post, detection: Detection, now: datetime, registry_version: int) -> Event:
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
            repost_of=post.repost_of,
            detected_at=now,
            model=self._detector.checkpoint.name,
            registry_version=registry_version,
        )
