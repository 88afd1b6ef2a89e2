"""95% intervals, from resampling posts."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

_RESAMPLES = 2000


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


def accuracy(right: NDArray[np.bool_]) -> Estimate:
    return _mean(100 * right.astype(float))


def margin(right: NDArray[np.bool_ | np.floating], rival_right: NDArray[np.bool_ | np.floating]) -> Estimate:
    """Paired: each resample takes the same posts for both systems."""
    return _mean(100 * (right.astype(float) - rival_right.astype(float)))


def _mean(values: NDArray[np.float64]) -> Estimate:
    resamples = np.random.default_rng(0).choice(values, (_RESAMPLES, len(values)))
    low, high = np.quantile(resamples.mean(1), [0.025, 0.975])
    return Estimate(float(values.mean()), float(low), float(high))
