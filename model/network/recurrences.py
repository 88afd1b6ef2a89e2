"""Two encoders in which every node is an LSTM cell, and all of them take each step at once."""

import torch
from torch import Tensor, nn

from tidings.model.network.tree import Tree


class GraphRecurrence(nn.Module):
    """The GRN of Song et al. (2018), without arc labels.

    A cell's input is its word and its head's. Its recurrent input is its head's state, beside the sum
    of its dependents' states.
    """

    def __init__(self, width: int, steps: int) -> None:
        super().__init__()
        self.steps = steps
        self.from_words = nn.Linear(2 * width, 4 * width)
        self.from_states = nn.Linear(2 * width, 4 * width, bias=False)

    def forward(self, nodes: Tensor, tree: Tree) -> Tensor:
        heads, dependents = tree.heads, tree.heads.transpose(1, 2)
        words = self.from_words(torch.cat([nodes, heads @ nodes], -1))
        states = cells = torch.zeros_like(nodes)
        for step in range(self.steps):
            logits = words
            if step:  # until then the states are zero
                logits = words + self.from_states(torch.cat([heads @ states, dependents @ states], -1))
            admit, keep, show, update = logits.chunk(4, -1)
            cells = keep.sigmoid() * cells + admit.sigmoid() * update.tanh()
            states = show.sigmoid() * cells.tanh()
        return states


class SentenceStateLstm(nn.Module):
    """The S-LSTM of Zhang et al. (2018): a word hears the two beside it and one node for the whole post."""

    def __init__(self, width: int, steps: int) -> None:
        super().__init__()
        self.steps = steps
        self.start = nn.Parameter(torch.zeros(width))
        self.from_word = nn.Linear(width, 7 * width)
        self.from_window = nn.Linear(3 * width, 7 * width, bias=False)
        self.from_sentence = nn.Linear(width, 7 * width, bias=False)
        self.sentence_gates = nn.Linear(2 * width, 2 * width)
        self.gather_by_word = nn.Linear(width, width)
        self.gather_by_sentence = nn.Linear(width, width, bias=False)

    def forward(self, nodes: Tensor, tree: Tree) -> Tensor:
        present = tree.present[..., None].float()
        rank = present.cumsum(1)  # so that a gap between two words does not part them
        left = (rank - 1 == rank.transpose(1, 2)) * present.transpose(1, 2)
        right = (rank + 1 == rank.transpose(1, 2)) * present.transpose(1, 2)
        words = self.from_word(nodes)
        cells = torch.zeros_like(nodes)
        states = cells + self.start
        sentence, sentence_cell = states[:, :1], cells[:, :1]
        for step in range(self.steps):
            window = torch.cat([left @ states, states, right @ states], -1)
            logits = words + self.from_window(window) + self.from_sentence(sentence)
            *gates, show, update = logits.chunk(7, -1)
            sources = (update.tanh(), left @ cells, right @ cells, cells, sentence_cell.expand_as(cells))
            if step < self.steps - 1:  # no word would hear the last one
                sentence, sentence_cell = self._gather(sentence, sentence_cell, states, cells, present)
            cells = (torch.stack(gates).sigmoid().softmax(0) * torch.stack(sources)).sum(0)
            states = show.sigmoid() * cells.tanh()
        return states

    def _gather(
        self, sentence: Tensor, cell: Tensor, states: Tensor, cells: Tensor, present: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The sentence node's next state and cell. Its gates are a softmax over itself and the words."""
        mean = (states * present).sum(1, keepdim=True) / present.sum(1, keepdim=True).clamp_min(1)
        keep, show = self.sentence_gates(torch.cat([sentence, mean], -1)).sigmoid().chunk(2, -1)
        take = (self.gather_by_word(states) + self.gather_by_sentence(sentence)).sigmoid().exp() * present
        keep = keep.exp()
        cell = (keep * cell + (take * cells).sum(1, keepdim=True)) / (keep + take.sum(1, keepdim=True))
        return show * cell.tanh(), cell
