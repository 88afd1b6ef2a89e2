"""What the concept reader should answer. It knows each concept only by five other mentions of it."""

from collections import deque
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from tidings.model.labels import LabelledPost
from tidings.model.network.graphs import MASKED
from tidings.model.network.reader import ConceptReader
from tidings.model.runtimes.reading import POINTERS
from tidings.model.text import Splitter, pad, pieces_within
from tidings.model.training.losses import at_most_one, binary, cross_entropy
from tidings.model.training.stream_targets import mark_extent

SHOTS = 5
SOMETHING_ELSE = "OTHER"  # fills a role, but is no concept
_REMEMBERED = 12
_FEWEST_SHOTS = 2
# The share of true mentions that carry the label. A farmer is labelled FARMER or WORKER, but not both.
_LABELLED = {"predicates": 0.97, "arguments": 0.7}


class ReaderTargets(NamedTuple):
    ids: Tensor  # (posts, pieces)
    present: Tensor
    mentions: Tensor  # (posts, pieces, concepts)
    arguments: Tensor  # (posts, pieces, something else + the ontology's actors and things)
    actual: Tensor  # (posts, pieces, 2): no, yes
    joined: Tensor
    pointers: Tensor  # (posts, pieces, POINTERS, nobody + pieces)


class ReaderTargetBuilder:
    def __init__(
        self,
        splitter: Splitter,
        concepts: Mapping[str, int],
        arguments: Sequence[str],
        with_object: Collection[str],
    ) -> None:
        self._splitter, self._concepts, self._with_object = splitter, concepts, with_object
        self._arguments = {name: index for index, name in enumerate((SOMETHING_ELSE, *arguments))}

    def __call__(self, posts: Sequence[LabelledPost]) -> ReaderTargets:
        windows = [self._splitter.first_window(post.text) for post in posts]
        ids, present = pad([window.ids for window in windows])
        shapes = [
            (len(self._concepts),),
            (len(self._arguments),),
            (2,),
            (2,),
            (len(POINTERS), 1 + ids.shape[1]),
        ]
        arrays = [np.zeros((*ids.shape, *shape), np.float32) for shape in shapes]
        for row, (post, window) in enumerate(zip(posts, windows, strict=True)):
            mentions, arguments, actual, joined, pointers = (array[row] for array in arrays)
            spans = {span for event in post.events for span in event.spans if span}
            places = {span: pieces_within(window, span.start, span.end) for span in spans}
            for span, pieces in places.items():
                if pieces:
                    mark_extent(joined, pieces, 1)
                if span.concept in self._concepts:
                    mentions[pieces, self._concepts[span.concept]] = 1
                if span.concept in self._arguments:
                    arguments[pieces, self._arguments[span.concept]] = 1 / max(1, len(pieces))
            for event in post.events:
                if not all(places[span] for span in event.spans if span):
                    continue
                trigger = places[event.predicate]
                actual[trigger, int(event.actual)] += 1 / len(trigger)
                fillers = [event.subject, event.object]
                if event.predicate.concept not in self._with_object:
                    fillers.append(event.subject)
                for pointer, filler in enumerate(fillers):
                    pointed = [1 + piece for piece in places[filler]] if filler else [0]
                    pointers[trigger.start : trigger.stop, pointer, pointed] += (
                        1 / len(trigger) / len(pointed)
                    )
        return ReaderTargets(*map(torch.from_numpy, (ids, present, *arrays)))


class ReaderLosses:
    """Examples come from earlier batches, so every post is matched against every concept at little cost."""

    def __init__(self, reader: ConceptReader, predicates: int, concepts: int) -> None:
        self._reader, self._predicates = reader, predicates
        self._recent: list[deque[Tensor]] = [deque(maxlen=_REMEMBERED) for _ in range(concepts)]

    def __call__(self, targets: ReaderTargets) -> dict[str, Tensor]:
        content, meanings, arguments, triggers, actual, joined, pointers = self._reader(
            targets.ids, targets.present
        )
        sums = {
            "arguments": 0.5 * cross_entropy(arguments, at_most_one(targets.arguments)),
            "actual": binary(actual, at_most_one(targets.actual)),
            "extents": 0.2 * binary(joined, at_most_one(targets.joined)),
            "roles": 0.3 * cross_entropy(pointers, at_most_one(targets.pointers)),
        }
        known = [concept for concept, seen in enumerate(self._recent) if len(seen) >= _FEWEST_SHOTS]
        if predicates := [concept for concept in known if concept < self._predicates]:
            logits = self._likeness(meanings, predicates, 0) + triggers[..., None]
            named = targets.mentions[..., predicates] > 0
            holds = named.any(1)
            # A post's best piece speaks for it; where it holds the predicate, the best within the trigger.
            counted = torch.where(holds[:, None], named, content[..., None])
            best = torch.where(counted, logits, MASKED).amax(1)
            sums["predicates"] = _partly_labelled(best, holds, _LABELLED["predicates"]).sum()
        if things := [concept for concept in known if concept >= self._predicates]:
            named = targets.mentions[..., self._predicates :]
            weights = (named / named.sum(1, keepdim=True).clamp_min(1)).sum(-1)
            fills = weights > 0
            holds = targets.mentions[..., things][fills] > 0
            losses = _partly_labelled(
                self._likeness(meanings[fills], things, 1), holds, _LABELLED["arguments"]
            )
            sums["things"] = 0.5 * (losses.sum(-1) * weights[fills]).sum()
        self._remember(meanings.detach(), targets.mentions)
        return {name: total / len(targets.ids) for name, total in sums.items()}

    def _likeness(self, meanings: Tensor, concepts: Sequence[int], kind: int) -> Tensor:
        """As `runtimes.reading.Prototype`, for many concepts at once."""
        drawn = (
            self._recent[concept][place]
            for concept in concepts
            for place in (torch.randperm(len(self._recent[concept])).tolist() * SHOTS)[:SHOTS]
        )
        examples = torch.stack(list(drawn)).view(len(concepts), SHOTS, -1)
        length = examples.mean(1).norm(dim=-1)
        each = (meanings @ examples.flatten(0, 1).T).view(*meanings.shape[:-1], len(concepts), SHOTS).float()
        to_mean, to_nearest, tightness, bias = self._reader.likeness_weights[kind]
        logits: Tensor = to_mean * each.mean(-1) / length + to_nearest * each.amax(-1)
        logits = logits + tightness * length + bias
        return logits

    def _remember(self, meanings: Tensor, mentions: Tensor) -> None:
        for post, concept in mentions.any(1).nonzero().tolist():
            pieces = meanings[post, mentions[post, :, concept] > 0]
            self._recent[concept].append(functional.normalize(pieces.mean(0), dim=0))


def _partly_labelled(logits: Tensor, holds: Tensor, labelled: float) -> Tensor:
    return -torch.where(holds, functional.logsigmoid(logits), torch.log1p(-labelled * logits.sigmoid()))
