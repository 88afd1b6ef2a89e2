"""The schema graph, which composes a classifier's weights for each type from its concepts."""

import torch
from torch import Tensor, nn

from tidings.model.network.graphs import GraphConvolution


class SchemaGraph(nn.Module):
    """A GCN over the bipartite graph of concepts and types.

    As published, messages go both ways, so each type shifts the others a little. With
    `concepts_listen` off they go from concepts to types only, and a type depends on its concepts alone.
    With no layers, a type is the mean of its concepts.
    """

    def __init__(self, width: int, layers: int, *, concepts_listen: bool, backend: str = "dense") -> None:
        super().__init__()
        self.concepts_listen = concepts_listen
        self.layers = nn.ModuleList(GraphConvolution(width, backend) for _ in range(layers))

    def forward(self, concepts: Tensor, members: Tensor) -> Tensor:
        """concepts: (M, width). members: (K, M), 1 where a type holds a concept. Returns (K, width)."""
        nodes = torch.cat([concepts, members @ concepts / members.sum(1, keepdim=True)])
        adjacency = self._adjacency(members)
        for layer in self.layers:
            nodes = layer(nodes, adjacency)
        return nodes[len(concepts) :]

    def _adjacency(self, members: Tensor) -> Tensor:
        types, concepts = members.shape
        links = torch.eye(concepts + types, device=members.device)
        links[concepts:, :concepts] = members
        if not self.concepts_listen:
            return links / links.sum(1, keepdim=True)
        links[:concepts, concepts:] = members.T
        scale = links.sum(1).rsqrt()
        return scale[:, None] * links * scale[None, :]
