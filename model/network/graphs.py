"""The two published graph layers. Each runs on dense torch or on DGL, from the same weights."""

import os
from types import ModuleType

import torch
from torch import Tensor, nn
from torch.nn import functional

from tidings.model.errors import needs_extra
from tidings.model.network.tree import Tree

MASKED = -1e4  # a logit that softmax ignores, and that half precision can hold
_LEAK = 0.2


def _dgl() -> ModuleType:
    os.environ.setdefault("DGLBACKEND", "pytorch")  # else its first import prints to standard output
    with needs_extra("dgl", "the DGL backend"):
        import dgl
    module: ModuleType = dgl
    return module


class GraphAttention(nn.Module):
    """One GAT head: h_i = ELU(sum_j a_ij W h_j), where a_i = softmax_j LeakyReLU(a [W h_i || W h_j]).

    An arc's strength multiplies its share of the attention. With strengths of 0 and 1 this is the
    usual layer; with probabilities, a near tie between two parses cannot make a score jump.
    """

    def __init__(self, width: int, backend: str = "dense") -> None:
        super().__init__()
        self.backend = backend
        self.transform = nn.Linear(width, width, bias=False)
        self.attend = nn.Linear(width, 2, bias=False)  # the halves of `a`: for node i, for neighbour j

    def forward(self, nodes: Tensor, tree: Tree) -> Tensor:
        messages = self.transform(nodes)
        own, other = self.attend(messages).unbind(-1)
        gather = self._gather_on_dgl if self.backend == "dgl" else self._gather_densely
        return functional.elu(gather(messages, own, other, tree.undirected()))

    @staticmethod
    def _gather_densely(messages: Tensor, own: Tensor, other: Tensor, arcs: Tensor) -> Tensor:
        logits = functional.leaky_relu(own[:, :, None] + other[:, None, :], _LEAK)
        strength = torch.where(arcs > 0, arcs.clamp_min(1e-30).log(), MASKED)
        return (logits + strength).softmax(-1) @ messages

    @staticmethod
    def _gather_on_dgl(messages: Tensor, own: Tensor, other: Tensor, arcs: Tensor) -> Tensor:
        dgl = _dgl()
        posts, size, width = messages.shape
        post, target, source = arcs.nonzero(as_tuple=True)
        graph = dgl.graph((post * size + source, post * size + target), num_nodes=posts * size)
        logits = functional.leaky_relu(
            dgl.ops.u_add_v(graph, other.reshape(-1, 1), own.reshape(-1, 1)), _LEAK
        )
        strength = arcs[post, target, source, None].clamp_min(1e-30).log()
        attention = dgl.ops.edge_softmax(graph, logits + strength)
        gathered: Tensor = dgl.ops.u_mul_e_sum(graph, messages.reshape(-1, width), attention)
        return gathered.reshape(posts, size, width)


class GraphConvolution(nn.Module):
    """One GCN layer: Z' = LeakyReLU(A Z V), for an adjacency A that is already normalised."""

    def __init__(self, width: int, backend: str = "dense") -> None:
        super().__init__()
        self.backend = backend
        self.transform = nn.Linear(width, width, bias=False)

    def forward(self, nodes: Tensor, adjacency: Tensor) -> Tensor:
        messages = self.transform(nodes)
        if self.backend == "dgl":
            dgl = _dgl()
            target, source = adjacency.nonzero(as_tuple=True)
            graph = dgl.graph((source, target), num_nodes=len(nodes))
            gathered = dgl.ops.u_mul_e_sum(graph, messages, adjacency[target, source, None])
        else:
            gathered = adjacency @ messages
        return functional.leaky_relu(gathered, _LEAK)
