"""New compositions from old posts: one participant's words are swapped for another concept's."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from random import Random

from tidings.model.detection import Span
from tidings.model.labels import LabelledEvent, LabelledPost
from tidings.model.ontology import Ontology

_CONFIDENT = 0.5


class Swapper:
    def __init__(self, posts: Sequence[LabelledPost], ontology: Ontology) -> None:
        self._ontology = ontology
        self._posts = [post for post in posts if _participants(post)]
        wordings = defaultdict(set)
        for post in self._posts:
            for span in _participants(post):
                wordings[span.concept].add(span.text)
        self._wordings = {concept: sorted(texts) for concept, texts in wordings.items()}

    def sample(self, count: int, random: Random) -> Iterator[LabelledPost]:
        """Up to `count` swapped posts; a span that overlaps another cannot be swapped."""
        for number in range(count if self._posts else 0):
            post = random.choice(self._posts)
            old = random.choice(_participants(post))
            concepts = self._stand_ins(post, old)
            if concepts and not _overlaps_another(post, old):
                concept = random.choice(concepts)
                swapped = swap(post, old, concept, random.choice(self._wordings[concept]))
                yield replace(swapped, id=f"{post.id}-swap{number}")

    def _stand_ins(self, post: LabelledPost, old: Span) -> list[str]:
        """The concepts of the same kind that fit every role which the span has."""
        concepts, frames = self._ontology.concepts, self._ontology.frames
        slots = [frames[event.predicate.concept].subject for event in post.events if event.subject == old]
        slots += [frames[event.predicate.concept].object for event in post.events if event.object == old]
        return [
            name
            for name in self._wordings
            if concepts[name].kind == concepts[old.concept].kind and all(name in slot for slot in slots)
        ]


def swap(post: LabelledPost, old: Span, concept: str, words: str) -> LabelledPost:
    new = Span(concept, words, old.start, old.start + len(words))
    shift = new.end - old.end

    def moved(span: Span) -> Span:
        if span == old:
            return new
        return (
            span
            if span.start < old.start
            else Span(span.concept, span.text, span.start + shift, span.end + shift)
        )

    events = tuple(
        LabelledEvent(
            e.subject and moved(e.subject), moved(e.predicate), e.object and moved(e.object), *e[3:]
        )
        for e in post.events
    )
    return replace(post, text=post.text[: old.start] + words + post.text[old.end :], events=events)


def _participants(post: LabelledPost) -> list[Span]:
    events = (event for event in post.events if event.weight >= _CONFIDENT)
    return [span for event in events for span in (event.subject, event.object) if span]


def _overlaps_another(post: LabelledPost, old: Span) -> bool:
    spans = (span for event in post.events for span in event.spans if span and span != old)
    return any(span.start < old.end and old.start < span.end for span in spans)
