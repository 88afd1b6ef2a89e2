"""Writes a `stream` network, and its concept reader, as ONNX graphs."""

import copy
import logging
import warnings
from typing import Any

import onnx
import torch
from torch import Tensor, nn

from tidings.model.checkpoint import (
    GRAPH,
    INT8_GRAPH,
    READER_GRAPH,
    READER_WEIGHTS,
    WEIGHTS,
    Checkpoint,
)
from tidings.model.errors import ModelError
from tidings.model.network.reader import ConceptReader
from tidings.model.network.scorer import Scorer
from tidings.model.network.stream import StreamNetwork
from tidings.model.runtimes.reading import Reading
from tidings.model.training.gating import add_gates, needed_for
from tidings.model.training.linking import link_weights

_OPSET = 23  # the first with attention as one operator


class _Guessing(nn.Module):
    def __init__(self, scorer: Scorer) -> None:
        super().__init__()
        self.scorer = scorer

    def forward(self, ids: Tensor) -> tuple[Tensor, ...]:
        return self.scorer.with_guesses(ids)


def export_graphs(checkpoint: Checkpoint, network: StreamNetwork) -> None:
    """`network` must hold the weights as they were saved."""
    if checkpoint.architecture.runs_parser:
        raise ModelError("a model with arcs=parser cannot be exported to ONNX: it runs on torch and spaCy")
    scorer = _Guessing(Scorer(network.cpu(), checkpoint.calibration.unseen_bias))
    guesses = [f"guess{gate}" for gate in range(1 + checkpoint.architecture.exits)]
    traced = _trace(scorer, ["chances", "places", *guesses], checkpoint.architecture.max_pieces)
    for name in (GRAPH, INT8_GRAPH):
        model = copy.deepcopy(traced)
        link_weights(model, [checkpoint.file(WEIGHTS)], multiply_in_int8=name == INT8_GRAPH)
        add_gates(model.graph)
        (checkpoint.folder / name).write_bytes(model.SerializeToString())


def export_reader(checkpoint: Checkpoint, reader: ConceptReader) -> None:
    model = _trace(reader.cpu(), list(Reading._fields), checkpoint.architecture.max_pieces)
    link_weights(model, [checkpoint.file(READER_WEIGHTS), checkpoint.file(WEIGHTS)], multiply_in_int8=True)
    (checkpoint.folder / READER_GRAPH).write_bytes(model.SerializeToString())


def _trace(module: nn.Module, outputs: list[str], max_pieces: int) -> onnx.ModelProto:
    """A graph for one window of any length."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        program: Any = torch.onnx.export(
            module.eval(),
            (torch.arange(5, 16)[None],),
            input_names=["ids"],
            output_names=outputs,
            dynamic_shapes=({1: torch.export.Dim("pieces", min=2, max=max_pieces)},),
            opset_version=_OPSET,
            verbose=False,
        )
    model: onnx.ModelProto = program.model_proto
    graph = model.graph
    parts: list[Any] = [model, graph, *graph.node, *graph.input, *graph.output, *graph.value_info]
    for part in (*parts, *graph.initializer):
        del part.metadata_props[:]  # stack traces, with the paths of the machine that trained it
    _skip_head_shuffling(graph)
    return model


def _skip_head_shuffling(graph: onnx.GraphProto) -> None:
    """Attention can split and join heads itself, faster than a Reshape and Transpose on each side."""
    makers = {node.output[0]: node for node in graph.node}
    shapes = {value.name: value.type.tensor_type.shape.dim for value in graph.value_info}

    def made_by(operator: str, value: str) -> onnx.NodeProto | None:
        return makers[value] if value in makers and makers[value].op_type == operator else None

    def before_shuffle(value: str) -> str | None:
        transpose = made_by("Transpose", value)
        reshape = made_by("Reshape", transpose.input[0]) if transpose else None
        return reshape.input[0] if reshape and len(shapes.get(reshape.input[0], ())) == 3 else None

    for join in [node for node in graph.node if node.op_type == "Reshape"]:
        transpose = made_by("Transpose", join.input[0])
        attention = made_by("Attention", transpose.input[0]) if transpose else None
        sources = (
            [source for value in attention.input[:3] if (source := before_shuffle(value))]
            if attention
            else []
        )
        if not (transpose and attention and len(sources) == 3):
            continue
        for name, value in (("q_num_heads", attention.input[0]), ("kv_num_heads", attention.input[1])):
            attention.attribute.append(onnx.helper.make_attribute(name, shapes[value][1].dim_value))
        attention.input[:3] = sources
        attention.output[0] = join.output[0]
        graph.node.remove(transpose)
        graph.node.remove(join)
    _drop_unused(graph)


def _drop_unused(graph: onnx.GraphProto) -> None:
    needed = needed_for([output.name for output in graph.output], list(graph.node))
    for node in [node for node in graph.node if needed.isdisjoint(node.output)]:
        graph.node.remove(node)
    for initializer in [initializer for initializer in graph.initializer if initializer.name not in needed]:
        graph.initializer.remove(initializer)
