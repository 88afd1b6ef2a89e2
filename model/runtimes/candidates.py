"""From an engine's arrays to events.

For each window an engine returns its best candidates, each a type at one trigger:
  chances (windows, CANDIDATES, 2): that the trigger holds this type; that it is actual
  places (windows, CANDIDATES, PLACES): the type's index; then for subject, predicate and object,
                                        the first, the anchor and the last piece of its span
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from tokenizers import Encoding

from tidings.model.checkpoint import Calibration
from tidings.model.detection import Detection, Span
from tidings.model.ontology import EventType

TRIGGERS = 24
CANDIDATES = 32
PLACES = 10
FAINT = 0.01  # a trigger or candidate below this chance is dropped


class Candidate(NamedTuple):
    type: EventType
    chance: float
    actual: float
    window: Encoding
    pieces: Sequence[int]

    def spans(self, text: str) -> tuple[Span | None, Span, Span | None]:
        """Subject, predicate and object, as whole words unless those would overlap."""
        taken: list[Span] = []
        predicate = self._span(text, 1, self.type.predicate, taken)
        subject = self._span(text, 0, self.type.subject, taken) if self.type.subject else None
        object_ = self._span(text, 2, self.type.object, taken) if self.type.object else None
        return subject, predicate, object_

    def _span(self, text: str, role: int, concept: str, taken: list[Span]) -> Span:
        first, anchor, last = self.pieces[3 * role : 3 * role + 3]
        others = [self.pieces[3 * other + 1] for other in range(3) if other != role and self.type[other]]
        # A span stops short of another role's anchor: "locked | down".
        first = max([first, *(other + 1 for other in others if other < anchor)])
        last = min([last, *(other - 1 for other in others if other > anchor)])
        for start, end in self._extents(first, anchor, last):
            if all(end <= span.start or span.end <= start for span in taken):
                break
        while start < end - 1 and text[start].isspace():  # some tokenizers count the space before a word
            start += 1
        taken.append(Span(concept, text[start:end], start, end))
        return taken[-1]

    def _extents(self, first: int, anchor: int, last: int) -> Iterable[tuple[int, int]]:
        yield self._word(first)[0], self._word(last)[1]
        yield self._word(anchor)
        yield self.window.offsets[anchor]

    def _word(self, piece: int) -> tuple[int, int]:
        word = self.window.token_to_word(piece)
        return (word is not None and self.window.word_to_chars(word)) or self.window.offsets[piece]


def merge(
    text: str,
    candidates: Iterable[Candidate],
    calibration: Calibration,
    threshold: float,
    *,
    actual_only: bool,
) -> list[Detection]:
    """One event for each type and status, in reading order. Several mentions of it add up (noisy-or)."""
    missed: dict[tuple[EventType, bool], dict[int, float]] = {}
    best: dict[tuple[EventType, bool], tuple[float, Candidate]] = {}
    for candidate in candidates:
        for actual in (True,) if actual_only else (True, False):
            key = (candidate.type, actual)
            chance = candidate.chance * (candidate.actual if actual else 1 - candidate.actual)
            # Kept by window, since overlapping windows see one mention twice.
            by_window = missed.setdefault(key, {})
            by_window[id(candidate.window)] = by_window.get(id(candidate.window), 1.0) * (1 - chance)
            if key not in best or chance > best[key][0]:
                best[key] = (chance, candidate)
    detections = []
    for (event_type, actual), by_window in missed.items():
        score = calibration.score(1 - min(by_window.values()))
        if score >= threshold:
            spans = best[event_type, actual][1].spans(text)
            detections.append(Detection(event_type.name, score, actual, *spans))
    return in_reading_order(detections)


def in_reading_order(detections: Iterable[Detection]) -> list[Detection]:
    return sorted(detections, key=lambda found: (found.predicate.start, found.type, not found.actual))
