"""spaCy's dependency parse, and how its words line up with word pieces."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from tidings.model.errors import ModelError, needs_extra
from tidings.model.text import blank_links


class Word(NamedTuple):
    start: int
    end: int
    head: int  # the index of its head word; a root's is its own, and a post can have several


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
            yield [Word(starts[word.i], starts[word.i] + len(word), word.head.i) for word in document]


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
