"""The ONNX Runtime engine: the default on a CPU, and the only one that needs no torch."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from tidings.model.checkpoint import GRAPH, WEIGHTS, Checkpoint
from tidings.model.errors import ModelError
from tidings.model.runtimes.stream import Scored


class OnnxEngine:
    """Runs each window alone, one to a thread.

    On a CPU that is as fast as batching, and it makes a post's scores exactly the same in any company.
    """

    parallel = False

    def __init__(self, checkpoint: Checkpoint, threads: int) -> None:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # it reports home by default
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4  # failures arrive as exceptions
        graph, weights = checkpoint.file(GRAPH), checkpoint.file(WEIGHTS)
        try:
            self._session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise ModelError(f"{graph} or {weights.name} is damaged: {str(error).splitlines()[0]}") from error
        self._map = ThreadPoolExecutor(threads, "tidings-model").map if threads > 1 else map

    def score(self, windows: Sequence[Sequence[int]]) -> Scored:
        chances, places = zip(*self._map(self._score_one, windows), strict=True)
        return np.concatenate(chances), np.concatenate(places)

    def _score_one(self, ids: Sequence[int]) -> Scored:
        chances, places = self._session.run(None, {"ids": np.array([ids], np.int64)})
        return chances, places
