"""Goes through the rises in order of time, as a live stream would, and raises one alert for each burst."""

import sqlite3
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

import msgspec

from tidings.config.settings import Settings
from tidings.pipeline.analysis.alerts import AlertBook
from tidings.pipeline.analysis.records import Alert
from tidings.pipeline.analysis.rises import SCALES, Family, Limits, Rise, Scale, Stretch
from tidings.pipeline.analysis.stories import EXAMPLES, commonest_place
from tidings.pipeline.analysis.tables import DAY, HOUR, to_seconds, to_time
from tidings.pipeline.analysis.watches import Watch
from tidings.pipeline.places.gazetteer import Place
from tidings.pipeline.records import Event, digest

_AT_ONCE = 7 * DAY  # bounds the memory that the counts take


class _Report(NamedTuple):
    number: int
    at: int
    post: int
    author: int | None
    type: str
    country: str
    region: str
    score: float
    story: int


class _InForce(NamedTuple):
    alert: Alert
    predicate: str


class Spikes:
    def __init__(
        self,
        database: sqlite3.Connection,
        book: AlertBook,
        body: Callable[[int], Event | None],
        settings: Settings,
    ) -> None:
        self._database, self._book, self._body = database, book, body
        self._watches = [Watch.parse(text) for text in settings.watch or ("*",)]
        self._limits = Limits(settings.alert_reports, settings.alert_chance)
        self._cool_down = round(settings.alert_cool_down_hours * HOUR)
        self._per_author = settings.alert_reports_per_author

    def judge(self, news: Sequence[tuple[int, int, bool]]) -> list[Alert]:
        """`news` gives the grain and start of each slot whose counts changed, and whether it was empty."""
        predicates = [one for (one,) in self._database.execute("SELECT predicate FROM predicates")]
        weeks: dict[int, list[tuple[Scale, int, int]]] = {}
        for scale in SCALES:
            for start, end in self._stretches(scale, news):
                weeks.setdefault(start // _AT_ONCE, []).append((scale, start, end))
        raised: list[Alert] = []
        for _, stretches in sorted(weeks.items()):
            rises = [
                rise
                for stretch in (Stretch(self._database, *one) for one in stretches)
                for watch in self._watches
                for predicate in predicates
                for rise in Family(stretch, watch, predicate, self._limits).rises()
            ]
            # Of those at one moment, the most precise goes first.
            rises.sort(key=lambda rise: (rise.end, rise.scale.window, not rise.watch.place, len(rise.types)))
            raised += filter(None, map(self._consider, rises))
        return raised

    def _stretches(self, scale: Scale, news: Sequence[tuple[int, int, bool]]) -> Iterator[tuple[int, int]]:
        """News reaches the windows that hold it. Where there were no posts, it is new baseline too."""
        spans: list[list[int]] = []
        for _, at, was_empty in sorted(slot for slot in news if slot[0] == scale.grain):
            end = at + scale.grain + scale.window + (scale.history if was_empty else 0)
            if spans and at <= spans[-1][1]:
                spans[-1][1] = max(spans[-1][1], end)
            else:
                spans.append([at, end])
        query = (
            "SELECT (SELECT min(at) FROM versions WHERE grain = ?1 AND at >= ?2 AND at < ?3), "
            "(SELECT max(at) FROM versions WHERE grain = ?1 AND at >= ?2 AND at < ?3)"
        )
        for start, end in spans:
            for week in range(start - start % _AT_ONCE, end, _AT_ONCE):
                bounds = max(week, start), min(week + _AT_ONCE, end)
                first, last = self._database.execute(query, (scale.grain, *bounds)).fetchone()
                if first is not None:
                    yield first, last + scale.grain

    def _consider(self, rise: Rise) -> Alert | None:
        in_force = self._in_force(rise)
        for alert, predicate in in_force:
            if predicate == rise.predicate and self._stands_for(alert, rise):
                self._prolong(alert, rise)
                return None
        reports = self._reports(rise)
        limits = self._limits.at(rise.scale)
        fresh = self._not_told_of(reports, [one.alert for one in in_force])
        if not limits.are_passed(len(fresh), rise.forecast) or self._is_an_echo(rise, in_force):
            return None
        if rise.chief and (its_own := [report for report in reports if report.type == rise.chief[0]]):
            return self._raise(rise._replace(types=rise.chief[:1], forecast=rise.chief[1]), its_own)
        return self._raise(rise, reports)

    def _in_force(self, rise: Rise) -> list[_InForce]:
        """An alert also holds for a little while before it, since posts can come late."""
        column = _until_column(rise.scale)
        rows = self._database.execute(
            f"SELECT record, predicate FROM alerts WHERE day_until >= ?1 AND {column} >= ?1 AND at <= ?2 "
            "AND predicate IS NOT NULL",
            (rise.end, rise.end + rise.scale.window + self._cool_down),
        )
        found = (_InForce(msgspec.json.decode(record, type=Alert), predicate) for record, predicate in rows)
        place = rise.watch.place
        return [one for one in found if not place or place.contains(one.alert.country, one.alert.region)]

    def _stands_for(self, alert: Alert, rise: Rise) -> bool:
        """Whether the rise is the same one going on."""
        is_for_predicate = "*" in (alert.type or "")
        same_types = rise.types == (alert.type,) or (is_for_predicate and len(rise.types) > 1)
        same_types = same_types or (is_for_predicate and rise.types[0] in alert.types)
        return same_types and (alert.watch == rise.watch.text or rise.watch.place is not None)

    def _is_an_echo(self, rise: Rise, in_force: list[_InForce]) -> bool:
        """The model reads one burst as several types of a predicate, and they can pass the limit in turn."""
        return any(
            predicate == rise.predicate
            and alert.watch == rise.watch.text
            and abs(rise.end - to_seconds(alert.end)) <= rise.scale.window + HOUR
            for alert, predicate in in_force
        )

    def _prolong(self, alert: Alert, rise: Rise) -> None:
        hour_until, day_until = self._until(rise)
        self._database.execute(
            "UPDATE alerts SET hour_until = max(hour_until, ?), day_until = max(day_until, ?) WHERE id = ?",
            (hour_until if rise.scale.window == HOUR else 0, day_until, alert.id),
        )

    def _until(self, rise: Rise) -> tuple[int, int]:
        """A burst stays in a day's window for a day after it has ended."""
        return rise.end + self._cool_down, rise.end + self._cool_down + DAY

    def _reports(self, rise: Rise) -> list[_Report]:
        """Counted again from the events, without those deleted, and with a limit for each author."""
        place, values = rise.watch.place_sql()
        rows = self._database.execute(
            f"SELECT {', '.join(_Report._fields)} FROM events WHERE predicate = ? AND is_first "
            f"AND at >= ? AND at < ? AND clock = ?{place} ORDER BY at, id",
            (rise.predicate, rise.end - rise.scale.window, rise.end, rise.scale.clock, *values),
        )
        by_post: dict[int, _Report] = {}
        authors: Counter[int | None] = Counter()
        for report in map(_Report._make, rows):
            if report.type in rise.types and report.post not in by_post:
                authors[report.author] += 1
                if report.author is None or authors[report.author] <= self._per_author:
                    by_post[report.post] = report
        return list(by_post.values())

    def _not_told_of(self, reports: list[_Report], alerts: list[Alert]) -> list[_Report]:
        """Without the posts that hold an event for which an alert is in force, of whatever predicate."""
        told = [(set(alert.types), _watched_place(alert)) for alert in alerts]
        query = "SELECT type, country, region FROM events WHERE post = ?"
        return [
            report
            for report in reports
            if not told
            or not any(
                event_type in types and (not place or place.contains(country, region or None))
                for event_type, country, region in self._database.execute(query, (report.post,))
                for types, place in told
            )
        ]

    def _raise(self, rise: Rise, reports: list[_Report]) -> Alert | None:
        name = rise.types[0] if len(rise.types) == 1 else f"* {rise.predicate} *"
        end = rise.end if rise.scale.clock == "day" else reports[-1].at
        place = commonest_place(Counter((one.country, one.region) for one in reports), len(reports) / 3)
        if rise.watch.place:
            place = rise.watch.place.country, rise.watch.place.region or place[1]
        examples = self._examples(reports)
        alert = Alert(
            id=digest("spike", name, rise.watch.text, str(rise.end), str(rise.scale.window)),
            kind="spike",
            type=name,
            start=to_time(end - rise.scale.window),
            end=to_time(end),
            observed=len(reports),
            expected=float(f"{rise.forecast.mean:.3g}"),
            types=[one for one, _ in Counter(report.type for report in reports).most_common()],
            score=round(sum(report.score for report in reports) / len(reports), 4),
            country=place[0],
            region=place[1],
            watch=rise.watch.text,
            raised_at=datetime.now(UTC),
            examples=list(examples.values()),
        )
        return alert if self._book.add(alert, rise.predicate, examples, self._until(rise)) else None

    def _examples(self, reports: list[_Report]) -> dict[int, Event]:
        """From the largest stories, and then the latest, since the earliest may be from before the burst."""
        sizes, examples = Counter(report.story for report in reports), {}
        for report in sorted(reports, key=lambda report: (-sizes[report.story], -report.at)):
            if event := self._body(report.number):
                examples[report.number] = event
            if len(examples) == EXAMPLES:
                break
        return examples


def _watched_place(alert: Alert) -> Place | None:
    return Place(alert.country, alert.region) if alert.country and " in " in (alert.watch or "") else None


def _until_column(scale: Scale) -> str:
    return "hour_until" if scale.window == HOUR else "day_until"
