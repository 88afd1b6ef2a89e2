"""The systems that are trained, behind one interface: what each learns from, and how it scores types."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from tidings.model.experiments.baselines import BASELINES, Labels
from tidings.model.experiments.encoder import TopLayers
from tidings.model.experiments.task import Task
from tidings.model.indices import Indices
from tidings.model.network.graphs import MASKED
from tidings.model.network.stream import StreamNetwork
from tidings.model.network.thesis import Sentences, ThesisNetwork
from tidings.model.parsing import UNKNOWN, Word, mark_pieces
from tidings.model.runtimes.candidates import TRIGGERS
from tidings.model.text import Splitter, pad
from tidings.model.training.loop import Batch
from tidings.model.training.losses import stream_losses, thesis_losses, thesis_targets
from tidings.model.training.settings import Recipe
from tidings.model.training.stream_targets import TargetBuilder


@dataclass(frozen=True)
class Parts:
    task: Task
    recipe: Recipe
    encoder: TopLayers
    splitter: Splitter
    parses: Mapping[str, Sequence[Word]]

    def pieces(self, texts: Sequence[str]) -> tuple[Tensor, Tensor]:
        ids, present = pad([self.splitter.first_window(text).ids for text in texts])
        return torch.from_numpy(ids), torch.from_numpy(present)


class System(ABC):
    network: Any
    targets: Callable[[Batch], Any]

    @abstractmethod
    def losses(self, targets: Any) -> dict[str, Tensor]: ...

    @abstractmethod
    def read(self, texts: Sequence[str]) -> Any:
        """What `scores` needs. It is made from the texts alone, so no label can reach a score."""

    @abstractmethod
    def scores(self, inputs: Any) -> Tensor:
        """(posts, the task's types)."""


class _BaselineTargets(NamedTuple):
    ids: Tensor
    present: Tensor
    types: Tensor


class BaselineSystem(System):
    def __init__(self, name: str, parts: Parts) -> None:
        self._parts = parts
        head = BASELINES[name](self._labels(), parts.recipe.width)
        self.network = nn.ModuleDict({"encoder": parts.encoder, "head": head})
        self.targets = lambda posts: _BaselineTargets(
            *self.read([post.text for post in posts]), torch.from_numpy(parts.task.columns(posts))
        )

    def losses(self, targets: _BaselineTargets) -> dict[str, Tensor]:
        logits = self._logits(targets.ids, targets.present, len(self._parts.task.seen_types))
        return {"sentence": functional.cross_entropy(logits, targets.types)}

    def read(self, texts: Sequence[str]) -> tuple[Tensor, Tensor]:
        return self._parts.pieces(texts)

    def scores(self, inputs: tuple[Tensor, Tensor]) -> Tensor:
        return self._logits(*inputs, len(self._parts.task.types))

    def _logits(self, ids: Tensor, present: Tensor, count: int) -> Tensor:
        states = self.network.encoder(ids, present).last_hidden_state
        logits: Tensor = self.network.head(states, present, count)
        return logits

    def _labels(self) -> Labels:
        task = self._parts.task
        indices = Indices(task.ontology, task.types)
        concepts = self._meanings([name or "none" for name in indices.concept])
        roles = torch.tensor([[indices.concept[concept] for concept in t] for t in indices.types])
        return Labels(self._meanings(task.types), (concepts - concepts.mean(0)) / concepts.std(), roles)

    def _meanings(self, names: Sequence[str]) -> Tensor:
        pretrained = self._parts.encoder.pretrained
        rows = [self._parts.splitter.first_window(name.lower().replace("_", " ")).ids for name in names]
        return torch.stack([s.float().mean(0) for s in pretrained.states(rows, len(pretrained.layers))])


class ThesisSystem(System):
    network: ThesisNetwork

    def __init__(self, parts: Parts) -> None:
        self._parts, task = parts, parts.task
        self.network = ThesisNetwork(
            parts.encoder,
            parts.encoder.pretrained.width,
            task.ontology,
            task.seen_types,
            task.unseen_types,
            parts.recipe.architecture(),
            parts.recipe.backend,
        )
        self.targets = lambda posts: thesis_targets(parts.splitter, self.network.indices, parts.parses, posts)

    def losses(self, targets: Any) -> dict[str, Tensor]:
        return thesis_losses(self.network, targets, self._parts.recipe.sentence_loss_weight)

    def read(self, texts: Sequence[str]) -> Sentences:
        windows = [self._parts.splitter.first_window(text) for text in texts]
        return Sentences.build(windows, [self._parts.parses[text] for text in texts])

    def scores(self, inputs: Sentences) -> Tensor:
        scores: Tensor = self.network(inputs)[1] @ self.network.compose().T
        return scores


class _LeanStream(StreamNetwork):
    """The same network, spared two pieces of work that have no bearing on its answers here."""

    in_batch: Tensor  # whether a training batch has each type

    def guess(self, ids: Tensor, present: Tensor | None = None) -> Tensor:
        """Every post holds an event, so a first stage would have nothing to learn."""
        return torch.zeros(len(ids))

    def compose(self, members: Tensor | None = None) -> Tensor:
        """The loss masks every type that is neither seen nor in the batch."""
        if not self.training or self.schema is None:
            return super().compose(members)
        wanted = self.seen | self.in_batch
        weights = super().compose(self.members[wanted])
        return weights.new_zeros(len(wanted), weights.shape[1]).index_put((wanted,), weights)


class StreamSystem(System):
    network: _LeanStream

    def __init__(self, parts: Parts) -> None:
        self._parts, task = parts, parts.task
        self.network = _LeanStream(
            parts.encoder,
            parts.encoder.pretrained.width,
            task.ontology,
            {event.type for post in task.train for event in post.events},
            parts.splitter.marker_ids,
            parts.recipe.architecture(),
            parts.recipe.backend,
        )
        self.targets = TargetBuilder(parts.splitter, self.network.indices, parts.parses)
        self._columns = torch.tensor([self.network.indices.type[name] for name in task.types])

    def losses(self, targets: Any) -> dict[str, Tensor]:
        self.network.in_batch = targets.types.sum((0, 1)) > 0
        return stream_losses(self.network, targets, self._parts.recipe.sentence_loss_weight)

    def read(self, texts: Sequence[str]) -> tuple[Tensor, Tensor, tuple[Tensor, Tensor]]:
        ids, present = self._parts.pieces(texts)
        heads, labels = np.full((2, *ids.shape), UNKNOWN)
        for row, text in enumerate(texts if self._parts.recipe.arcs == "parser" else ()):
            offsets = self._parts.splitter.first_window(text).offsets
            mark_pieces(heads[row], labels[row], self._parts.parses[text], offsets)
        return ids, present, (torch.from_numpy(heads), torch.from_numpy(labels))

    def scores(self, inputs: tuple[Tensor, Tensor, tuple[Tensor, Tensor]]) -> Tensor:
        """The log of each type's expected count of actual mentions, with faint ones kept."""
        network = self.network
        pieces = network.read_pieces(*inputs)
        triggered = torch.where(pieces.content[..., None], pieces.trigger_logits.log_softmax(-1), MASKED)
        triggered = triggered[..., 1:]
        chances, pairs = triggered.flatten(1).topk(min(TRIGGERS, triggered[0].numel()))
        readings = network.read_triggers(pieces, pairs // triggered.shape[-1])
        logits = network.type_logits(readings, pairs % triggered.shape[-1] + 1, network.compose())
        shares = torch.where(logits > MASKED, logits.log_softmax(-1), MASKED)[..., self._columns]
        return (shares + (chances + functional.logsigmoid(readings.actual_logits))[..., None]).logsumexp(1)


def build_system(name: str, parts: Parts) -> System:
    if name in BASELINES:
        return BaselineSystem(name, parts)
    return ThesisSystem(parts) if parts.recipe.preset == "thesis" else StreamSystem(parts)
