"""The ONNX Runtime engine: the default on a CPU, and the only one that needs no torch."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tidings.model.checkpoint import (
    GRAPH,
    INT8_GRAPH,
    READER_GRAPH,
    READER_WEIGHTS,
    WEIGHTS,
    Checkpoint,
)
from tidings.model.errors import ModelError
from tidings.model.runtimes.candidates import CANDIDATES, PLACES
from tidings.model.runtimes.reading import Reading
from tidings.model.runtimes.stream import Scored, mapper


class OnnxEngine:
    """Runs each window alone, which is nine tenths as fast as a batch.

    In int8, a batch shares one scale, so a post's scores would depend on its neighbours. Alone they never do.
    """

    batches = False

    def __init__(self, checkpoint: Checkpoint, cutoffs: Sequence[float], *, int8: bool) -> None:
        self._network = _session(checkpoint, INT8_GRAPH if int8 else GRAPH)
        self._cutoffs = np.array(cutoffs, np.float32)
        self._no_cutoffs = np.full_like(self._cutoffs, -np.inf)

    def score(self, windows: Sequence[Sequence[int]], *, every_window: bool) -> Scored:
        chances = np.zeros((len(windows), CANDIDATES, 2), np.float32)
        places = np.zeros((len(windows), CANDIDATES, PLACES), np.int64)
        cutoffs = self._no_cutoffs if every_window else self._cutoffs
        for row, ids in enumerate(windows):
            if ids:
                chances[row], places[row], _ = self._read(ids, cutoffs)
        return chances, places

    def _read(self, ids: Sequence[int], cutoffs: NDArray[np.float32]) -> Any:
        """Chances, places, and how many cutoffs the window passed. The graph stops at the first it fails."""
        return self._network.run(None, {"ids": np.array([ids], np.int64), "cutoffs": cutoffs})


class OnnxReader:
    def __init__(self, checkpoint: Checkpoint, threads: int) -> None:
        self._reader = _session(checkpoint, READER_GRAPH, READER_WEIGHTS)
        self._map = mapper(threads)

    def read(self, windows: Sequence[Sequence[int]]) -> list[Reading]:
        return list(self._map(self._read_one, windows))

    def _read_one(self, ids: Sequence[int]) -> Reading:
        return Reading(*(output[0] for output in self._reader.run(None, {"ids": np.array([ids], np.int64)})))


def _session(checkpoint: Checkpoint, name: str, weights_name: str = WEIGHTS) -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # it reports home by default
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4  # failures arrive as exceptions
    graph, weights = checkpoint.file(name), checkpoint.file(weights_name)
    try:
        return onnxruntime.InferenceSession(
            graph,
            options,
            providers=["CPUExecutionProvider"],
            disabled_optimizers=["SkipLayerNormFusion"],  # the fused form is three times slower on a CPU
        )
    except Exception as error:  # ONNX Runtime's errors share no narrower base
        raise ModelError(f"{graph} or {weights.name} is damaged: {str(error).splitlines()[0]}") from error
