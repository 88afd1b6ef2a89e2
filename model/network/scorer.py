"""Word pieces in, candidate events out. Every engine runs this one module, ONNX Runtime by export."""

import torch
from torch import Tensor, nn

from tidings.model.network.graphs import MASKED
from tidings.model.network.stream import Parse, Pieces, StreamNetwork, rows
from tidings.model.runtimes.candidates import CANDIDATES, FAINT, TRIGGERS


class Scorer(nn.Module):
    type_weights: Tensor
    type_bias: Tensor

    def __init__(self, network: StreamNetwork, unseen_bias: float) -> None:
        super().__init__()
        self.network = network
        with torch.no_grad():
            self.register_buffer("type_weights", network.compose())
        self.register_buffer("type_bias", unseen_bias * ~network.seen)

    def forward(
        self, ids: Tensor, present: Tensor | None = None, parse: Parse | None = None
    ) -> tuple[Tensor, Tensor]:
        """The `chances` and `places` that `runtimes.candidates` describes."""
        return self._decode(self.network.read_pieces(ids, present, parse))

    def with_guesses(self, ids: Tensor, present: Tensor | None = None) -> tuple[Tensor, ...]:
        """The same two, and then the guess of the first stage and of each exit."""
        pieces = self.network.read_pieces(ids, present)
        return *self._decode(pieces), *self.network.guesses(ids, present, pieces)

    def _decode(self, pieces: Pieces) -> tuple[Tensor, Tensor]:
        network = self.network
        triggered = pieces.trigger_logits.softmax(-1)[..., 1:] * pieces.content[..., None]
        trigger_chances, pairs = _largest(triggered.flatten(1), _triggers_to_read(triggered))
        positions = torch.div(pairs, triggered.shape[-1], rounding_mode="trunc")
        predicates = pairs - positions * triggered.shape[-1] + 1

        readings = network.read_triggers(pieces, positions)
        logits = network.type_logits(readings, predicates, self.type_weights)
        shares = (logits + self.type_bias).softmax(-1)
        if network.schema is None:  # a frame may then have no type left at all
            shares = shares * (logits > MASKED)
        shares, types = _largest(shares, CANDIDATES)
        held = shares + readings.several_logits.sigmoid()[..., None] * _drawn_second(shares)
        trigger_chances = trigger_chances * (trigger_chances >= FAINT)
        chances, best = _largest((trigger_chances[..., None] * held).flatten(1), CANDIDATES)
        trigger = torch.div(best, CANDIDATES, rounding_mode="trunc")
        types = types.flatten(1).gather(1, best)

        concepts = network.type_concepts[types]
        anchors = torch.stack(
            [
                _anchor(pieces, rows(readings.subject_logits, trigger), concepts[..., 0]),
                positions.gather(1, trigger),
                _anchor(pieces, rows(readings.object_logits, trigger), concepts[..., 2]),
            ],
            -1,
        )
        actual = readings.actual_logits.sigmoid().gather(1, trigger)
        places = torch.cat([types[..., None], _spans(pieces, anchors).flatten(2)], -1)
        return torch.stack([chances.clamp(max=1), actual], -1), places


def _triggers_to_read(triggered: Tensor) -> int:
    """Faint triggers count for nothing. A CPU skips them; a GPU is faster with fixed shapes."""
    if triggered.is_cuda:
        return TRIGGERS
    count: int = (triggered >= FAINT).sum((1, 2)).max().clamp(2, TRIGGERS).item()  # type: ignore[assignment]
    for bound in (count >= 2, count <= TRIGGERS):  # the exporter cannot infer these
        torch._check(bound)  # type: ignore[no-untyped-call]
    return count


def _largest(values: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Top-k that also serves a short post or a small ontology: the places left over hold 0."""
    largest, where = nn.functional.pad(values, (0, max(TRIGGERS, CANDIDATES))).topk(count)
    return largest, where * (where < values.shape[-1])


def _drawn_second(shares: Tensor) -> Tensor:
    """The chance of each type in a second draw without replacement: "donated masks and meals"."""
    odds = shares / (1 - shares).clamp_min(1e-4)
    return shares * (odds.sum(-1, keepdim=True) - odds)


def _anchor(pieces: Pieces, pointer_logits: Tensor, concepts: Tensor) -> Tensor:
    """The piece that best fills a role with the given concept."""
    tags = pieces.argument_logits.log_softmax(-1).transpose(1, 2)
    return (pointer_logits[..., 1:] + rows(tags, concepts)).argmax(-1)


def _spans(pieces: Pieces, anchors: Tensor) -> Tensor:
    """For each anchor: the first piece of its span, itself, and the last."""
    joined = (pieces.joined_logits > 0) & pieces.content & pieces.content.roll(1, 1)
    span_numbers = (~joined).int().cumsum(1)
    own = span_numbers.gather(1, anchors.flatten(1))[..., None]
    first = (span_numbers[:, None, :] < own).sum(-1).view_as(anchors)
    last = (span_numbers[:, None, :] <= own).sum(-1).view_as(anchors) - 1
    return torch.stack([first, anchors, last], -1)
