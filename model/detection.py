"""What the detector reports about a text."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Span:
    """The words that stand for a concept. Offsets count code points, so `post[start:end] == text`."""

    concept: str
    text: str
    start: int
    end: int


@dataclass(frozen=True, slots=True)
class Detection:
    """One event. `score` is the probability that the text holds this type, with this `actual`."""

    type: str
    score: float
    actual: bool
    subject: Span | None
    predicate: Span
    object: Span | None
