"""From a corpus's events, which have many roles, to events with a subject and an object."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

from tidings.model.detection import Span
from tidings.model.errors import ModelError
from tidings.model.labels import LabelledEvent, LabelledPost
from tidings.model.ontology import FORMAT, ROLES, Ontology, nearest

Tally = Counter[str]  # what a reader repaired or left out, by a phrase that says so


class Sentence(NamedTuple):
    document: str
    post: LabelledPost


class Predicate(NamedTuple):
    """Of the corpus's roles in `subject`, and in `object`, the first that an event fills is used."""

    name: str
    meaning: str
    subject: tuple[str, ...]
    object: tuple[str, ...] = ()

    def uses(self, role: str) -> bool:
        return role in self.subject or role in self.object

    def compose(
        self, trigger: Span, fillers: Sequence[tuple[str, Span]], actual: bool
    ) -> list[LabelledEvent]:
        """One event for each pair of concepts, as in "leaked passwords and source code"."""
        subjects, objects = (_fill(roles, fillers, trigger) for roles in (self.subject, self.object))
        return [LabelledEvent(one, trigger, other, actual) for one, other in product(subjects, objects)]


class Entity(NamedTuple):
    name: str
    kind: str  # actor or thing
    meaning: str


@dataclass(frozen=True)
class Scheme:
    """A corpus's event types and entity types, under the corpus's own names."""

    name: str
    predicates: Mapping[str, Predicate]
    entities: Mapping[str, Entity]

    def predicate(self, label: str) -> Predicate:
        if label not in self.predicates:
            raise ModelError(f"unknown event type {label!r}; nearest: {nearest(label, self.predicates)}")
        return self.predicates[label]

    def concept(self, label: str) -> str:
        if label not in self.entities:
            raise ModelError(f"unknown entity type {label!r}; nearest: {nearest(label, self.entities)}")
        return self.entities[label].name

    def ontology(self, posts: Iterable[LabelledPost]) -> Ontology:
        """The concepts that the posts use. A role takes those that fill it somewhere, and may be empty."""
        events = [event for post in posts for event in post.events]
        used = {span.concept for event in events for span in event.spans if span}
        frames = {
            predicate.name: {"meaning": predicate.meaning}
            | {role: _fillers(events, predicate.name, role) for role in ROLES}
            for predicate in self.predicates.values()
            if predicate.name in used
        }
        entities = {
            f"{kind}s": {
                e.name: e.meaning for e in self.entities.values() if e.kind == kind and e.name in used
            }
            for kind in ("actor", "thing")
        }
        return Ontology.from_dict({"format": FORMAT, "name": self.name, **entities, "predicates": frames})


def _fill(roles: Sequence[str], fillers: Sequence[tuple[str, Span]], trigger: Span) -> Sequence[Span | None]:
    """For each concept in the first role that is filled, its mention nearest to the trigger."""
    for role in roles:
        spans = [span for name, span in fillers if name == role]
        spans.sort(key=lambda span: max(span.start - trigger.end, trigger.start - span.end), reverse=True)
        if spans:
            return sorted({span.concept: span for span in spans}.values(), key=lambda span: span.start)
    return [None]


def _fillers(events: Sequence[LabelledEvent], predicate: str, role: str) -> list[str]:
    spans = (getattr(event, role) for event in events if event.predicate.concept == predicate)
    return sorted({span.concept for span in spans if span})
