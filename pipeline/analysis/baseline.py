"""What count to expect in a window, and how surprising a higher one is.

The model is a negative binomial with overall volume as its offset, fitted to the windows before. As in the
Farrington method, earlier outbreaks are left out of the fit.
"""

import math
import statistics
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[np.float64]

_PRIOR_REPORTS = 0.5  # Jeffreys' prior: a type never seen is rare, not impossible
_STEADYING_POSTS = 10  # a handful of posts more or fewer says nothing of volume
_FLOOD = 3  # times the upper quartile of volume
_OUTBREAK_RESIDUAL = 3.0
_MOST_TRIMMED = 0.05
_TRIMMED_WHEN_SHORT = 8


class Forecast(NamedTuple):
    mean: float
    dispersion: float  # variance over mean

    def chance_of(self, observed: int) -> float:
        """Of this many or more."""
        if observed <= self.mean:
            return 1.0
        failure = 1 - 1 / max(self.dispersion, 1.0001)
        size = self.mean * (1 - failure) / failure
        first = math.lgamma(observed + size) - math.lgamma(size) - math.lgamma(observed + 1)
        term = math.exp(first + size * math.log1p(-failure) + observed * math.log(failure))
        total, count = 0.0, observed
        while term > total * 1e-4:
            total += term
            term *= failure * (count + size) / (count + 1)
            count += 1
        return total


class Baseline:
    def __init__(self, reports: Numbers, own_posts: Numbers, all_posts: Numbers, recent: int) -> None:
        """One value for each earlier window that held posts, oldest first. The last `recent` are today's."""
        # A flood of other posts, such as one that is copied all over, must not thin the rate for weeks.
        all_posts = np.minimum(all_posts, _FLOOD * np.sort(all_posts)[len(all_posts) * 3 // 4] + own_posts)
        others = np.maximum(all_posts - own_posts, 0)
        self._usual_others = float(others.mean())
        self._usual_posts = self._usual_others + float(np.median(own_posts))
        volume = self.volume(own_posts, all_posts)
        usual = _without_outbreaks(reports, volume)
        # An outbreak that has gone on for much of a day is the new level.
        latest = np.sort(reports[-recent:] / volume[-recent:])
        reports, volume = reports[usual], volume[usual]
        self._exposure = float(volume.sum())
        self._rate = (float(reports.sum()) + _PRIOR_REPORTS) / self._exposure
        residuals = (reports - self._rate * volume) ** 2 / (self._rate * volume)
        self._dispersion = max(float(residuals.sum()) / max(len(reports) - 1, 1), 1.0)
        level = float(latest[(len(latest) - 1) // 2])
        self._rate = max(self._rate, level - math.sqrt(level / len(latest)))

    def volume(self, own_posts: Numbers, all_posts: Numbers) -> Numbers:
        """Against the usual. A rise is measured on the other posts, or a burst would explain itself."""
        others = np.maximum(all_posts - own_posts, 0)
        rise = (others + _STEADYING_POSTS) / (self._usual_others + _STEADYING_POSTS)
        fall = np.minimum((all_posts + _STEADYING_POSTS) / (self._usual_posts + _STEADYING_POSTS), 1)
        return np.asarray(np.maximum(rise, fall))

    def forecast(self, volume: float, same_time: Sequence[float]) -> Forecast:
        """`same_time` holds the reports around this time of day on earlier days, for the usual volume."""
        rate, exposure = self._rate, self._exposure
        if len(same_time) > 1:
            # The lower median, so that one earlier burst is not a rhythm.
            habit = statistics.median_low(same_time)
            if habit > rate + 2 * math.sqrt(rate * self._dispersion / len(same_time)) + 1:
                rate, exposure = habit, len(same_time)
        return Forecast(rate * volume, self._dispersion * (1 + volume / exposure))


def _without_outbreaks(reports: Numbers, volume: Numbers) -> NDArray[np.bool_]:
    """All but the few windows that stand far above the rest."""
    usual = np.ones(len(reports), bool)
    most = max(round(_MOST_TRIMMED * len(reports)), min(len(reports) // 4, _TRIMMED_WHEN_SHORT), 1)
    for _ in range(2):
        mean = (reports[usual].sum() + _PRIOR_REPORTS) / volume[usual].sum() * volume
        residuals = 2 * (np.sqrt(reports + 3 / 8) - np.sqrt(mean + 3 / 8))  # Anscombe's
        spread = max(1.4826 * float(np.median(np.abs(residuals - np.median(residuals)))), 1.0)
        highest = np.argsort(residuals)[-most:]
        usual[:] = True
        usual[highest[residuals[highest] > _OUTBREAK_RESIDUAL * spread]] = False
    return usual
