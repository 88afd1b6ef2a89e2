"""Runs a `stream` model whose arcs are spaCy's. It needs the text, which an engine never sees."""

from collections.abc import Sequence

import numpy as np
import torch

from tidings.model.checkpoint import Checkpoint
from tidings.model.detection import Detection
from tidings.model.network.scorer import Scorer
from tidings.model.network.stream import StreamNetwork
from tidings.model.parsing import UNKNOWN, Parser, mark_pieces
from tidings.model.runtimes.candidates import FAINT, Candidate, merge
from tidings.model.text import Splitter, pad

_WINDOWS_A_BATCH = 32


class ParsedRuntime:
    """It has no first stage, and so always reads every window."""

    def __init__(
        self, checkpoint: Checkpoint, splitter: Splitter, network: StreamNetwork, parser: Parser
    ) -> None:
        self._calibration = checkpoint.calibration
        self._splitter = splitter
        self._scorer = Scorer(network, checkpoint.calibration.unseen_bias).eval()
        self._parser = parser

    @torch.inference_mode()
    def detect(self, texts: Sequence[str], threshold: float, *, actual_only: bool) -> list[list[Detection]]:
        network = self._scorer.network
        parses = list(self._parser.parse(texts))
        windows, owners = self._splitter.windows(texts)
        order = sorted(range(len(windows)), key=lambda index: len(windows[index]))
        found: list[list[Candidate]] = [[] for _ in texts]
        for start in range(0, len(order), _WINDOWS_A_BATCH):
            batch = order[start : start + _WINDOWS_A_BATCH]
            ids, present = pad([windows[index].ids for index in batch])
            heads, labels = np.full((2, *ids.shape), UNKNOWN)
            for row, index in enumerate(batch):
                mark_pieces(heads[row], labels[row], parses[owners[index]], windows[index].offsets)
            inputs = [torch.from_numpy(a).to(network.concepts.device) for a in (ids, present, heads, labels)]
            chances, places = self._scorer(inputs[0], inputs[1], (inputs[2], inputs[3]))
            for index, scores, rows in zip(batch, chances.tolist(), places.tolist(), strict=True):
                found[owners[index]] += (
                    Candidate(network.indices.types[type_index], chance, actual, windows[index], pieces)
                    for (chance, actual), (type_index, *pieces) in zip(scores, rows, strict=True)
                    if chance >= FAINT
                )
        return [
            merge(text, some, self._calibration, threshold, actual_only=actual_only)
            for text, some in zip(texts, found, strict=True)
        ]
