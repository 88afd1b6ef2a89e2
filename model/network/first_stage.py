"""A cheap guess at whether a window holds any actual event, so that most posts can skip the encoder."""

import torch
from torch import Tensor, nn
from torch.nn import functional

WIDTH = 128
_DILATIONS = (1, 2, 4)


class FirstStage(nn.Module):
    """Convolutions over the encoder's word embeddings. It knows no types, so it favours none."""

    def __init__(self, embedding_width: int) -> None:
        super().__init__()
        self.project = nn.Sequential(
            nn.LayerNorm(embedding_width), nn.Dropout(0.1), nn.Linear(embedding_width, WIDTH)
        )
        # As matrix products they run in int8, three times as fast as ONNX Runtime's Conv.
        self.layers = nn.ModuleList(nn.Linear(3 * WIDTH, WIDTH) for _ in _DILATIONS)
        self.decide = nn.Sequential(nn.Dropout(0.1), nn.Linear(WIDTH, WIDTH), nn.ReLU(), nn.Linear(WIDTH, 1))

    def forward(self, embeddings: Tensor, present: Tensor | None) -> Tensor:
        """One logit for each window. Padding is kept at zero, so it changes nothing."""
        return self.judge(self.read(embeddings, present))

    def read(self, embeddings: Tensor, present: Tensor | None) -> Tensor:
        """States of shape (posts, pieces, WIDTH)."""
        states = self.project(embeddings.detach())
        for layer, dilation in zip(self.layers, _DILATIONS, strict=True):
            states = _masked(states, present)
            states = states + functional.relu(layer(_with_neighbours(states, dilation)))
        return _masked(functional.relu(states), present)

    def judge(self, states: Tensor) -> Tensor:
        logits: Tensor = self.decide(states.amax(1))
        return logits[:, 0].float()


def _with_neighbours(states: Tensor, distance: int) -> Tensor:
    padded = functional.pad(states, (0, 0, distance, distance))
    return torch.cat([padded[:, : -2 * distance], states, padded[:, 2 * distance :]], -1)


def _masked(states: Tensor, present: Tensor | None) -> Tensor:
    return states if present is None else torch.where(present[..., None], states, 0)
