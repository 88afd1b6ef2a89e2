"""Guesses after the encoder's lower layers, so that a window with no actual event can leave early."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from tidings.model.network.graphs import MASKED

_WIDTH = 64
_PRIOR = -6.0  # few pieces are triggers


class Exits(nn.Module):
    """Like the first stage, they know no types."""

    def __init__(self, encoder_width: int, count: int) -> None:
        super().__init__()
        self.taggers = nn.ModuleList(_tagger(encoder_width) for _ in range(count))

    def forward(self, layer_states: Sequence[Tensor]) -> list[Tensor]:
        """For each exit, logits (posts, pieces, 2): that a piece is a trigger, and an actual event's."""
        return [tagger(states).float() for tagger, states in zip(self.taggers, layer_states, strict=False)]


def eventful(piece_logits: Tensor, present: Tensor | None) -> Tensor:
    """One exit's logit that each window holds an actual event: the log of its pieces' summed odds."""
    logits = piece_logits[..., 1]
    return (logits if present is None else torch.where(present, logits, MASKED)).logsumexp(1)


def _tagger(encoder_width: int) -> nn.Sequential:
    decide = nn.Linear(_WIDTH, 2)
    nn.init.constant_(decide.bias, _PRIOR)
    return nn.Sequential(nn.Linear(encoder_width, _WIDTH), nn.ReLU(), decide)
