"""The thesis's baselines, as heads on a post's states. docs/experiments.md lists our choices.

Each returns (posts, count) logits, for the first `count` types: training asks for the seen ones only.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from tidings.model.network.graphs import MASKED
from tidings.model.network.schema import SchemaGraph

_DROPOUT = 0.1
_COSINE_SCALE = 20
_MODULES, _MODULE_WIDTH, _MODULE_LAYERS = 12, 16, 3


class Labels(NamedTuple):
    """The types' names, as the pretrained encoder reads them."""

    types: Tensor  # (types, width): each whole name
    concepts: Tensor  # (concepts, width): each concept's name, NONE first
    roles: Tensor  # (types, 3): the rows of `concepts` for subject, predicate and object


class Baseline(nn.Module):
    def __init__(self, labels: Labels, width: int) -> None:
        super().__init__()
        self.labels, self.width = labels, width
        self.inputs = labels.types.shape[1]
        self.words = nn.Sequential(nn.Dropout(_DROPOUT), nn.Linear(self.inputs, width), nn.GELU())

    def summary(self, states: Tensor, present: Tensor) -> Tensor:
        """Mean plus maximum, as CGMN reads out: one word can decide a type, and a mean alone drowns it."""
        words = self.words(states)
        return mean(words, present) + torch.where(present[..., None], words, MASKED).amax(1)


class Classifier(Baseline):
    """`bert`: a row of weights for each type. Those of the unseen ones are never trained."""

    def __init__(self, labels: Labels, width: int) -> None:
        super().__init__(labels, width)
        self.classify = nn.Linear(width, len(labels.types))

    def forward(self, states: Tensor, present: Tensor, count: int) -> Tensor:
        logits: Tensor = self.classify(self.summary(states, present))
        return logits[:, :count]


class Matcher(Baseline):
    """`bert-m`: the cosine between a post and a type's name. It starts as the pretrained encoder's."""

    def __init__(self, labels: Labels, width: int) -> None:
        super().__init__(labels, width)
        self.adjust = nn.Linear(width, self.inputs, bias=False)
        nn.init.zeros_(self.adjust.weight)

    def forward(self, states: Tensor, present: Tensor, count: int) -> Tensor:
        posts = mean(states, present) + self.adjust(self.summary(states, present))
        return _COSINE_SCALE * functional.normalize(posts) @ functional.normalize(self.labels.types[:count]).T


class ModularNetwork(Baseline):
    """`tmn`: layers of small modules, the links between which are gated by a type's concepts."""

    def __init__(self, labels: Labels, width: int) -> None:
        super().__init__(labels, width)
        self.gate = nn.Sequential(
            nn.Linear(3 * self.inputs, width), nn.ReLU(), nn.Linear(width, _MODULE_LAYERS * _MODULES**2)
        )
        self.spread = nn.Linear(width, _MODULES * _MODULE_WIDTH)
        shape = (_MODULE_LAYERS, _MODULES, _MODULE_WIDTH, _MODULE_WIDTH)
        self.weights = nn.Parameter(torch.randn(shape) * (2 / _MODULE_WIDTH) ** 0.5)
        self.judge = nn.Linear(_MODULES * _MODULE_WIDTH, 1)

    def forward(self, states: Tensor, present: Tensor, count: int) -> Tensor:
        concepts = self.labels.concepts[self.labels.roles[:count]].flatten(1)
        gates = self.gate(concepts).view(count, _MODULE_LAYERS, _MODULES, _MODULES)
        # Normalised, since gates that start out even make all types alike, and learning stalls.
        gates = (2 * functional.layer_norm(gates, (_MODULES,))).softmax(-1)
        signals = self.spread(self.summary(states, present)).view(-1, _MODULES, _MODULE_WIDTH)
        signals = signals.transpose(0, 1).expand(count, -1, -1, -1)  # (types, modules, posts, width)
        for layer, weights in enumerate(self.weights):
            gathered = (gates[:, layer] @ signals.flatten(2)).view_as(signals)
            signals = functional.relu(functional.layer_norm(gathered @ weights, (_MODULE_WIDTH,)))
        logits: Tensor = self.judge(signals.permute(2, 0, 1, 3).flatten(2))
        return logits[..., 0]


class LabelGraph(Baseline):
    """`zs-gcn`: a GCN over the embeddings of the labels' words predicts each type's weights."""

    def __init__(self, labels: Labels, width: int) -> None:
        super().__init__(labels, width)
        self.members = functional.one_hot(labels.roles, len(labels.concepts)).amax(1)[:, 1:].float()
        self.embed = nn.Linear(self.inputs, width)
        self.graph = SchemaGraph(width, 1, concepts_listen=True)
        self.weigh = nn.Linear(width, width)

    def forward(self, states: Tensor, present: Tensor, count: int) -> Tensor:
        weights = self.weigh(self.graph(self.embed(self.labels.concepts[1:]), self.members)[:count])
        posts = self.summary(states, present)
        return _COSINE_SCALE * functional.normalize(posts) @ functional.normalize(weights).T


class PairJudge(Baseline):
    """`zstc-e`: does the post entail the label? Each word of the label attends to the post, is compared
    with what it found, and the comparisons are judged together: decomposable attention.
    """

    def __init__(self, labels: Labels, width: int) -> None:
        super().__init__(labels, width)
        self.embed = nn.Linear(self.inputs, width)
        self.places = nn.Parameter(torch.randn(3, 1, width) / 10)
        self.offer = nn.Linear(self.inputs, width)
        self.compare = nn.Sequential(nn.Linear(3 * width, width), nn.GELU())
        self.judge = nn.Sequential(nn.Linear(width, width // 4), nn.GELU(), nn.Linear(width // 4, 1))

    def forward(self, states: Tensor, present: Tensor, count: int) -> Tensor:
        claims = (self.embed(self.labels.concepts) + self.places).flatten(0, 1)
        match = claims @ self.offer(states).transpose(1, 2) * self.width**-0.5
        found = torch.where(present[:, None], match, MASKED).softmax(-1) @ self.words(states)
        compared = self.compare(torch.cat([found, claims.expand_as(found), found * claims], -1))
        rows = self.labels.roles[:count] + torch.arange(3) * len(self.labels.concepts)
        logits: Tensor = self.judge(functional.one_hot(rows, len(claims)).sum(1).float() @ compared)
        return logits[..., 0]


BASELINES: dict[str, type[Baseline]] = {
    "bert": Classifier,
    "bert-m": Matcher,
    "tmn": ModularNetwork,
    "zs-gcn": LabelGraph,
    "zstc-e": PairJudge,
}


def mean(states: Tensor, present: Tensor) -> Tensor:
    return (states * present[..., None]).sum(1) / present.sum(1, keepdim=True)
