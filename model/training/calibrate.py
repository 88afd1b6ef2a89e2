"""Fits what turns a network's outputs into trustworthy scores, on dev alone."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from numpy.typing import NDArray

from tidings.model.checkpoint import Calibration, Checkpoint, logit
from tidings.model.detection import Detection
from tidings.model.labels import LabelledPost
from tidings.model.network.storage import Network
from tidings.model.network.stream import StreamNetwork
from tidings.model.runtimes.loading import Runtime, torch_runtime
from tidings.model.text import Splitter

_BIASES = {"stream": (0, 0.5, -0.5, 1, -1, 1.5, 2, 3), "thesis": (0, 0.5, 1, 1.5, 2, 3, 4, 6, 8)}
_UNSEEN_EVENTS_NEEDED = 20  # with fewer, the best bias is chance
_EVENTS_NEEDED = 20
_FITTED_FROM = 0.1  # fainter candidates are never emitted, and would outnumber those that are
_THRESHOLDS = [step / 100 for step in range(20, 81, 5)]
_F1_TOLERANCE = 0.5
_FIRST_STAGE_SHARE = 0.5  # of the events that may be lost; the exits share the rest


def choose_cutoffs(guesses: NDArray[np.float64], recall: float) -> list[float]:
    """`guesses` has a row for each event. Each column's cutoff loses its share of what may be lost."""
    exits = guesses.shape[1] - 1
    shares = np.linspace(_FIRST_STAGE_SHARE, 1, 1 + exits) if exits else [1]
    kept, cutoffs = np.ones(len(guesses), bool), []
    for column, share in zip(guesses.T, shares, strict=True):
        spare = int(len(guesses) * (1 - recall) * share) - np.count_nonzero(~kept)
        cutoffs.append(round(float(np.sort(column[kept])[spare]) - 0.001, 3))
        kept &= column >= cutoffs[-1]
    return cutoffs


class Calibrator:
    def __init__(
        self, checkpoint: Checkpoint, splitter: Splitter, network: Network, dev: Sequence[LabelledPost]
    ) -> None:
        self._checkpoint, self._splitter, self._network, self._dev = checkpoint, splitter, network, dev
        self._one_label = checkpoint.architecture.preset == "thesis"

    def f1(self, bias: float = 0.0) -> float:
        """Type F1 on dev, at the best threshold."""
        return max(self._f1_by_threshold(self._detect(Calibration(unseen_bias=bias))).values())

    def fit(self, bias: float | None) -> Calibration:
        calibration = self._scale(Calibration(unseen_bias=self._best_bias() if bias is None else bias))
        f1 = self._f1_by_threshold(self._detect(calibration))
        # F1 is flat near its peak, and a false alarm costs an analyst more than a miss: lean high.
        threshold = max(t for t in f1 if f1[t] >= max(f1.values()) - _F1_TOLERANCE)
        return replace(calibration, threshold=threshold)

    def with_first_stage(self, calibration: Calibration, texts: Sequence[str], recall: float) -> Calibration:
        """Set the cutoffs to let through that share of the events which the network finds in `texts`."""
        network = self._network
        if not isinstance(network, StreamNetwork) or recall == 1:
            return calibration
        found = self._runtime(calibration).detect(texts, calibration.threshold, actual_only=True)
        guesses = []
        for text, events in zip(texts, found, strict=True):
            if events:
                ids = torch.tensor([self._splitter.first_window(text).ids], device=network.concepts.device)
                with torch.inference_mode():
                    own = network.guesses(ids, None, network.read_pieces(ids, None))
                guesses += [list(map(float, own))] * len(events)
        if len(guesses) * (1 - recall) < 1 + network.architecture.exits:  # too few to tell
            return calibration
        return replace(calibration, cutoffs=choose_cutoffs(np.array(guesses), recall))

    def _best_bias(self) -> float:
        seen = set(self._checkpoint.seen_types)
        if sum(len(post.actual_types - seen) for post in self._dev) < _UNSEEN_EVENTS_NEEDED:
            return 0.0
        return float(max(_BIASES[self._checkpoint.architecture.preset], key=self.f1))

    def _scale(self, calibration: Calibration) -> Calibration:
        from sklearn.linear_model import LogisticRegression

        outcomes = [
            (logit(event.score), event.type in post.actual_types)
            for post, events in zip(self._dev, self._detect(calibration), strict=True)
            for event in events
            if event.score >= _FITTED_FROM
        ]
        right = [is_right for _, is_right in outcomes]
        if min(right.count(True), right.count(False)) < _EVENTS_NEEDED:
            return calibration
        fitted = LogisticRegression().fit(np.array([[raw] for raw, _ in outcomes]), right)
        slope, intercept = float(fitted.coef_[0, 0]), float(fitted.intercept_[0])
        return (
            replace(calibration, slope=round(slope, 4), intercept=round(intercept, 4))
            if slope > 0
            else calibration
        )

    def _detect(self, calibration: Calibration) -> list[list[Detection]]:
        return self._runtime(calibration).detect([post.text for post in self._dev], 0.0, actual_only=True)

    def _runtime(self, calibration: Calibration) -> Runtime:
        return torch_runtime(
            replace(self._checkpoint, calibration=calibration), self._splitter, self._network
        )

    def _f1_by_threshold(self, detections: Sequence[Sequence[Detection]]) -> dict[float, float]:
        gold = sum(len(post.actual_types) for post in self._dev)
        outcomes = [
            (event.score, event.type in post.actual_types)
            for post, events in zip(self._dev, detections, strict=True)
            for event in events
        ]
        f1 = {}
        for threshold in [0.0] if self._one_label else _THRESHOLDS:
            emitted = [is_right for score, is_right in outcomes if score >= threshold]
            f1[threshold] = 200 * sum(emitted) / (gold + len(emitted))
        return f1
