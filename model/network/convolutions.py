"""Two graph convolutions over a post's tree: the plain one, and the syntactic one."""

import torch
from torch import Tensor, nn

from tidings.model.network.tree import Tree
from tidings.model.parsing import LABELS


class TreeConvolution(nn.Module):
    """h_i = ReLU(sum_j W x_j + b), over node i and its neighbours."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.transform = nn.Linear(width, width)

    def forward(self, nodes: Tensor, tree: Tree) -> Tensor:
        return torch.relu(self.transform(tree.undirected() @ nodes))


class SyntacticConvolution(nn.Module):
    """Marcheggiani and Titov (2017): h_i = ReLU(sum_j g_ij (W_direction x_j + b_label)).

    The gate is g_ij = sigmoid(v_direction x_j + c_label). A label counts as another when its arc is
    followed backwards. Each layer here gives a message and then, in its last column, the gate's logit.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.loop = nn.Linear(width, width + 1)
        self.from_head = nn.Linear(width, width + 1, bias=False)
        self.from_dependent = nn.Linear(width, width + 1, bias=False)
        self.head_biases = nn.Parameter(torch.zeros(len(LABELS), width + 1))
        self.dependent_biases = nn.Parameter(torch.zeros(len(LABELS), width + 1))

    def forward(self, nodes: Tensor, tree: Tree) -> Tensor:
        assert tree.labels is not None
        upward = _gated(self.from_dependent(nodes) + tree.labels @ self.dependent_biases)
        # An arc's label lies with its dependent, so on the way down the gate depends on both ends.
        sent, biases = self.from_head(nodes), tree.labels @ self.head_biases
        gates = tree.heads * (sent[:, None, :, -1] + biases[:, :, None, -1]).sigmoid()
        downward = gates @ sent[..., :-1] + gates.sum(-1, keepdim=True) * biases[..., :-1]
        return torch.relu(_gated(self.loop(nodes)) + downward + tree.heads.transpose(1, 2) @ upward)


def _gated(messages: Tensor) -> Tensor:
    return messages[..., :-1] * messages[..., -1:].sigmoid()
