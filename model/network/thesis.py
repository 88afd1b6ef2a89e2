"""The `thesis` preset: CGMN as published, with one label a post. docs/model.md lists our choices."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from tokenizers import Encoding
from torch import Tensor, nn
from torch.nn import functional

from tidings.model.checkpoint import Architecture
from tidings.model.indices import Indices
from tidings.model.network.graphs import MASKED
from tidings.model.network.schema import SchemaGraph
from tidings.model.network.sentence_graphs import build_sentence_graph
from tidings.model.network.stream import rows
from tidings.model.network.tree import Tree
from tidings.model.ontology import Ontology
from tidings.model.parsing import Word, align
from tidings.model.text import pad


class Sentences(NamedTuple):
    ids: Tensor  # (posts, pieces)
    present: Tensor
    first_pieces: Tensor  # (posts, words)
    is_word: Tensor
    heads: Tensor  # 1 + the place of each word's head, or 0
    labels: Tensor

    @classmethod
    def build(cls, windows: Sequence[Encoding], parses: Sequence[Sequence[Word]]) -> "Sentences":
        ids, present = pad([window.ids for window in windows])
        size = max(1, *map(len, parses))
        first_pieces = torch.zeros(len(parses), size, dtype=torch.long)
        is_word = torch.zeros(len(parses), size, dtype=torch.bool)
        heads, labels = torch.zeros(2, len(parses), size, dtype=torch.long)
        for post, (window, words) in enumerate(zip(windows, parses, strict=True)):
            pieces = align(words, window.offsets)
            for index, word in enumerate(words):
                if pieces[index]:
                    first_pieces[post, index], is_word[post, index] = pieces[index][0], True
                if word.head != index:
                    heads[post, index], labels[post, index] = word.head + 1, word.label_index
        return cls(torch.from_numpy(ids), torch.from_numpy(present), first_pieces, is_word, heads, labels)


class ThesisNetwork(nn.Module):
    members: Tensor
    seen: Tensor

    def __init__(
        self,
        encoder: Any,
        encoder_width: int,
        ontology: Ontology,
        seen_types: Sequence[str],
        unseen_types: Sequence[str],
        architecture: Architecture,
        backend: str = "dense",
    ) -> None:
        super().__init__()
        self.indices = indices = Indices(ontology, (*seen_types, *unseen_types))
        width, concepts = architecture.width, len(indices.concept)
        self.encoder = encoder
        self.concepts = nn.Parameter(torch.randn(concepts, width))  # U
        self.tagger = nn.Sequential(nn.Linear(encoder_width, width), nn.ReLU(), nn.Linear(width, concepts))
        self.context = None if architecture.shared_concepts else nn.Linear(encoder_width, width)
        self.attention = build_sentence_graph(architecture, backend)  # stored under the default's name
        self.schema = (
            SchemaGraph(width, architecture.schema_layers, concepts_listen=True, backend=backend)
            if architecture.zero_shot_classifier
            else None
        )
        self.seen_weights = nn.Parameter(torch.zeros(len(seen_types), width))  # W'

        members = torch.zeros(len(indices.types), concepts)
        for row, event_type in enumerate(indices.types):
            members[row, [indices.concept[concept] for concept in event_type if concept]] = 1
        self.register_buffer("members", members, persistent=False)
        self.register_buffer("seen", torch.arange(len(members)) < len(seen_types), persistent=False)

    def forward(self, sentences: Sentences) -> tuple[Tensor, Tensor]:
        """Each word's concept logits, and each post's readout h_s."""
        hidden = self.encoder(input_ids=sentences.ids, attention_mask=sentences.present).last_hidden_state
        words = rows(hidden, sentences.first_pieces)
        concept_logits = self.tagger(words)
        nodes = concept_logits.softmax(-1) @ self.concepts if self.context is None else self.context(words)
        if self.attention is not None:
            nodes = self.attention(nodes, Tree.parsed(sentences.is_word, sentences.heads, sentences.labels))
        is_word = sentences.is_word[..., None]
        mean = (nodes * is_word).sum(1) / is_word.sum(1).clamp_min(1)
        if self.attention is None:  # as the published ablation has it
            return concept_logits, mean
        return concept_logits, mean + torch.where(is_word, nodes, MASKED).amax(1)

    def compose(self) -> Tensor:
        """The weights that score types, seen ones first. W' stands in for a missing schema graph."""
        if self.schema is None:
            return functional.pad(self.seen_weights, (0, 0, 0, len(self.members) - len(self.seen_weights)))
        weights: Tensor = self.schema(self.concepts, self.members)
        return weights
