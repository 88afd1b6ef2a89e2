"""The `thesis` preset: CGMN as published, with one label a post. docs/model.md lists our choices."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from tokenizers import Encoding
from torch import Tensor, nn

from tidings.model.checkpoint import Architecture
from tidings.model.indices import Indices
from tidings.model.network.graphs import MASKED, GraphAttention
from tidings.model.network.schema import SchemaGraph
from tidings.model.network.stream import rows
from tidings.model.ontology import Ontology
from tidings.model.parsing import Word, align
from tidings.model.text import pad


class Sentences(NamedTuple):
    ids: Tensor  # (posts, pieces)
    present: Tensor
    first_pieces: Tensor  # (posts, words)
    is_word: Tensor
    arcs: Tensor  # (posts, words, words): the undirected tree, with loops

    @classmethod
    def build(cls, windows: Sequence[Encoding], parses: Sequence[Sequence[Word]]) -> "Sentences":
        ids, present = pad([window.ids for window in windows])
        size = max(1, *map(len, parses))
        first_pieces = torch.zeros(len(parses), size, dtype=torch.long)
        is_word = torch.zeros(len(parses), size, dtype=torch.bool)
        arcs = torch.eye(size).repeat(len(parses), 1, 1)
        for post, (window, words) in enumerate(zip(windows, parses, strict=True)):
            pieces = align(words, window.offsets)
            for index, word in enumerate(words):
                if pieces[index]:
                    first_pieces[post, index], is_word[post, index] = pieces[index][0], True
                if pieces[index] and pieces[word.head]:
                    arcs[post, index, word.head] = arcs[post, word.head, index] = 1
        return cls(torch.from_numpy(ids), torch.from_numpy(present), first_pieces, is_word, arcs)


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
        self.attention = GraphAttention(width, backend)
        self.schema = SchemaGraph(width, architecture.schema_layers, concepts_listen=True, backend=backend)
        self.seen_weights = nn.Parameter(torch.zeros(len(seen_types), width))  # W'

        members = torch.zeros(len(indices.types), concepts)
        for row, event_type in enumerate(indices.types):
            members[row, [indices.concept[concept] for concept in event_type if concept]] = 1
        self.register_buffer("members", members, persistent=False)
        self.register_buffer("seen", torch.arange(len(members)) < len(seen_types), persistent=False)

    def forward(self, sentences: Sentences) -> tuple[Tensor, Tensor]:
        """Each word's concept logits, and each post's readout h_s."""
        hidden = self.encoder(input_ids=sentences.ids, attention_mask=sentences.present).last_hidden_state
        concept_logits = self.tagger(rows(hidden, sentences.first_pieces))
        nodes = self.attention(concept_logits.softmax(-1) @ self.concepts, sentences.arcs)
        is_word = sentences.is_word[..., None]
        mean = (nodes * is_word).sum(1) / is_word.sum(1).clamp_min(1)
        return concept_logits, mean + torch.where(is_word, nodes, MASKED).amax(1)

    def compose(self) -> Tensor:
        """The predicted classifier weights, seen types first."""
        weights: Tensor = self.schema(self.concepts, self.members)
        return weights
