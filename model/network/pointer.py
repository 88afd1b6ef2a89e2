"""Attention that picks one word piece, or none."""

import torch
from torch import Tensor, nn

from tidings.model.network.graphs import MASKED

_REACH = 24  # distances beyond this many pieces count alike


class Pointer(nn.Module):
    """Scores each piece by what it says and by where it lies from the asking piece."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.sizes = [width, 2 * _REACH + 1, 1]
        self.ask = nn.Sequential(
            nn.Linear(inputs, 2 * width), nn.GELU(), nn.Linear(2 * width, sum(self.sizes))
        )
        self.offer = nn.Sequential(nn.Linear(inputs, 2 * width), nn.GELU(), nn.Linear(2 * width, width))

    def forward(self, askers: Tensor, asker_positions: Tensor, pieces: Tensor, content: Tensor) -> Tensor:
        """Logits of shape (posts, askers, 1 + pieces), the first of them for "none"."""
        query, by_distance, none = self.ask(askers).split(self.sizes, -1)
        match = query @ self.offer(pieces).transpose(1, 2) * self.sizes[0] ** -0.5
        positions = torch.arange(pieces.shape[1], device=pieces.device)
        distance = (positions - asker_positions[..., None]).clamp(-_REACH, _REACH) + _REACH
        logits = match.float() + by_distance.gather(-1, distance.expand(askers.shape[0], -1, -1))
        return torch.cat([none.float(), torch.where(content[:, None, :], logits, MASKED)], -1)
