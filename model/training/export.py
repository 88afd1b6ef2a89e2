"""Writes a `stream` network as an ONNX graph that reads its weights from the checkpoint's safetensors file."""

import json
import logging
import struct
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import load_file

from tidings.model.checkpoint import GRAPH, SCALE, WEIGHTS, Checkpoint
from tidings.model.network.scorer import Scorer
from tidings.model.network.stream import StreamNetwork

_OPSET = 20


class _Stored(NamedTuple):
    name: str
    transposed: bool


def export_graph(checkpoint: Checkpoint, network: StreamNetwork) -> None:
    """`network` must hold the weights as they were saved."""
    model = _trace(Scorer(network.cpu(), checkpoint.calibration.unseen_bias).eval(), checkpoint)
    _link_weights(model.graph, checkpoint.file(WEIGHTS))
    for described in (model, model.graph, *model.graph.node, *model.graph.input, *model.graph.output):
        del described.metadata_props[:]  # stack traces, with the paths of the machine that trained it
    del model.graph.value_info[:]
    (checkpoint.folder / GRAPH).write_bytes(model.SerializeToString())


def _trace(scorer: Scorer, checkpoint: Checkpoint) -> onnx.ModelProto:
    pieces = torch.export.Dim("pieces", min=2, max=checkpoint.architecture.max_pieces)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        program: Any = torch.onnx.export(
            scorer,
            (torch.arange(5, 16)[None],),
            input_names=["ids"],
            output_names=["chances", "places"],
            dynamic_shapes=({1: pieces},),
            opset_version=_OPSET,
            verbose=False,
        )
    model: onnx.ModelProto = program.model_proto
    return model


def _link_weights(graph: onnx.GraphProto, path: Path) -> None:
    """Replace each initializer that the weights file holds by a reference into that file.

    They are matched by value, since the exporter renames what it transposes.
    """
    weights = load_file(path)
    stored = dict(_by_value(weights))
    references: dict[str, TensorProto] = {}
    header = _header(path)
    prologue = []

    def refer(name: str) -> str:
        references[name] = _reference(name, weights[name], *header[name])
        return references[name].name

    for initializer in list(graph.initializer):
        match = stored.get(_key(numpy_helper.to_array(initializer)))
        if match is None:
            continue
        graph.initializer.remove(initializer)
        steps: list[tuple[str, list[str], dict[str, Any]]] = [("Identity", [], {})]
        if match.name + SCALE in weights:
            steps = [("Cast", [], {"to": TensorProto.FLOAT}), ("Mul", [refer(match.name + SCALE)], {})]
        if match.transposed:
            steps.append(("Transpose", [], {}))
        value = refer(match.name)
        for number, (operator, operands, attributes) in enumerate(steps, 1):
            result = initializer.name if number == len(steps) else f"{initializer.name}/{operator}"
            prologue.append(helper.make_node(operator, [value, *operands], [result], **attributes))
            value = result
    nodes = [*prologue, *graph.node]
    del graph.node[:]
    graph.node.extend(nodes)
    graph.initializer.extend(references.values())


def _by_value(weights: dict[str, NDArray[Any]]) -> Iterator[tuple[tuple[object, ...], _Stored]]:
    for name, array in weights.items():
        if not name.endswith(SCALE):
            values = array * weights[name + SCALE] if name + SCALE in weights else array
            yield _key(values.T), _Stored(name, True)
            yield _key(values), _Stored(name, False)


def _key(array: NDArray[Any]) -> tuple[object, ...]:
    return array.shape, array.dtype, hash(np.ascontiguousarray(array).tobytes())


def _header(path: Path) -> dict[str, tuple[int, int]]:
    """Where each tensor begins and ends in a safetensors file."""
    with path.open("rb") as file:
        (size,) = struct.unpack("<Q", file.read(8))
        entries = json.loads(file.read(size))
    entries.pop("__metadata__", None)
    return {name: (8 + size + e["data_offsets"][0], 8 + size + e["data_offsets"][1]) for name, e in entries.items()}


def _reference(name: str, array: NDArray[Any], start: int, end: int) -> TensorProto:
    tensor = TensorProto(
        name=f"stored/{name}",
        dims=array.shape,
        data_type=helper.np_dtype_to_tensor_dtype(array.dtype),
        data_location=TensorProto.EXTERNAL,
    )
    for key, value in (("location", WEIGHTS), ("offset", start), ("length", end - start)):
        tensor.external_data.add(key=key, value=str(value))
    return tensor
