"""The `stream` preset: CGMN read out once for each trigger, with its roles kept apart."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from tidings.model.checkpoint import Architecture
from tidings.model.errors import ModelError
from tidings.model.indices import Indices
from tidings.model.network.exits import Exits, eventful
from tidings.model.network.first_stage import FirstStage
from tidings.model.network.graphs import MASKED
from tidings.model.network.pointer import Pointer
from tidings.model.network.schema import SchemaGraph
from tidings.model.network.sentence_graphs import build_sentence_graph
from tidings.model.network.tree import Tree
from tidings.model.ontology import Ontology
from tidings.model.parsing import LABELS

_DROPOUT = 0.1

Parse = tuple[Tensor, Tensor]  # each piece's head and label, as `parsing.mark_pieces` writes them


class Pieces(NamedTuple):
    """What is known of each word piece. Shapes start with (posts, pieces)."""

    content: Tensor  # neither padding nor a marker
    trigger_logits: Tensor  # NONE, then the predicates
    argument_logits: Tensor  # NONE, then the actors and things
    joined_logits: Tensor  # does it continue the span of the piece before?
    head_logits: Tensor | None  # the root, then each piece; None if the network guesses no arcs
    label_logits: Tensor | None
    states: Tensor
    exit_logits: list[Tensor]


class Readings(NamedTuple):
    """What is known of each trigger. Shapes start with (posts, triggers)."""

    subject_logits: Tensor  # nobody, then each piece
    object_logits: Tensor
    readout: Tensor  # subject, trigger and object states side by side
    role_evidence: Tensor  # for each type: the log chance that its roles point at its concepts
    actual_logits: Tensor
    several_logits: Tensor  # does it stand for more than one type?


class StreamNetwork(nn.Module):
    type_concepts: Tensor
    members: Tensor
    seen: Tensor
    marker_ids: Tensor

    def __init__(
        self,
        encoder: Any,
        encoder_width: int,
        ontology: Ontology,
        seen_types: Collection[str],
        marker_ids: Sequence[int],
        architecture: Architecture,
        backend: str = "dense",
    ) -> None:
        super().__init__()
        self.architecture = architecture
        self.indices = indices = Indices(ontology)
        self.tag_counts = [len(indices.predicate), len(indices.argument), 1]
        width = architecture.width
        self.encoder = encoder
        self.dropout = nn.Dropout(_DROPOUT)
        self.concepts = nn.Parameter(torch.randn(len(indices.concept), width) / 2)
        self.tagger = _mlp(encoder_width, 2 * width, sum(self.tag_counts))
        with torch.no_grad():  # few pieces are triggers; starting from that spares the first steps
            self.tagger[-1].get_parameter("bias")[0] = 7
        self.context = nn.Linear(encoder_width, width)
        parses = architecture.reads_tree and architecture.arcs == "own"
        self.parser = Pointer(encoder_width, width // 2) if parses else None
        self.labeller = (
            _mlp(encoder_width, width, len(LABELS)) if parses and architecture.reads_labels else None
        )
        self.attention = build_sentence_graph(architecture, backend)  # stored under the default's name
        self.norm = nn.LayerNorm(width)
        self.find_subject = Pointer(width, width // 2)
        self.find_object = Pointer(width, width // 2)
        self.judge = _mlp(3 * width, width, 2)
        self.schema = (
            SchemaGraph(3 * width, architecture.schema_layers, concepts_listen=False, backend=backend)
            if architecture.zero_shot_classifier
            else None
        )
        self.first_stage = FirstStage(encoder.get_input_embeddings().embedding_dim)
        if architecture.exits and architecture.exits >= (depth := encoder.config.num_hidden_layers):
            raise ModelError(f"exits must be fewer than the encoder's {depth} layers")
        self.exits = Exits(encoder_width, architecture.exits)
        self.seen_weights = nn.Parameter(torch.zeros(len(seen_types), 3 * width))

        seen = set(seen_types)
        type_concepts = torch.tensor(
            [(indices.argument[s], indices.predicate[p], indices.argument[o]) for s, p, o in indices.types]
        )
        # A concept is a different node in each role: a donor is not a recipient.
        role_nodes = torch.tensor([[indices.concept[concept] for concept in t] for t in indices.types])
        for name, table in {
            "type_concepts": type_concepts,
            "members": functional.one_hot(role_nodes, len(indices.concept)).flatten(1).float(),
            "seen": torch.tensor([name in seen for name in indices.type]),
            "marker_ids": torch.tensor(marker_ids, dtype=torch.long),
        }.items():
            self.register_buffer(name, table, persistent=False)

    def compose(self, members: Tensor | None = None) -> Tensor:
        """The schema graph's classifier weights, for every valid type or for some rows of `members`."""
        if self.schema is None:  # W' stands in, which has no weights for an unseen type
            assert members is None
            blank = self.seen_weights.new_zeros(len(self.seen), self.seen_weights.shape[1])
            return blank.masked_scatter(self.seen[:, None], self.seen_weights)
        role_nodes = torch.block_diag(self.concepts, self.concepts, self.concepts)  # type: ignore[no-untyped-call]
        weights: Tensor = self.schema(role_nodes, self.members if members is None else members)
        return weights

    def guess(self, ids: Tensor, present: Tensor | None = None) -> Tensor:
        """The first stage's logit that each window holds an actual event."""
        logits: Tensor = self.first_stage(self.encoder.get_input_embeddings()(ids).float(), present)
        return logits

    def guesses(self, ids: Tensor, present: Tensor | None, pieces: Pieces) -> list[Tensor]:
        """The first stage's guess, and then each exit's."""
        return [self.guess(ids, present), *(eventful(logits, present) for logits in pieces.exit_logits)]

    def read_pieces(self, ids: Tensor, present: Tensor | None, parse: Parse | None = None) -> Pieces:
        """`present` is False on padding; None says that there is none. Only arcs=parser reads `parse`."""
        hidden, exit_logits = self._encode(ids, present)
        content = ~(ids[:, :, None] == self.marker_ids).any(-1)
        if present is not None:
            content = content & present
        trigger_logits, argument_logits, joined_logits = (
            self.tagger(hidden).float().split(self.tag_counts, -1)
        )
        nodes = self.context(hidden)
        if self.architecture.shared_concepts:
            # Without NONE's second column, the two taggers' outputs line up with the rows of `concepts`.
            shares = torch.cat([trigger_logits.softmax(-1), argument_logits.softmax(-1)[..., 1:]], -1)
            nodes = shares @ self.concepts + nodes

        positions = torch.arange(ids.shape[1], device=ids.device)
        head_logits = None if self.parser is None else self.parser(hidden, positions[None], hidden, content)
        label_logits = None if self.labeller is None else self.labeller(hidden).float()
        if self.attention is not None:
            tree = self._tree(content, head_logits, label_logits, parse)
            nodes = nodes + self.dropout(self.attention(nodes, tree))
        tags = trigger_logits, argument_logits, joined_logits[..., 0]
        return Pieces(content, *tags, head_logits, label_logits, self.norm(nodes), exit_logits)

    def _encode(self, ids: Tensor, present: Tensor | None) -> tuple[Tensor, list[Tensor]]:
        asked = {"output_hidden_states": True} if self.architecture.exits else {}
        encoded = self.encoder(input_ids=ids, attention_mask=present, **asked)
        return self.dropout(encoded.last_hidden_state), self.exits(encoded.hidden_states[1:]) if asked else []

    def _tree(
        self, content: Tensor, head_logits: Tensor | None, label_logits: Tensor | None, parse: Parse | None
    ) -> Tree:
        if self.architecture.arcs == "parser":
            if parse is None:
                raise ModelError("a model with arcs=parser needs spaCy's parse of each post")
            return Tree.parsed(content, *parse)
        if head_logits is None:
            return Tree(content, torch.zeros_like(content[:, :, None] & content[:, None, :]))
        heads = head_logits.softmax(-1)[..., 1:] * content[:, :, None]
        return Tree(content, heads, None if label_logits is None else label_logits.softmax(-1))

    def read_triggers(self, pieces: Pieces, positions: Tensor) -> Readings:
        triggers = rows(pieces.states, positions)
        argument_shares = pieces.argument_logits.softmax(-1)[..., 1:]
        pointed, fillers, evidence = [], [], []
        for find, column in ((self.find_subject, 0), (self.find_object, 2)):
            logits = find(triggers, positions, pieces.states, pieces.content)
            attention = logits.softmax(-1)
            concepts = torch.cat([attention[..., :1], (attention[..., 1:] @ argument_shares).float()], -1)
            pointed.append(logits)
            fillers.append(attention[..., 1:] @ pieces.states)
            evidence.append((concepts + 1e-6).log().index_select(-1, self.type_concepts[:, column]))
        readout = torch.cat([fillers[0], triggers, fillers[1]], -1)
        actual, several = self.judge(readout).float().unbind(-1)
        return Readings(pointed[0], pointed[1], readout, evidence[0] + evidence[1], actual, several)

    def type_logits(self, readings: Readings, predicates: Tensor, type_weights: Tensor) -> Tensor:
        """Scores for the types in each trigger's frame; those of other predicates are masked."""
        match = (readings.readout @ type_weights.T).float() * type_weights.shape[1] ** -0.5
        in_frame = self.type_concepts[:, 1] == predicates[..., None]
        if self.schema is None:
            in_frame = in_frame & self.seen
        return torch.where(in_frame, readings.role_evidence + match, MASKED)


def rows(table: Tensor, index: Tensor) -> Tensor:
    """For each post, the rows of `table` (posts, n, width) that `index` (posts, k) names."""
    return table.gather(1, index[..., None].expand(-1, -1, table.shape[-1]))


def _mlp(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.GELU(), nn.Linear(hidden, outputs))
