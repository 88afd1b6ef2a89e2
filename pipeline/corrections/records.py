"""A user's verdict on one event."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Literal

import msgspec

from tidings.model import Ontology, Span
from tidings.pipeline.errors import InputError
from tidings.pipeline.records import SCHEMA, Event

PARTS = ("subject", "predicate", "object")


class Reading(msgspec.Struct, frozen=True, kw_only=True):
    """What a post does say."""

    type: str
    actual: bool
    subject: Span | None
    predicate: Span
    object: Span | None


class Correction(msgspec.Struct, frozen=True, kw_only=True):
    schema: int = SCHEMA
    verdict: Literal["right", "wrong", "fixed"]
    event: Event  # as it was detected
    fixed: Reading | None = None
    corrected_at: datetime

    @property
    def truth(self) -> Reading | None:
        return _reading_of(self.event) if self.verdict == "right" else self.fixed

    @property
    def type_was_right(self) -> bool:
        """Also if only its words were fixed."""
        truth = self.truth
        return truth is not None and (truth.type, truth.actual) == (self.event.type, self.event.actual)


def mark(event: Event, *, right: bool) -> Correction:
    return Correction(verdict="right" if right else "wrong", event=event, corrected_at=datetime.now(UTC))


def fix(
    event: Event,
    ontology: Ontology,
    *,
    type: str | None = None,
    actual: bool | None = None,
    words: Mapping[str, str] | None = None,
) -> Correction:
    """What is None stays. `words` gives the post's words for any of PARTS; a role that is new needs them."""
    composition = ontology.parse_type(type or event.type)
    words = words or {}
    concepts = dict(zip(PARTS, composition, strict=True))
    for part in words:
        if not concepts.get(part):
            raise InputError(f"{composition.name} has no {part}, so it takes no words for one")
    subject, predicate, object_ = (
        _span(event, part, concepts, words.get(part)) if concepts[part] else None for part in PARTS
    )
    assert predicate is not None
    fixed = Reading(
        type=composition.name,
        actual=event.actual if actual is None else actual,
        subject=subject,
        predicate=predicate,
        object=object_,
    )
    if fixed == _reading_of(event):
        raise InputError("that is the event as it stands: change something, or mark it right")
    return Correction(verdict="fixed", event=event, fixed=fixed, corrected_at=datetime.now(UTC))


def _reading_of(event: Event) -> Reading:
    return Reading(**{field: getattr(event, field) for field in Reading.__struct_fields__})


def _span(event: Event, part: str, concepts: Mapping[str, str | None], words: str | None) -> Span:
    concept = str(concepts[part])
    if words is not None:
        start, end = _find(words, event)
        return Span(concept, event.text[start:end], start, end)
    # A concept that has only changed sides keeps its words, and the role that it left has none.
    other = {"subject": "object", "object": "subject"}.get(part)
    own, opposite = getattr(event, part), getattr(event, other) if other else None
    if opposite and opposite.concept == concept != concepts[str(other)]:
        own = opposite
    elif (
        own and other and concept != own.concept == concepts[other] and concepts[other] != _concept(opposite)
    ):
        own = None
    if own is None:
        raise InputError(f"say which words of the post are the {part}, {concept}")
    return Span(concept, own.text, own.start, own.end)


def _concept(span: Span | None) -> str | None:
    return span.concept if span else None


def _find(words: str, event: Event) -> tuple[int, int]:
    """Whole words if it can, and those nearest to the predicate."""
    pattern = r"\s+".join(map(re.escape, words.split()))
    for form in (rf"(?<!\w){pattern}(?!\w)", pattern) if pattern else ():
        if found := [match.span() for match in re.finditer(form, event.text, re.IGNORECASE)]:
            return min(found, key=lambda span: abs(span[0] - event.predicate.start))
    raise InputError(f"the post does not hold the words {words[:80]!r}")
