"""Makes an ONNX graph stop early: each guess is checked as soon as it is known, before any other work."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from tidings.model.runtimes.candidates import CANDIDATES, PLACES

_NOTHING: dict[str, NDArray[Any]] = {
    "chances": np.zeros((1, CANDIDATES, 2), np.float32),
    "places": np.zeros((1, CANDIDATES, PLACES), np.int64),
}


def add_gates(graph: onnx.GraphProto) -> None:
    """The outputs after `chances` and `places` are the guesses, and give way to `passed`, a count of them.

    The new input `cutoffs` holds the least that each may be.
    """
    guesses = [output.name for output in graph.output[len(_NOTHING) :]]
    gated = _gated(graph, list(graph.node), list(graph.initializer), guesses, 0)
    gated.input.extend(
        [*graph.input, helper.make_tensor_value_info("cutoffs", TensorProto.FLOAT, [len(guesses)])]
    )
    graph.CopyFrom(gated)


def _gated(
    whole: onnx.GraphProto,
    nodes: Sequence[onnx.NodeProto],
    weights: Sequence[TensorProto],
    guesses: Sequence[str],
    gate: int,
) -> onnx.GraphProto:
    """The nodes that one guess needs, then an If whose first branch holds the rest."""
    name = f"gate{gate}"
    if gate == len(guesses):
        count = _constant(f"{name}/passed", np.array(gate))
        return _graph(whole, name, [*nodes, count], weights, [*_NOTHING, *count.output])
    needed = needed_for([guesses[gate]], nodes)
    now = [node for node in nodes if not needed.isdisjoint(node.output)]
    later = [node for node in nodes if needed.isdisjoint(node.output)]
    weights_later = [weight for weight in weights if weight.name not in needed]
    blanks = [_constant(f"{name}/stopped/{output}", value) for output, value in _stopped_at(gate).items()]
    results = [f"{name}/{output}" for output in (*_NOTHING, "passed")]
    now += [
        _constant(f"{name}/index", np.array(gate)),
        helper.make_node("Gather", ["cutoffs", f"{name}/index"], [f"{name}/cutoff"]),
        helper.make_node("GreaterOrEqual", [guesses[gate], f"{name}/cutoff"], [f"{name}/passes"]),
        helper.make_node(
            "If",
            [f"{name}/passes"],
            results,
            then_branch=_gated(whole, later, weights_later, guesses, gate + 1),
            else_branch=_graph(whole, f"{name}/stopped", blanks, [], [blank.output[0] for blank in blanks]),
        ),
    ]
    return _graph(whole, name, now, [weight for weight in weights if weight.name in needed], results)


def _stopped_at(gate: int) -> dict[str, NDArray[Any]]:
    return {**_NOTHING, "passed": np.array(gate)}


def needed_for(values: Collection[str], nodes: Sequence[onnx.NodeProto]) -> set[str]:
    """These values, and all that they are computed from."""
    needed = set(values)
    for node in reversed(nodes):
        if not needed.isdisjoint(node.output):
            needed.update(node.input)
    return needed - {""}  # the name of an operand that is left out


def _graph(
    whole: onnx.GraphProto,
    name: str,
    nodes: Sequence[onnx.NodeProto],
    weights: Sequence[TensorProto],
    results: Sequence[str],
) -> onnx.GraphProto:
    outputs = [
        helper.make_tensor_value_info(result, helper.np_dtype_to_tensor_dtype(like.dtype), like.shape)
        for result, like in zip(results, _stopped_at(0).values(), strict=True)
    ]
    made = {value for node in nodes for value in node.output}
    shapes = [value for value in whole.value_info if value.name in made]
    return helper.make_graph(nodes, name, [], outputs, weights, value_info=shapes)


def _constant(name: str, value: NDArray[Any]) -> onnx.NodeProto:
    return helper.make_node("Constant", [], [name], value=numpy_helper.from_array(value))
