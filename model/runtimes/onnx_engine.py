"""The ONNX Runtime engine: the default on a CPU, and the only one that needs no torch."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np

from tidings.model.checkpoint import FIRST_STAGE_GRAPH, GRAPH, INT8_GRAPH, WEIGHTS, Checkpoint
from tidings.model.errors import ModelError
from tidings.model.runtimes.candidates import CANDIDATES, PLACES
from tidings.model.runtimes.stream import Scored

_NOTHING: Scored = np.zeros((1, CANDIDATES, 2), np.float32), np.zeros((1, CANDIDATES, PLACES), np.int64)


class OnnxEngine:
    """Runs each window alone, one to a thread.

    In int8, a batch shares one scale, so a post's scores would depend on its neighbours. Alone they never do.
    """

    parallel = False

    def __init__(self, checkpoint: Checkpoint, threads: int, cutoff: float | None, *, int8: bool) -> None:
        self._network = _session(checkpoint, INT8_GRAPH if int8 else GRAPH)
        self._first_stage = _session(checkpoint, FIRST_STAGE_GRAPH)
        self._cutoff = cutoff
        self._map: Any = ThreadPoolExecutor(threads, "tidings-model").map if threads > 1 else map

    def score(self, windows: Sequence[Sequence[int]], *, every_window: bool) -> Scored:
        score_one = partial(self._score_one, cutoff=None if every_window else self._cutoff)
        chances, places = zip(*self._map(score_one, windows), strict=True)
        return np.concatenate(chances), np.concatenate(places)

    def _score_one(self, ids: Sequence[int], cutoff: float | None) -> Scored:
        inputs = {"ids": np.array([ids], np.int64)}
        if not ids or (cutoff is not None and self._first_stage.run(None, inputs)[0][0] < cutoff):
            return _NOTHING
        chances, places = self._network.run(None, inputs)
        return chances, places


def _session(checkpoint: Checkpoint, name: str) -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # it reports home by default
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4  # failures arrive as exceptions
    graph, weights = checkpoint.file(name), checkpoint.file(WEIGHTS)
    try:
        return onnxruntime.InferenceSession(
            graph,
            options,
            providers=["CPUExecutionProvider"],
            disabled_optimizers=["SkipLayerNormFusion"],  # the fused form is three times slower on a CPU
        )
    except Exception as error:  # ONNX Runtime's errors share no narrower base
        raise ModelError(f"{graph} or {weights.name} is damaged: {str(error).splitlines()[0]}") from error
