"""Turns corrections into labelled posts.

Training takes a post's labels to be complete, while a correction speaks of one event. So the rest of each
post is labelled by the model, with its scores as weights: training then has no cause to change that part.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from tidings.model import Detection, Detector, Span
from tidings.model.labels import LabelledEvent, LabelledPost
from tidings.pipeline.corrections.records import Correction

_FAINTEST = 0.05


class Export(NamedTuple):
    posts: list[LabelledPost]
    without_text: int  # corrections left out, since their posts' text was not kept
    untrained: int  # and those left out, since they hold a concept that the model was not trained on


def training_posts(
    corrections: Iterable[Correction], detector: Detector, *, keep_taught: bool = False
) -> Export:
    """One post for each text. Of two corrections that disagree, the later in `corrections` stands."""
    by_text: dict[str, list[Correction]] = defaultdict(list)
    without_text = untrained = 0
    for correction in corrections:
        event = correction.event
        if not event.text:
            without_text += 1
        elif keep_taught or (correction.truth or event).type in detector.checkpoint.ontology.types:
            by_text[event.text].append(correction)
        else:
            untrained += 1
    guesses = detector.detect(list(by_text), threshold=_FAINTEST, actual_only=False)
    posts = [
        LabelledPost(said[0].event.post_id, text, _events(said, guessed, detector.checkpoint.threshold))
        for (text, said), guessed in zip(by_text.items(), guesses, strict=True)
    ]
    return Export(posts, without_text, untrained)


def _events(
    said: Sequence[Correction], guessed: Sequence[Detection], threshold: float
) -> tuple[LabelledEvent, ...]:
    labels: dict[tuple[str, bool], LabelledEvent | None] = {}
    for correction in said:
        labels[correction.event.type, correction.event.actual] = None
        if truth := correction.truth:
            label = LabelledEvent(truth.subject, truth.predicate, truth.object, truth.actual)
            labels[truth.type, truth.actual] = label
    sure = [label for label in labels.values() if label]

    def is_rival(guess: Detection) -> bool:
        """A confident guess at the same words may be a second event: "gave masks and food"."""
        beside = [label for label in sure if _overlap(label.predicate, guess.predicate)]
        return any(guess.score < threshold or guess.type == label.type for label in beside)

    rest = (
        LabelledEvent(guess.subject, guess.predicate, guess.object, guess.actual, min(guess.score, 0.999))
        for guess in guessed
        if (guess.type, guess.actual) not in labels and not is_rival(guess)
    )
    return (*sure, *rest)


def _overlap(one: Span, other: Span) -> bool:
    return one.start < other.end and other.start < one.end
