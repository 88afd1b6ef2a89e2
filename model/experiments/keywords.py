"""The `keywords` baseline: a lexicon drawn from the training spans, with no encoder and no parse."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache

import numpy as np
import snowballstemmer
from numpy.typing import NDArray

from tidings.model.errors import ModelError
from tidings.model.labels import LabelledPost
from tidings.model.ontology import EventType
from tidings.model.text import blank_links

Term = tuple[str, ...]  # stems that follow each other
_LONGEST_TERM = 3
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+|\d[\d,.]*|[$£€@]")  # also splits #CamelCase
_FEWEST_POSTS = 2  # in which a term must be marked to enter a word list
_stem = lru_cache(2**16)(snowballstemmer.stemmer("english").stemWord)

# The best of a few values each, on the dev posts of the tweets and of CASIE together.
_NO_MATCH = 0.01
_EMPTY_ROLE = 0.2  # the weight that a match must beat for a role to count as filled
_OTHER_ROLE = 0.25  # what a term is worth as a subject if it was marked as an object, and the reverse
_PREDICATE_POWER = 2.0
_HABIT_POWER = 0.5
_HABIT_SMOOTHING = 10


class Keywords:
    """Terms are runs of one to three stems from the spans.

    A term's weight for a concept is the share of the training posts with that term in which it marks the
    concept. So "donated" weighs much, and "gave" and "the" little.
    """

    def __init__(self, posts: Sequence[LabelledPost]) -> None:
        # Sets of posts, by their place in `posts`.
        self._marked: dict[str, dict[tuple[str, Term], set[int]]] = defaultdict(lambda: defaultdict(set))
        self._actual: dict[str, set[int]] = defaultdict(set)
        self._containing: dict[Term, set[int]] = defaultdict(set)
        self._predicates: Counter[str] = Counter()
        self._fillers: Counter[tuple[str, str, str | None]] = Counter()
        for number, post in enumerate(posts):
            for event in post.events:
                self._predicates[event.predicate.concept] += 1
                for role, span in zip(EventType._fields, event.spans, strict=True):
                    self._fillers[event.predicate.concept, role, span.concept if span else None] += 1
                    if span:
                        for term in _terms(span.text):
                            self._marked[span.concept][role, term].add(number)
            for name in post.actual_types:
                for concept in name.split():
                    self._actual[concept].add(number)
        known = {term for marks in self._marked.values() for _, term in marks}
        for number, post in enumerate(posts):
            for term in _terms(post.text) & known:
                self._containing[term].add(number)

    def scores(self, texts: Sequence[str], types: Sequence[str]) -> NDArray[np.float64]:
        """(texts, types): the log weights of the best match for each of a type's parts, summed.

        To that is added how often training gives the predicate such a subject, and such an object.
        Nothing depends on the whole type, so an unseen one is scored like any other.
        """
        terms = [_terms(text) for text in texts]
        evidence: dict[tuple[str, str | None], NDArray[np.float64]] = {}
        scores = np.zeros((len(texts), len(types)))
        for column, event_type in enumerate(map(self._parse, types)):
            for role, concept in event_type._asdict().items():
                if (role, concept) not in evidence:
                    evidence[role, concept] = self._evidence(terms, role, concept)
                if role == "predicate":
                    scores[:, column] += _PREDICATE_POWER * evidence[role, concept]
                else:
                    scores[:, column] += evidence[role, concept] + self._habit(event_type, role, concept)
        return scores

    def mentions(self, texts: Sequence[str], concepts: Collection[str]) -> NDArray[np.bool_]:
        """Whether each text has a term of the word list for these predicates or other concepts."""
        words = self.word_list(concepts)
        return np.array([not _terms(text).isdisjoint(words) for text in texts], bool)

    def word_list(self, concepts: Collection[str]) -> list[Term]:
        """Terms in order of weight, each kept if it raises the list's F1 at finding actual events."""
        marked: dict[Term, set[int]] = defaultdict(set)
        for concept in concepts:
            for (_, term), posts in self._marked[concept].items():
                marked[term] |= posts
        wanted = {post for concept in concepts for post in self._actual[concept]}
        candidates = [term for term, posts in marked.items() if len(posts) >= _FEWEST_POSTS]
        words, found, best = [], set[int](), 0.0
        for term in sorted(candidates, key=lambda term: (-self._weight(term, marked[term]), term)):
            wider = found | self._containing[term]
            if wider and (f1 := 2 * len(wider & wanted) / (len(wider) + len(wanted))) > best:
                words.append(term)
                found, best = wider, f1
        return words

    def _parse(self, name: str) -> EventType:
        words = name.split()
        for place, word in enumerate(words):
            if word in self._predicates:
                return EventType(" ".join(words[:place]) or None, word, " ".join(words[place + 1 :]) or None)
        raise ModelError(f"no training post has the predicate of {name!r}, so the lexicon has no word for it")

    def _weight(self, term: Term, marked: set[int]) -> float:
        """One post is added to the count, so that a single lucky match is worth a half."""
        return len(marked) / (len(self._containing[term] | marked) + 1)

    def _evidence(self, texts: Sequence[set[Term]], role: str, concept: str | None) -> NDArray[np.float64]:
        if concept is None:
            return np.full(len(texts), np.log(_EMPTY_ROLE))
        weights: dict[Term, float] = defaultdict(float)
        for (marked_as, term), posts in self._marked[concept].items():
            weight = self._weight(term, posts) * (1 if marked_as == role else _OTHER_ROLE)
            weights[term] = max(weights[term], weight)
        return np.log([_NO_MATCH + _heaviest(terms, weights) for terms in texts])

    def _habit(self, event_type: EventType, role: str, concept: str | None) -> float:
        count = self._fillers[event_type.predicate, role, concept] + 1
        return _HABIT_POWER * float(
            np.log(count / (self._predicates[event_type.predicate] + _HABIT_SMOOTHING))
        )


def _terms(text: str) -> set[Term]:
    """Every number reads as 0."""
    stems = tuple(
        "0" if word[0].isdigit() else _stem(word.lower()) for word in _WORD.findall(blank_links(text))
    )
    return {stems[i : i + n] for n in range(1, _LONGEST_TERM + 1) for i in range(len(stems) - n + 1)}


def _heaviest(terms: set[Term], weights: Mapping[Term, float]) -> float:
    return max((weights[term] for term in terms if term in weights), default=0.0)
