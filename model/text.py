"""Text as the encoder sees it. Every step keeps the offsets of the original."""

import re
from collections.abc import Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray
from tokenizers import Encoding, Tokenizer

_UNREAD = re.compile(r"https?://\S+|pic\.twitter\.com/\S+|[\ud800-\udfff]")
_RUN_OF_HANDLES = re.compile(r"(@\w{1,30} {1,3}@\w{1,30} {1,3})((?:@\w{1,30} {1,3})+)(?=@\w)")


def blank_links(text: str) -> str:
    """Replace links, and lone surrogates (which no tokenizer accepts), with as many spaces."""
    return _UNREAD.sub(lambda match: " " * len(match[0]), text)


def _readable(text: str) -> str:
    """A reply can list fifty handles. Only the first two and the last are likely to take part in an event."""
    return _RUN_OF_HANDLES.sub(lambda run: run[1] + " " * len(run[2]), blank_links(text))


class Splitter:
    """Cuts texts into overlapping windows of word pieces."""

    def __init__(self, tokenizer: Tokenizer, max_pieces: int) -> None:
        self.tokenizer = tokenizer
        tokenizer.no_padding()
        tokenizer.enable_truncation(max_pieces, stride=max_pieces // 4)
        tokenizer.encode_special_tokens = True  # a post that says "[SEP]" is only text

    @property
    def marker_ids(self) -> list[int]:
        """The pieces that frame every window, such as [CLS] and [SEP]."""
        return sorted(set(self.tokenizer.encode("").ids))

    def first_window(self, text: str) -> Encoding:
        return self.tokenizer.encode(_readable(text))

    def lengths(self, texts: Sequence[str]) -> list[int]:
        """The pieces in each text's first window."""
        chunks = (texts[start : start + 4096] for start in range(0, len(texts), 4096))
        return [
            len(w) for chunk in chunks for w in self.tokenizer.encode_batch_fast(list(map(_readable, chunk)))
        ]

    def windows(self, texts: Sequence[str], *, parallel: bool = False) -> tuple[list[Encoding], list[int]]:
        """Every window of every text, and for each the index of its text."""
        if parallel:
            firsts = self.tokenizer.encode_batch([_readable(text) for text in texts])
        else:  # a batch of one stays on this thread, and unlike `encode` lets the others run
            firsts = [self.tokenizer.encode_batch([_readable(text)])[0] for text in texts]
        windows, owners = [], []
        for owner, first in enumerate(firsts):
            for window in (first, *first.overflowing):
                windows.append(window)
                owners.append(owner)
        return windows, owners


def pieces_within(window: Encoding, start: int, end: int) -> range:
    """The places of the pieces that overlap these characters."""
    places = [
        place for place, (first, last) in enumerate(window.offsets) if max(first, start) < min(last, end)
    ]
    return range(places[0], places[-1] + 1) if places else range(0)


def pad(
    rows: Sequence[Sequence[int]], length: int | None = None
) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
    """Rows of ids as one array, and which of its places are not padding."""
    lengths = np.fromiter(map(len, rows), np.int64, len(rows))
    present = np.arange(length or max(1, lengths.max())) < lengths[:, None]
    ids = np.zeros(present.shape, np.int64)
    ids[present] = np.fromiter(chain.from_iterable(rows), np.int64, lengths.sum())
    return ids, present
