"""Each preset's loss, by its named parts. `tags`, `tie` and `sentence` are the thesis's three."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from tidings.model.errors import ModelError
from tidings.model.indices import Indices
from tidings.model.labels import LabelledPost
from tidings.model.network import exits
from tidings.model.network.graphs import MASKED
from tidings.model.network.stream import Pieces, Readings, StreamNetwork
from tidings.model.network.thesis import Sentences, ThesisNetwork
from tidings.model.parsing import UNKNOWN, Word
from tidings.model.text import Splitter
from tidings.model.training.stream_targets import StreamTargets

# Only participants are labelled, so an unmarked word is weak evidence for NONE. At full weight the
# tagger would learn "a company in a seen event" instead of "a company".
_UNMARKED_WORD = 0.01
_ARGUMENT_TAGS = 0.5
_POINTERS = 0.5
_EXTENTS = 0.2
_EXITS = 0.3  # shared among them
_ARCS = 0.03  # a post has some forty arcs for each trigger


def stream_losses(
    network: StreamNetwork, targets: StreamTargets, sentence_weight: float
) -> dict[str, Tensor]:
    pieces = network.read_pieces(targets.ids, targets.present, (targets.heads, targets.labels))
    if network.architecture.arcs == "parser" and _any_unparsed(targets, pieces.content):
        raise ModelError("arcs=parser needs a parse of every post, swapped and taught ones too")
    readings = network.read_triggers(pieces, targets.positions)
    content = pieces.content[..., None]
    triggers, arguments = at_most_one(targets.triggers), at_most_one(targets.arguments)
    no_trigger, no_argument = (content * (1 - tags.sum(-1, keepdim=True)) for tags in (triggers, arguments))

    composed = network.compose()
    ordinary = composed.detach().float().masked_scatter(network.seen[:, None], network.seen_weights)
    type_count = targets.types.sum(-1)
    several = (type_count - 1).clamp(0, 1)
    several = torch.stack([type_count.clamp(max=1) - several, several], -1)
    eventful = decisive(targets.actual[..., 1].sum(1).clamp(max=1))
    eventful = torch.stack([1 - eventful, eventful], -1)
    pointers = torch.stack([readings.subject_logits, readings.object_logits], 2)
    sums = {
        "tags": cross_entropy(pieces.trigger_logits, torch.cat([no_trigger, triggers], -1))
        + _ARGUMENT_TAGS
        * cross_entropy(pieces.argument_logits, torch.cat([_UNMARKED_WORD * no_argument, arguments], -1)),
        "sentence": sentence_weight * _type_loss(network, readings, targets, ordinary),
        "composed": _type_loss(network, readings, targets, composed),
        "roles": _POINTERS * cross_entropy(pointers, at_most_one(targets.pointers)),
        "actual": binary(readings.actual_logits, at_most_one(targets.actual)),
        "first_stage": binary(network.guess(targets.ids, targets.present), eventful),
        "several": binary(readings.several_logits, several),
        "extents": _EXTENTS * binary(pieces.joined_logits, at_most_one(targets.joined)),
    }
    if pieces.exit_logits:
        sums["exits"] = _EXITS * _exit_loss(pieces, targets, eventful)
    if pieces.head_logits is not None:
        sums["arcs"] = _ARCS * _where_known(pieces.head_logits, targets.heads)
    if pieces.label_logits is not None:
        sums["labels"] = _ARCS * _where_known(pieces.label_logits, targets.labels)
    tie = (composed.float() - ordinary).square().mean(-1)
    tie = (tie * network.seen).sum() / len(network.seen_weights)
    return {"tie": tie} | {name: total / len(targets.ids) for name, total in sums.items()}


def _type_loss(network: StreamNetwork, readings: Readings, targets: StreamTargets, weights: Tensor) -> Tensor:
    logits = network.type_logits(readings, targets.predicates, weights)
    # An unseen type is no rival in training, or the model would learn that it never happens.
    rivals = network.seen | (targets.types > 0)
    types = targets.types * network.seen if network.schema is None else targets.types
    return cross_entropy(torch.where(rivals, logits, MASKED), at_most_one(types))


def _exit_loss(pieces: Pieces, targets: StreamTargets, eventful: Tensor) -> Tensor:
    triggers = targets.triggers.sum(-1)
    actual = torch.zeros_like(triggers).scatter_add(1, targets.positions, targets.actual[..., 1])
    marks = torch.stack([triggers, actual], -1).clamp(max=1)
    marks = torch.stack([1 - marks, marks], -1) * targets.present[..., None, None]
    each = [
        binary(logits, marks) / 2 + binary(exits.eventful(logits, targets.present), eventful)
        for logits in pieces.exit_logits
    ]
    return torch.stack(each).mean()


def _any_unparsed(targets: StreamTargets, content: Tensor) -> bool:
    return bool((content.any(1) & (targets.labels == UNKNOWN).all(1)).any())


def _where_known(logits: Tensor, classes: Tensor) -> Tensor:
    return functional.cross_entropy(
        logits.flatten(0, 1), classes.flatten(), ignore_index=UNKNOWN, reduction="sum"
    )


def decisive(chances: Tensor) -> Tensor:
    """Cubes the odds. A guess is to tell whether an event will be reported, and a faint one never is."""
    return chances**3 / (chances**3 + (1 - chances) ** 3)


def at_most_one(counts: Tensor) -> Tensor:
    return counts / counts.sum(-1, keepdim=True).clamp_min(1)


def cross_entropy(logits: Tensor, targets: Tensor) -> Tensor:
    return -(targets * logits.log_softmax(-1)).sum()


def binary(logits: Tensor, no_and_yes: Tensor) -> Tensor:
    return cross_entropy(torch.stack([torch.zeros_like(logits), logits], -1), no_and_yes)


class ThesisTargets(NamedTuple):
    ids: Tensor
    present: Tensor
    first_pieces: Tensor
    is_word: Tensor
    heads: Tensor
    labels: Tensor
    concepts: Tensor  # (posts, words)
    types: Tensor  # (posts,)

    @property
    def sentences(self) -> Sentences:
        return Sentences(*self[: len(Sentences._fields)])


def thesis_targets(
    splitter: Splitter, indices: Indices, parses: Mapping[str, Sequence[Word]], posts: Sequence[LabelledPost]
) -> ThesisTargets:
    sentences = Sentences.build(
        [splitter.first_window(p.text) for p in posts], [parses[p.text] for p in posts]
    )
    concepts = torch.where(sentences.is_word, 0, UNKNOWN)
    for row, post in enumerate(posts):
        for span in (span for event in post.events for span in event.spans if span):
            for index, word in enumerate(parses[post.text]):
                if word.start < span.end and span.start < word.end and sentences.is_word[row, index]:
                    concepts[row, index] = indices.concept[span.concept]
    types = torch.tensor([indices.type[min(post.actual_types)] for post in posts])
    return ThesisTargets(*sentences, concepts, types)


def thesis_losses(
    network: ThesisNetwork, targets: ThesisTargets, sentence_weight: float
) -> dict[str, Tensor]:
    concept_logits, readout = network(targets.sentences)
    ordinary = network.seen_weights
    return {
        "tags": _where_known(concept_logits, targets.concepts),
        # Each seen type's squared distance, averaged over the types.
        "tie": (network.compose()[: len(ordinary)] - ordinary).square().sum(-1).mean(),
        "sentence": sentence_weight
        * functional.cross_entropy(readout @ ordinary.T, targets.types, reduction="sum"),
    }
