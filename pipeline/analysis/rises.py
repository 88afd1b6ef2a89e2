"""Finds the windows in which a type, or a predicate, stands above its baseline."""

import sqlite3
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tidings.pipeline.analysis.baseline import Baseline, Forecast, Numbers
from tidings.pipeline.analysis.tables import DAY, HOUR, MINUTE, Clock
from tidings.pipeline.analysis.watches import Watch

_CHIEF_SHARE = 0.75


class Scale(NamedTuple):
    """A sliding window. All lengths are in seconds."""

    clock: Clock
    window: int
    step: int
    grain: int  # of the counts that its baseline is made from
    guard: int  # left out of the baseline before the window, since the rise may have begun there
    history: int
    least_windows: int  # with posts, for there to be a baseline
    more_reports: int  # times the fewest reports that can alert
    rarity: float  # times the chance that is low enough


SCALES = (
    Scale("second", HOUR, MINUTE, HOUR, HOUR, 14 * DAY, 6, 1, 1),
    Scale("second", DAY, HOUR, HOUR, 0, 14 * DAY, 3, 2, 0.1),
    Scale("day", DAY, DAY, DAY, 0, 28 * DAY, 3, 1, 2),
)


class Limits(NamedTuple):
    reports: int
    chance: float

    def at(self, scale: Scale) -> "Limits":
        return Limits(self.reports * scale.more_reports, self.chance * scale.rarity)

    def are_passed(self, observed: int, forecast: Forecast) -> bool:
        # A large stream makes a rise of a few percent significant, but not news.
        least = max(self.reports, 1.5 * forecast.mean)
        return observed >= least and forecast.chance_of(observed) <= self.chance


class Rise(NamedTuple):
    end: int  # of the window, which does not include it
    scale: Scale
    watch: Watch
    predicate: str
    types: tuple[str, ...]  # several, if it is the predicate that rose
    forecast: Forecast
    chief: tuple[str, Forecast] | None  # the one type that explains a predicate's rise


class _Counts(NamedTuple):
    """By type, then by time."""

    reports: Numbers
    main_reports: Numbers
    posts: Numbers


class Stretch:
    """The windows of one scale that end after `start`, and no later than `end`."""

    def __init__(self, database: sqlite3.Connection, scale: Scale, start: int, end: int) -> None:
        self.database, self.scale, self.end = database, scale, end
        self.start = start
        self.first = start - scale.window
        self.history_start = self.first - scale.guard - scale.history
        self.posts = _sliding(self._volumes(scale.step, self.first), scale.window // scale.step)
        self.past_posts = self._volumes(scale.grain, self.history_start)
        self._versions: dict[int, Numbers] = {}
        query = "SELECT version, at, events FROM versions WHERE grain = ? AND at >= ? AND at < ?"
        for version, at, events in database.execute(query, (scale.grain, self.history_start, end)):
            row = self._versions.setdefault(version, np.zeros_like(self.past_posts))
            row[(at - self.history_start) // scale.grain] = events

    def looked_for(self, event_type: str) -> NDArray[np.bool_]:
        """When the type is known to have been registered."""
        query = "SELECT version FROM looked_for WHERE type = ?"
        versions = {version for (version,) in self.database.execute(query, (event_type,))}
        if versions >= self._versions.keys():
            return np.ones(len(self.past_posts), bool)
        with_it = sum((row for one, row in self._versions.items() if one in versions), self.past_posts * 0)
        without = np.max([row for one, row in self._versions.items() if one not in versions], axis=0)
        return np.asarray((with_it > 0) & (with_it >= without))

    def _volumes(self, grain: int, start: int) -> Numbers:
        posts = np.zeros((self.end - start) // grain)
        query = "SELECT at, sum(posts) FROM volumes WHERE grain = ? AND at >= ? AND at < ? GROUP BY at"
        for at, count in self.database.execute(query, (grain, start, self.end)):
            posts[(at - start) // grain] = count
        return posts


class Family:
    """The types of one predicate that a watch takes in."""

    def __init__(self, stretch: Stretch, watch: Watch, predicate: str, limits: Limits) -> None:
        self._stretch, self._watch, self._predicate = stretch, watch, predicate
        self._scale = stretch.scale
        self._limits = limits.at(stretch.scale)
        self._baselines: dict[tuple[tuple[int, ...], int], _Fit | None] = {}
        self._latest: dict[tuple[int, ...], tuple[int, _Fit | None]] = {}

    def rises(self) -> Iterator[Rise]:
        scale, stretch = self._scale, self._stretch
        self._types, steps = self._counts(scale.step, stretch.first, None)
        self._windows = _Counts(*(_sliding(counts, scale.window // scale.step) for counts in steps))
        if not (self._windows.reports.sum(axis=0) >= self._limits.reports).any():
            return
        # A type that is absent from the windows still belongs in its predicate's baseline.
        self._types, self._past = self._counts(scale.grain, stretch.history_start, self._types)
        absent = ((0, len(self._types) - len(steps.reports)), (0, 0))
        self._windows = _Counts(*(np.pad(counts, absent) for counts in self._windows))
        self._looked_for = np.array([stretch.looked_for(one) for one in self._types])
        news = np.pad(steps.reports[:, scale.window // scale.step :], absent) > 0
        enough = self._windows.reports >= self._limits.reports
        for row, step in zip(*np.nonzero(news & enough), strict=True):
            yield from self._rise((int(row),), int(step))
        several = (self._windows.reports > 0).sum(axis=0) > 1
        enough = self._windows.main_reports.sum(axis=0) >= self._limits.reports
        for step in np.flatnonzero(news.any(axis=0) & enough & several):
            yield from self._rise(tuple(range(len(self._types))), int(step))

    def _rise(self, rows: tuple[int, ...], step: int) -> Iterator[Rise]:
        if self._is_plainly_usual(rows, step):
            return
        if not (found := self._measure(rows, step)) or not self._limits.are_passed(*found[1:]):
            return
        rows, observed, forecast = found
        end = self._stretch.start + (step + 1) * self._scale.step
        types = tuple(self._types[row] for row in rows)
        chief = self._chief(rows, step, observed - forecast.mean) if len(rows) > 1 else None
        yield Rise(end, self._scale, self._watch, self._predicate, types, forecast, chief)

    def _is_plainly_usual(self, rows: tuple[int, ...], step: int) -> bool:
        """By a baseline from a few hours before. That spares most of the fitting."""
        fitted_at, fit = self._latest.get(rows, (0, None))
        if fit is None or not 0 <= (step - fitted_at) * self._scale.step <= 12 * HOUR:
            return False
        counts = self._windows.main_reports if len(rows) > 1 else self._windows.reports
        own_posts = self._windows.posts[rows, step].sum()
        volume = float(fit.baseline.volume(own_posts, self._stretch.posts[step]))
        mean = fit.baseline.forecast(volume, ()).mean
        return bool(counts[rows, step].sum() < mean + 2.5 * mean**0.5)

    def _chief(self, rows: tuple[int, ...], step: int, excess: float) -> tuple[str, Forecast] | None:
        for row in rows:
            alone = self._windows.reports[row, step] >= _CHIEF_SHARE * excess and self._measure((row,), step)
            if alone and alone[1] - alone[2].mean >= _CHIEF_SHARE * excess:
                return self._types[row], alone[2]
        return None

    def _measure(self, rows: tuple[int, ...], step: int) -> tuple[tuple[int, ...], int, Forecast] | None:
        scale, stretch = self._scale, self._stretch
        start = stretch.start + (step + 1) * scale.step - scale.window
        until = (start - scale.guard - stretch.history_start) // scale.grain
        if (rows, until) not in self._baselines:
            self._baselines[rows, until] = self._fit(rows, until)
            self._latest[rows] = step, self._baselines[rows, until]
        if (fit := self._baselines[rows, until]) is None:
            return None
        chosen = list(fit.rows)
        counts = self._windows.main_reports if len(rows) > 1 else self._windows.reports
        volume = fit.baseline.volume(self._windows.posts[chosen, step].sum(), stretch.posts[step])
        return fit.rows, int(counts[chosen, step].sum()), fit.baseline.forecast(float(volume), fit.same_time)

    def _fit(self, rows: tuple[int, ...], until: int) -> "_Fit | None":
        """From the grains before `until`. A type with no baseline yet is left out."""
        scale = self._scale
        span, per_window = slice(until - scale.history // scale.grain, until), scale.window // scale.grain
        counts = self._past.main_reports if len(rows) > 1 else self._past.reports

        def windows(values: Numbers) -> Numbers:
            return np.asarray(values.reshape(*values.shape[:-1], -1, per_window).sum(axis=-1))

        known = self._looked_for[list(rows), span] * self._stretch.past_posts[span]
        all_posts = windows(self._stretch.past_posts[span])
        seen = (windows(known) >= 0.9 * all_posts) & (all_posts > 0)
        usable = seen.sum(axis=1) >= scale.least_windows
        if not usable.any():
            return None
        chosen, seen = np.array(rows)[usable], seen[usable]
        reports, own_posts = windows(counts[chosen, span]), windows(self._past.posts[chosen, span])
        if not seen[:, all_posts > 0].all():  # before a type was registered, its later share stands in
            share = (reports * seen).sum(axis=1) / (all_posts * seen).sum(axis=1)
            reports = np.where(seen, reports, np.outer(share, all_posts))
        kept, reports, own_posts = seen.any(axis=0), reports.sum(axis=0), own_posts.sum(axis=0)
        baseline = Baseline(reports[kept], own_posts[kept], all_posts[kept], max(DAY // scale.window, 3))
        same_time = np.empty(0)
        if scale.window == HOUR:
            # The window lies across two hours of the clock. The busier stands for both.
            rates = np.where(kept, reports / baseline.volume(own_posts, all_posts), np.nan)
            hours = np.arange(len(rates) + scale.guard // HOUR - 24, -1, -24)[:7]
            same_time = np.fmax(rates[hours], rates[hours + 1])
        return _Fit(tuple(map(int, chosen)), baseline, same_time[~np.isnan(same_time)].tolist())

    def _counts(self, grain: int, start: int, first: list[str] | None) -> tuple[list[str], _Counts]:
        """The types start with `first`."""
        place, values = self._watch.place_sql()
        rows = self._stretch.database.execute(
            "SELECT type, at, sum(reports), sum(main_reports), sum(posts) FROM tallies "
            f"WHERE grain = ? AND predicate = ? AND at >= ? AND at < ?{place} GROUP BY at, type",
            (grain, self._predicate, start, self._stretch.end, *values),
        ).fetchall()
        matching = filter(self._watch.pattern.matches, sorted({row[0] for row in rows}))
        numbers = {one: number for number, one in enumerate(dict.fromkeys([*(first or []), *matching]))}
        counts = np.zeros((3, len(numbers), (self._stretch.end - start) // grain))
        for event_type, at, *sums in rows:
            if event_type in numbers:
                counts[:, numbers[event_type], (at - start) // grain] = sums
        return list(numbers), _Counts(*counts)


class _Fit(NamedTuple):
    rows: tuple[int, ...]
    baseline: Baseline
    same_time: list[float]


def _sliding(counts: Numbers, length: int) -> Numbers:
    """The sum of each run of `length` steps, but for the first run."""
    sums = np.cumsum(counts, axis=-1)
    return sums[..., length:] - sums[..., :-length]
