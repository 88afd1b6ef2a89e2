"""The serving engine for a GPU: half precision, and a few fixed shapes replayed as CUDA graphs."""

import threading
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from tidings.model.network.scorer import Scorer
from tidings.model.network.stream import StreamNetwork
from tidings.model.runtimes.stream import Scored
from tidings.model.text import pad

_LENGTH_STEP = 16
_ROWS = (256, 64, 8, 1)


class GpuEngine:
    """On a CPU, as in the tests, it batches in the same way, without graphs or half precision."""

    batches = True

    def __init__(
        self, network: StreamNetwork, unseen_bias: float, cutoffs: Sequence[float], max_pieces: int
    ) -> None:
        self._scorer = Scorer(network, unseen_bias).eval()
        self._cutoffs = np.array(cutoffs)
        self._max_pieces = max_pieces
        self._device = network.concepts.device
        self._on_gpu = self._device.type == "cuda"
        self._rows: tuple[int, ...] = _ROWS
        self._graphs: dict[torch.Size, _Graph] = {}
        self._lock = threading.Lock()
        if self._on_gpu:
            network.encoder.half()
            self._pool = torch.cuda.graph_pool_handle()

    def score(self, windows: Sequence[Sequence[int]], *, every_window: bool) -> Scored:
        ids, present = pad(windows, self._max_pieces)
        lengths = np.minimum(-(-present.sum(1).clip(1) // _LENGTH_STEP) * _LENGTH_STEP, self._max_pieces)
        order = np.argsort(-lengths, kind="stable")
        inputs = torch.from_numpy(np.where(present, ids, -1)[order])
        with self._lock, torch.inference_mode():
            chances, places, guesses = (
                part.numpy()[np.argsort(order)] for part in self._run(inputs, lengths[order])
            )
        if not every_window:
            # It saves a GPU nothing, but the events must be those that a CPU gives.
            chances[(guesses < self._cutoffs).any(1)] = 0
        return chances, places

    def _run(self, inputs: Tensor, lengths: Sequence[int]) -> list[Tensor]:
        """`inputs` are longest first, with -1 as padding. Nothing waits for the GPU until the end."""
        inputs = (inputs.pin_memory() if self._on_gpu else inputs).to(self._device, non_blocking=True)
        results, start = [], 0
        while start < len(inputs):
            left = len(inputs) - start
            rows = next((rows for rows in reversed(self._rows) if rows >= left), self._rows[0])
            batch = inputs[start : start + rows, : lengths[start]]
            try:
                outputs = self._replay(torch.cat([batch, batch[:1].expand(rows - len(batch), -1)]))
            except torch.OutOfMemoryError:
                if rows == 1:
                    raise
                self._use_batches_smaller_than(rows)
                continue
            results.append([output[: len(batch)].clone() for output in outputs])
            start += len(batch)
        return [torch.cat(parts).cpu() for parts in zip(*results, strict=True)]

    def _replay(self, batch: Tensor) -> Sequence[Tensor]:
        if not self._on_gpu:
            return self._forward(batch)
        if batch.shape not in self._graphs:
            self._graphs[batch.shape] = self._capture(batch)
        graph, slot, outputs = self._graphs[batch.shape]
        slot.copy_(batch)
        graph.replay()
        return outputs

    def _capture(self, slot: Tensor) -> "_Graph":
        self._forward(slot)  # kernels load on first use, which a capture forbids
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, pool=self._pool):
            outputs = self._forward(slot)
        return graph, slot, outputs

    def _forward(self, batch: Tensor) -> Sequence[Tensor]:
        ids, present = batch.clamp_min(0), batch >= 0
        with torch.autocast("cuda", torch.float16, enabled=self._on_gpu, cache_enabled=False):
            chances, places, *guesses = self._scorer.with_guesses(ids, present)
            return chances, places.int(), torch.stack(guesses, 1)

    def _use_batches_smaller_than(self, rows: int) -> None:
        self._rows = tuple(smaller for smaller in self._rows if smaller < rows)
        self._graphs.clear()
        if self._on_gpu:
            torch.cuda.empty_cache()
            self._pool = torch.cuda.graph_pool_handle()


_Graph = tuple[torch.cuda.CUDAGraph, Tensor, Sequence[Tensor]]  # with its input and its outputs
