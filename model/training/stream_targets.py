"""What the `stream` network should answer for a batch. Labels and a teacher's odds share one form."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from tokenizers import Encoding
from torch import Tensor

from tidings.model.detection import Span
from tidings.model.indices import Indices
from tidings.model.labels import LabelledEvent, LabelledPost
from tidings.model.parsing import UNKNOWN, Word, mark_pieces
from tidings.model.text import Splitter, pad, pieces_within

_MOST_TRIGGERS = 12


class StreamTargets(NamedTuple):
    """Counts, not distributions: the sum over the last axis is how much each target weighs."""

    ids: Tensor  # (posts, pieces)
    present: Tensor
    triggers: Tensor  # (posts, pieces, predicates), without NONE
    arguments: Tensor  # (posts, pieces, actors and things), without NONE
    joined: Tensor  # (posts, pieces, 2): no, yes
    heads: Tensor  # (posts, pieces): 0 for the root, else 1 + the head's place, or UNKNOWN
    labels: Tensor  # (posts, pieces): of the arc from that head, or UNKNOWN
    positions: Tensor  # (posts, triggers)
    predicates: Tensor
    pointers: Tensor  # (posts, triggers, 2, 1 + pieces): subject and object
    types: Tensor  # (posts, triggers, types)
    actual: Tensor  # (posts, triggers, 2): no, yes


class _Window:
    """Finds the pieces that a span covers."""

    def __init__(self, encoding: Encoding) -> None:
        self.encoding = encoding

    def pieces(self, span: Span) -> range:
        return pieces_within(self.encoding, span.start, span.end)

    def triggers(self, events: Sequence[LabelledEvent]) -> list[tuple[int, list[LabelledEvent]]]:
        """Events by their trigger's first piece. One with a span outside the window is left out."""
        grouped = defaultdict(list)
        for event in events:
            if all(self.pieces(span) for span in event.spans if span):
                grouped[self.pieces(event.predicate)[0], event.predicate.concept].append(event)
        heaviest = sorted(grouped.items(), key=lambda item: -sum(event.weight for event in item[1]))
        return [(position, group) for (position, _), group in heaviest[:_MOST_TRIGGERS]]


class TargetBuilder:
    def __init__(self, splitter: Splitter, indices: Indices, parses: Mapping[str, Sequence[Word]]) -> None:
        self._splitter, self._indices, self._parses = splitter, indices, parses

    def __call__(self, posts: Sequence[LabelledPost]) -> StreamTargets:
        indices = self._indices
        windows = [_Window(self._splitter.first_window(post.text)) for post in posts]
        triggers = [window.triggers(post.events) for post, window in zip(posts, windows, strict=True)]
        ids, present = pad([window.encoding.ids for window in windows])
        by_trigger = (len(posts), max(1, *map(len, triggers)))
        arrays: dict[str, NDArray[np.generic]] = {
            "ids": ids,
            "present": present,
            "triggers": np.zeros((*ids.shape, len(indices.predicate) - 1), np.float32),
            "arguments": np.zeros((*ids.shape, len(indices.argument) - 1), np.float32),
            "joined": np.zeros((*ids.shape, 2), np.float32),
            "heads": np.full(ids.shape, UNKNOWN),
            "labels": np.full(ids.shape, UNKNOWN),
            "positions": np.zeros(by_trigger, np.int64),
            "predicates": np.ones(by_trigger, np.int64),
            "pointers": np.zeros((*by_trigger, 2, 1 + ids.shape[1]), np.float32),
            "types": np.zeros((*by_trigger, len(indices.types)), np.float32),
            "actual": np.zeros((*by_trigger, 2), np.float32),
        }
        for row, (post, window) in enumerate(zip(posts, windows, strict=True)):
            own = {name: array[row] for name, array in arrays.items()}
            if post.text in self._parses:
                mark_pieces(own["heads"], own["labels"], self._parses[post.text], window.encoding.offsets)
            for slot, (position, events) in enumerate(triggers[row]):
                own["positions"][slot] = position
                own["predicates"][slot] = indices.predicate[events[0].predicate.concept]
                for event in events:
                    self._mark_event(own, slot, event, window)
        return StreamTargets(**{name: torch.from_numpy(array) for name, array in arrays.items()})

    def _mark_event(
        self, own: Mapping[str, NDArray[np.float32]], slot: int, event: LabelledEvent, window: _Window
    ) -> None:
        weight = event.weight
        own["triggers"][own["positions"][slot], own["predicates"][slot] - 1] += weight
        own["types"][slot, self._indices.type[event.type]] += weight
        own["actual"][slot, int(event.actual)] += weight
        mark_extent(own["joined"], window.pieces(event.predicate), weight)
        for role, span in enumerate((event.subject, event.object)):
            if span is None:
                own["pointers"][slot, role, 0] += weight
                continue
            pieces = window.pieces(span)
            own["pointers"][slot, role, pieces.start + 1 : pieces.stop + 1] += weight / len(pieces)
            own["arguments"][pieces.start : pieces.stop, self._indices.argument[span.concept] - 1] += weight
            mark_extent(own["joined"], pieces, weight)


def mark_extent(joined: NDArray[np.float32], pieces: range, weight: float) -> None:
    joined[pieces.start, 0] += weight
    joined[pieces.start + 1 : pieces.stop, 1] += weight
    joined[pieces.stop : pieces.stop + 1, 0] += weight
