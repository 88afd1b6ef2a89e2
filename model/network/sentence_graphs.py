"""Chooses the sentence-graph encoder. Each maps nodes (posts, n, width) and a `Tree` to new nodes."""

from torch import nn

from tidings.model.checkpoint import Architecture
from tidings.model.network.convolutions import SyntacticConvolution, TreeConvolution
from tidings.model.network.graphs import GraphAttention
from tidings.model.network.recurrences import GraphRecurrence, SentenceStateLstm


def build_sentence_graph(architecture: Architecture, backend: str = "dense") -> nn.Module | None:
    width, steps = architecture.width, architecture.graph_steps
    match architecture.sentence_graph:
        case "gat":
            return GraphAttention(width, backend)
        case "gcn":
            return TreeConvolution(width)
        case "syntactic-gcn":
            return SyntacticConvolution(width)
        case "grn":
            return GraphRecurrence(width, steps)
        case "s-lstm":
            return SentenceStateLstm(width, steps)
    return None
