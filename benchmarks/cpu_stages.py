"""Where one core's time goes, and how near the model comes to the core's peak. `cpu.py` runs this."""

import json
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

from tidings.model import Checkpoint, Detector
from tidings.model.checkpoint import ENCODER_CONFIG
from tidings.model.runtimes.onnx_engine import OnnxEngine
from tidings.model.text import Splitter
from tidings.pipeline import read_posts
from tidings.pipeline.inference import Inference
from tidings.pipeline.records import to_json
from tidings.pipeline.registry.revisions import ALL_TYPES


def report_stages(texts: list[str], model: Path) -> None:
    spent: Counter[str] = Counter()
    reads: list[tuple[int, int, float]] = []  # each window's pieces, the cutoffs that it passed, and seconds

    def timed(stage: str, function: Callable[..., Any]) -> Callable[..., Any]:
        def run(*arguments: Any, **keywords: Any) -> Any:
            started = time.perf_counter()
            result = function(*arguments, **keywords)
            spent[stage] += time.perf_counter() - started
            return result

        return run

    def read(engine: OnnxEngine, ids: list[int], cutoffs: Any, untimed: Any = OnnxEngine._read) -> Any:
        started = time.perf_counter()
        result = untimed(engine, ids, cutoffs)
        reads.append((len(ids), int(result[2]), time.perf_counter() - started))
        return result

    inference = Inference(Detector(model, threads=1, device="cpu"), threshold=None, include_not_actual=False)
    inference.warm_up()
    with (
        tempfile.NamedTemporaryFile("w", suffix=".jsonl") as file,
        patch.object(Splitter, "windows", timed("tokenising", Splitter.windows)),
        patch.object(OnnxEngine, "_read", timed("the network", read)),
    ):
        file.writelines(json.dumps({"id": number, "text": text}) + "\n" for number, text in enumerate(texts))
        file.flush()
        started = time.perf_counter()
        posts = timed("reading", list)(read_posts(file.name))
        for events in inference.detect(posts, lambda: ALL_TYPES):
            b"".join(map(to_json, events))
        spent["decoding and writing"] = time.perf_counter() - started - spent.total()

    print("\n| Stage | Milliseconds a post | Share |\n|---|---|---|")
    for stage, seconds in spent.items():
        print(f"| {stage} | {1000 * seconds / len(texts):.2f} | {seconds / spent.total():.0%} |")
    report_network(Checkpoint.open(model), reads, spent.total())


def report_network(checkpoint: Checkpoint, reads: list[tuple[int, int, float]], all_seconds: float) -> None:
    shape = json.loads(checkpoint.file(ENCODER_CONFIG).read_text())
    width, inner = shape["hidden_size"], shape["intermediate_size"]
    depths = [*range(1 + checkpoint.architecture.exits), shape["num_hidden_layers"]]
    print("\n| Encoder layers run | Windows | Milliseconds each | Share of all time |\n|---|---|---|---|")
    for gate, depth in enumerate(depths):
        if times := [seconds for _, passed, seconds in reads if passed == gate]:
            share, each = len(times) / len(reads), 1000 * sum(times) / len(times)
            print(f"| {depth} | {share:.0%} | {each:.2f} | {sum(times) / all_seconds:.0%} |")
    products = sum(depths[passed] * n * width * (4 * width + 2 * inner + 2 * n) for n, passed, _ in reads)
    reached = products / sum(seconds for *_, seconds in reads) / 1e9
    print(f"\nThe encoder does {reached:.1f} G multiply-adds in each of the network's seconds.")
    for name, peak in peaks().items():
        print(f"That is {reached / peak:.0%} of the {name} peak, {peak:.1f}.")


def peaks(size: int = 1024) -> dict[str, float]:
    """The best of twenty large square products in ONNX Runtime, in G multiply-adds a second."""
    import onnxruntime
    from onnx import helper, numpy_helper

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    found = {}
    for name, operator, left, right in (
        ("float32", "MatMul", np.float32, np.float32),
        ("int8", "MatMulInteger", np.uint8, np.int8),
    ):
        given = np.ones((size, size), left)
        graph = helper.make_graph(
            [helper.make_node(operator, ["given", "weights"], ["product"])],
            name,
            [
                helper.make_tensor_value_info(
                    "given", helper.np_dtype_to_tensor_dtype(given.dtype), given.shape
                )
            ],
            [helper.make_empty_tensor_value_info("product")],
            [numpy_helper.from_array(np.ones((size, size), right), "weights")],
        )
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)], ir_version=10)
        session, times = onnxruntime.InferenceSession(model.SerializeToString(), options), []
        for _ in range(20):
            started = time.perf_counter()
            session.run(None, {"given": given})
            times.append(time.perf_counter() - started)
        found[name] = size**3 / min(times) / 1e9
    return found
