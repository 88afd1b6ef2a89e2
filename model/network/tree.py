"""The dependency tree as the sentence-graph encoders read it, from a parse or from a network's guess."""

from typing import NamedTuple, Self

import torch
from torch import Tensor

from tidings.model.parsing import LABELS


class Tree(NamedTuple):
    """Entries are chances: 0 or 1 from a parser, and anything between from a network's own head."""

    present: Tensor  # (posts, n): False on padding, which has no arcs
    heads: Tensor  # (posts, n, n): that node j is the head of node i
    labels: Tensor | None = None  # (posts, n, LABELS): of the arc from each node's head

    @classmethod
    def parsed(cls, present: Tensor, heads: Tensor, labels: Tensor) -> Self:
        """`heads` holds 1 + the place of each node's head, or less if it has none."""
        places = torch.arange(1, heads.shape[1] + 1, device=heads.device)
        names = torch.arange(len(LABELS), device=heads.device)
        arcs = (heads[..., None] == places) & present[:, :, None] & present[:, None, :]
        return cls(present, arcs.float(), (labels[..., None] == names).float())

    def undirected(self) -> Tensor:
        """The arcs both ways, with a loop on every node."""
        places = torch.arange(self.heads.shape[1], device=self.heads.device)
        return self.heads + self.heads.transpose(1, 2) + (places[:, None] == places[None, :])
