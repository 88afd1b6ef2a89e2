"""spaCy's dependency parse, and how its words line up with word pieces."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tidings.model.errors import ModelError, needs_extra
from tidings.model.text import blank_links

UNKNOWN = -100  # a target that cross-entropy ignores

# The arc labels of spaCy's English pipelines. Stored weights follow this order. Any other counts as `dep`.
_SPACY_LABELS = """
    dep ROOT acl acomp advcl advmod agent amod appos attr aux auxpass case cc ccomp compound conj csubj
    csubjpass dative det dobj expl intj mark meta neg nmod npadvmod nsubj nsubjpass nummod oprd parataxis
    pcomp pobj poss preconj predet prep prt punct quantmod relcl xcomp
"""
_SAME_WORD = "same word"  # from a word's first piece to its others
LABELS = {label: index for index, label in enumerate([*_SPACY_LABELS.split(), _SAME_WORD])}


class Word(NamedTuple):
    start: int
    end: int
    head: int  # the index of its head word; a root's is its own, and a post can have several
    label: str = "dep"  # of the arc from its head

    @property
    def label_index(self) -> int:
        return LABELS.get(self.label, 0)


class Parser:
    def __init__(self, pipeline: str) -> None:
        with needs_extra("train", "parsing"):
            import spacy
        try:
            self._nlp = spacy.load(pipeline, exclude=["tagger", "attribute_ruler", "lemmatizer", "ner"])
        except OSError as error:
            raise ModelError(
                f"spaCy's {pipeline} is missing: run `python -m spacy download {pipeline}`"
            ) from error

    def parse(self, texts: Iterable[str]) -> Iterator[list[Word]]:
        from spacy.tokens import Doc

        # Runs of spaces, which blanked links leave, would be words to spaCy and spoil the tree.
        tokenised = ([t for t in self._nlp.tokenizer(blank_links(text)) if not t.is_space] for text in texts)
        documents = (
            (Doc(self._nlp.vocab, [token.text for token in tokens]), [token.idx for token in tokens])
            for tokens in tokenised
        )
        for document, starts in self._nlp.pipe(documents, as_tuples=True, batch_size=64):
            yield [Word(starts[w.i], starts[w.i] + len(w), w.head.i, w.dep_) for w in document]


@cache
def load_parser(pipeline: str) -> Parser:
    return Parser(pipeline)


def align(words: Sequence[Word], offsets: Sequence[tuple[int, int]]) -> list[list[int]]:
    """For each word, the pieces that end in it. A word beyond the window, or inside a piece, has none."""
    starts = [word.start for word in words]
    pieces: list[list[int]] = [[] for _ in words]
    for piece, (start, end) in enumerate(offsets):
        word = bisect_right(starts, end - 1) - 1
        if start < end and word >= 0:
            pieces[word].append(piece)
    return pieces


def mark_pieces(
    heads: NDArray[np.int64],
    labels: NDArray[np.int64],
    words: Sequence[Word],
    offsets: Sequence[tuple[int, int]],
) -> None:
    """Write each piece's head (0 for the root, else 1 + its place) and label.

    A word's first piece points at its head's first piece, and its other pieces at that first one.
    """
    pieces = align(words, offsets)
    for index, word in enumerate(words):
        if not pieces[index]:
            continue
        first, *others = pieces[index]
        labels[first] = word.label_index
        for other in others:
            heads[other], labels[other] = first + 1, LABELS[_SAME_WORD]
        if word.head == index:
            heads[first] = 0
        elif pieces[word.head]:
            heads[first] = pieces[word.head][0] + 1
