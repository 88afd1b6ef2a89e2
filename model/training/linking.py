"""Points an ONNX graph into the checkpoint's safetensors files, so one set of weights serves all runtimes."""

import json
import struct
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import load_file

from tidings.model.checkpoint import SCALE

_CONTRIB = "com.microsoft"  # ONNX Runtime's own operators


class _Stored(NamedTuple):
    name: str
    transposed: bool


def link_weights(model: onnx.ModelProto, paths: Sequence[Path], *, multiply_in_int8: bool) -> None:
    """Initializers are matched to stored weights by value, since the exporter renames what it transposes."""
    for path in paths:
        linker = _Linker(model.graph, path, multiply_in_int8)
        stored = dict(_by_value(linker.weights))
        for initializer in list(model.graph.initializer):
            if initializer.data_location != TensorProto.EXTERNAL and (
                match := stored.get(_key(numpy_helper.to_array(initializer)))
            ):
                model.graph.initializer.remove(initializer)
                linker.link(initializer.name, match)
    model.opset_import.add(domain=_CONTRIB, version=1)


class _Linker:
    """Adds the steps from a stored weight to the form that is needed. ONNX Runtime folds them on loading."""

    def __init__(self, graph: onnx.GraphProto, path: Path, multiply_in_int8: bool) -> None:
        self.weights = load_file(path)
        self._graph, self._path, self._multiply_in_int8 = graph, path, multiply_in_int8
        self._extents = _extents(path)
        self._added = 0

    def link(self, name: str, stored: _Stored) -> None:
        users = [node for node in self._graph.node if name in node.input]
        operators = {node.op_type for node in users}
        value = self._refer(stored.name)
        scale = self._refer(stored.name + SCALE) if stored.name + SCALE in self.weights else None
        if scale and stored.transposed and operators == {"MatMul"} and self._multiply_in_int8:
            for node in users:
                self._multiply_integers(node, value, scale)
        elif scale and not stored.transposed and operators == {"Gather"}:
            for node in users:  # scaling only the rows looked up keeps a large table in int8
                rows, scales = (self._add(node, "Gather", table, node.input[1]) for table in (value, scale))
                node.CopyFrom(helper.make_node("Identity", [self._scaled(node, rows, scales)], node.output))
        else:
            value = self._scaled(users[0], value, scale) if scale else value
            value = self._add(users[0], "Transpose", value) if stored.transposed else value
            for node in users:
                node.input[:] = [value if given == name else given for given in node.input]

    def _multiply_integers(self, product: onnx.NodeProto, matrix: str, scale: str) -> None:
        product.input[1:] = [self._add(product, "Transpose", matrix), self._add(product, "Squeeze", scale)]
        product.op_type, product.domain = "DynamicQuantizeMatMul", _CONTRIB
        users = [node for node in self._graph.node if product.output[0] in node.input]
        if len(users) == 1 and users[0].op_type == "Add" and users[0].input[1].endswith(".bias"):
            product.input.extend(["", users[0].input[1]])
            product.output[0] = users[0].output[0]
            self._graph.node.remove(users[0])

    def _scaled(self, user: onnx.NodeProto, integers: str, scale: str) -> str:
        return self._add(user, "Mul", self._add(user, "Cast", integers, to=TensorProto.FLOAT), scale)

    def _add(self, user: onnx.NodeProto, operator: str, *operands: str, **attributes: Any) -> str:
        """Insert a step just before `user`, and return its result."""
        self._added += 1
        result = f"{self._path.stem}/step/{self._added}"
        place = next(index for index, node in enumerate(self._graph.node) if node.output == user.output)
        self._graph.node.insert(place, helper.make_node(operator, operands, [result], **attributes))
        return result

    def _refer(self, name: str) -> str:
        array, (start, end) = self.weights[name], self._extents[name]
        reference = TensorProto(
            name=f"{self._path.stem}/{name}",
            dims=array.shape,
            data_type=helper.np_dtype_to_tensor_dtype(array.dtype),
            data_location=TensorProto.EXTERNAL,
        )
        for key, value in (("location", self._path.name), ("offset", start), ("length", end - start)):
            reference.external_data.add(key=key, value=str(value))
        if all(known.name != reference.name for known in self._graph.initializer):
            self._graph.initializer.append(reference)
        return reference.name


def _by_value(weights: dict[str, NDArray[Any]]) -> Iterator[tuple[tuple[object, ...], _Stored]]:
    for name, array in weights.items():
        if not name.endswith(SCALE):
            values = array * weights[name + SCALE] if name + SCALE in weights else array
            yield _key(values.T), _Stored(name, True)
            yield _key(values), _Stored(name, False)


def _key(array: NDArray[Any]) -> tuple[object, ...]:
    return array.shape, array.dtype, hash(np.ascontiguousarray(array).tobytes())


def _extents(path: Path) -> dict[str, tuple[int, int]]:
    """Where each tensor begins and ends in a safetensors file."""
    with path.open("rb") as file:
        (size,) = struct.unpack("<Q", file.read(8))
        entries = json.loads(file.read(size))
    entries.pop("__metadata__", None)
    return {
        name: (8 + size + e["data_offsets"][0], 8 + size + e["data_offsets"][1])
        for name, e in entries.items()
    }
