"""ACE 2005, and corpora such as M2E2 that use its event types, in preprocessed JSON."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import accumulate
from pathlib import Path
from typing import Any

from tidings.model.corpora.ace_scheme import SCHEME, UNTYPED
from tidings.model.corpora.ace_shapes import Event, Mention, Tokenised, tokenised_sentences
from tidings.model.corpora.mapping import Sentence, Tally
from tidings.model.corpora.records import read_records
from tidings.model.detection import Span
from tidings.model.labels import LabelledEvent, LabelledPost

_RUN = 30  # sentences that stand for a document where none is named: about the length of ACE's
_ESCAPES = {"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}"}
_ESCAPES |= {"``": '"', "''": '"'}


def read_ace(paths: Iterable[Path], tally: Tally) -> list[Sentence]:
    read_so_far: Counter[Path] = Counter()

    def convert(record: Any, path: Path) -> list[Sentence]:
        sentences = []
        for sentence in tokenised_sentences(record):
            number = read_so_far[path]
            read_so_far[path] += 1
            document = _document(sentence) or f"{path.name}-{number // _RUN}"
            if post := _post(sentence.sentence_id or f"{document}-{number}", sentence, tally):
                sentences.append(Sentence(document, post))
        return sentences

    return [sentence for sentences in read_records(paths, convert) for sentence in sentences]


def _document(sentence: Tokenised) -> str:
    return sentence.doc_id or re.sub(r"[-_]\d+$", "", sentence.sentence_id or "")


class _Words:
    """A sentence's tokens, joined by spaces."""

    def __init__(self, tokens: Sequence[str], tally: Tally) -> None:
        words = [_ESCAPES.get(token, token) for token in tokens]
        self.text = " ".join(words)
        self._starts = list(accumulate((len(word) + 1 for word in words), initial=0))
        self._letters = [_letters(word) for word in words]
        self._tally = tally

    def span(self, mention: Mention, concept: str, part: str) -> Span | None:
        tokens = self._tokens(mention)
        if not tokens or not any(self._letters[tokens.start : tokens.stop]):
            self._tally[f"{part} offsets beyond repair"] += 1
            return None
        self._tally[f"{part} offsets repaired"] += tokens != range(mention.start, mention.end)
        start, end = self._starts[tokens.start], self._starts[tokens.stop] - 1
        return Span(concept, self.text[start:end], start, end)

    def _tokens(self, mention: Mention) -> range | None:
        """The stated tokens if they hold the mention's words, or else the nearest that spell them."""
        wanted, count = _letters(mention.text or ""), len(self._letters)
        stated = "".join(self._letters[mention.start : mention.end])
        if 0 <= mention.start < mention.end <= count and wanted in stated:
            return range(mention.start, mention.end)
        for start in sorted(range(count), key=lambda start: abs(start - mention.start)):
            spelt = list(accumulate(self._letters[start:]))
            if spelt[0] and wanted in spelt:
                return range(start, start + spelt.index(wanted) + 1)
        return None


def _letters(text: str) -> str:
    """Tokenisers respell quotes and dashes, and move spaces."""
    return re.sub(r"[\W_]", "", text.casefold())


def _post(name: str, sentence: Tokenised, tally: Tally) -> LabelledPost | None:
    words = _Words(sentence.words, tally)
    composed = [_compose(event, words, sentence.entities, tally) for event in sentence.events]
    if not all(composed):
        tally["sentences set aside: a label's words are not in the sentence"] += 1
        return None
    return LabelledPost(name, words.text, tuple(dict.fromkeys(e for events in composed for e in events)))


def _compose(event: Event, words: _Words, entities: Sequence[Mention], tally: Tally) -> list[LabelledEvent]:
    """Empty if a span cannot be found. Preprocessors drop ACE's modality, so every event is actual."""
    predicate = SCHEME.predicate(re.split("[:.]", event.event_type)[-1].title())
    trigger = words.span(event.trigger, predicate.name, "trigger")
    fillers = []
    for argument in event.arguments:
        if predicate.uses(argument.role):
            label = (argument.entity_type or _type_of_entity_at(argument, entities)).partition(":")[0]
            concept = SCHEME.concept(label if label in SCHEME.entities else UNTYPED)
            tally["arguments kept as UNTYPED: they have none of ACE's entity types"] += concept == UNTYPED
            span = words.span(argument, concept, "argument")
            if span is None:
                return []
            fillers.append((argument.role, span))
    return predicate.compose(trigger, fillers, True) if trigger else []


def _type_of_entity_at(argument: Mention, entities: Sequence[Mention]) -> str:
    """Of the entities that overlap it, the one that ends nearest its end: English puts the head last."""
    overlapping = [e for e in entities if e.start < argument.end and argument.start < e.end]
    overlapping.sort(key=lambda e: (abs(e.end - argument.end), abs(e.start - argument.start)))
    return (overlapping[0].entity_type if overlapping else None) or UNTYPED
