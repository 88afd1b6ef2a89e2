"""Plain torch engines, which leave their networks as they are. They score dev during training."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch

from tidings.model.errors import ModelError
from tidings.model.network.reader import ConceptReader
from tidings.model.network.scorer import Scorer
from tidings.model.network.stream import StreamNetwork
from tidings.model.runtimes.reading import Reading
from tidings.model.runtimes.stream import Scored
from tidings.model.text import pad

_PIECES_A_BATCH = {"cpu": 2048, "cuda": 32768}


def choose_device(name: str) -> torch.device:
    if name == "cuda" and not torch.cuda.is_available():
        raise ModelError("device is cuda, but torch finds no GPU")
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


class TorchEngine:
    batches = True

    def __init__(self, network: StreamNetwork, unseen_bias: float) -> None:
        self._scorer = Scorer(network, unseen_bias).eval()
        self._device = network.concepts.device

    @torch.inference_mode()
    def score(self, windows: Sequence[Sequence[int]], *, every_window: bool) -> Scored:
        """It has no first stage, and so always reads every window."""
        order = sorted(range(len(windows)), key=lambda index: -len(windows[index]))
        results = []
        for batch in _batches([windows[index] for index in order], self._device):
            ids, present = (torch.from_numpy(array).to(self._device) for array in pad(batch))
            with torch.autocast("cuda", torch.float16, enabled=self._device.type == "cuda"):
                results.append(self._scorer(ids, present))
        chances, places = (
            torch.cat(parts).cpu().numpy()[np.argsort(order)] for parts in zip(*results, strict=True)
        )
        return chances, places


class TorchReader:
    def __init__(self, reader: ConceptReader) -> None:
        self._reader = reader.eval()
        self._device = reader.centre.device

    @torch.inference_mode()
    def read(self, windows: Sequence[Sequence[int]]) -> list[Reading]:
        order = sorted(range(len(windows)), key=lambda index: -len(windows[index]))
        readings = []
        for batch in _batches([windows[index] for index in order], self._device):
            ids, present = (torch.from_numpy(array).to(self._device) for array in pad(batch))
            *fields, pointers = (output.cpu().numpy() for output in self._reader(ids, present))
            for row, size in enumerate(map(len, batch)):
                unpadded = [*(field[row, :size] for field in fields), pointers[row, :size, :, : 1 + size]]
                readings.append(Reading(*unpadded))
        return [readings[place] for place in np.argsort(order)]


def _batches(
    longest_first: Sequence[Sequence[int]], device: torch.device
) -> Iterator[Sequence[Sequence[int]]]:
    start = 0
    while start < len(longest_first):
        size = max(1, _PIECES_A_BATCH[device.type] // max(16, len(longest_first[start])))
        yield longest_first[start : start + size]
        start += size
