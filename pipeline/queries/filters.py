"""Which events, stories or alerts a user asks for."""

import re
import unicodedata
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property

from tidings.pipeline.errors import InputError
from tidings.pipeline.patterns import Pattern
from tidings.pipeline.places.gazetteer import Place, parse_place
from tidings.pipeline.records import Event

_AGO = re.compile(r"([0-9]{1,6}(?:\.[0-9]+)?) ?([mhdw])")
_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_DATE_ONLY = re.compile(r"[0-9]{4}-?[0-9]{2}-?[0-9]{2}")
_TERM = re.compile(r'(-?)(?:["\u201c]([^"\u201d]*)["\u201d]?|(\S+))')
_MOST_WORD_CHARS = 500


@dataclass(frozen=True)
class Filter:
    """A part that is not set lets everything through."""

    pattern: Pattern | None = None
    since: datetime | None = None
    until: datetime | None = None  # not included
    words: tuple[str, ...] = ()  # all must be in the text, whatever their case
    without_words: tuple[str, ...] = ()
    min_score: float | None = None
    place: Place | None = None

    @classmethod
    def parse(
        cls,
        *,
        pattern: str | None = None,
        since: str | None = None,
        until: str | None = None,
        words: str | None = None,
        min_score: float | None = None,
        place: str | None = None,
    ) -> "Filter":
        """From what a user typed. Raises InputError."""
        start = _parse_time(since, is_end=False) if since else None
        end = _parse_time(until, is_end=True) if until else None
        if start and end and start >= end:
            raise InputError(f"no time is since {since} and until {until}: swap them")
        if min_score is not None and not 0 <= min_score <= 1:
            raise InputError(f"the lowest score is {min_score:g}, but a score is between 0 and 1")
        wanted, unwanted = _parse_words(words or "")
        return cls(
            pattern=Pattern(pattern) if pattern and pattern.strip() not in ("", "*") else None,
            since=start,
            until=end,
            words=wanted,
            without_words=unwanted,
            min_score=min_score,
            place=parse_place(place) if place else None,
        )

    def matches(self, event: Event) -> bool:
        return (
            self.has_type(event.type)
            and self.overlaps(event.created_at, event.created_at)
            and self.has_words(event.text)
            and self.has_score(event.score)
            and self.has_place(event.country, event.region)
        )

    def has_type(self, event_type: str) -> bool:
        return self.pattern is None or self.pattern.matches(event_type)

    def overlaps(self, first: datetime | None, last: datetime | None) -> bool:
        """What has no time is in no span of time."""
        return (self.since is None or (last is not None and last >= self.since)) and (
            self.until is None or (first is not None and first < self.until)
        )

    def has_words(self, text: str) -> bool:
        return all(bool(term.search(text)) == wanted for term, wanted in self._terms)

    def has_score(self, score: float) -> bool:
        return self.min_score is None or score >= self.min_score

    def has_place(self, country: str | None, region: str | None) -> bool:
        return self.place is None or self.place.contains(country, region)

    def as_sql(self) -> tuple[str, list[object]]:
        """A condition on events that agrees with `matches`, and its parameters."""
        conditions = [
            ("regexp_full_match(type || ' ', ?)", self.pattern and self.pattern.expression),
            ("created_at >= ?", self.since),
            ("created_at < ?", self.until),
            ("score >= ?", self.min_score),
            ("country = ?", self.place and self.place.country),
            ("region = ?", self.place and self.place.region),
            *(("regexp_matches(text, ?, 'il')", word) for word in self.words),
            *(("NOT regexp_matches(text, ?, 'il')", word) for word in self.without_words),
        ]
        used = [(sql, value) for sql, value in conditions if value is not None]
        return " AND ".join(sql for sql, _ in used) or "true", [value for _, value in used]

    @cached_property
    def _terms(self) -> list[tuple[re.Pattern[str], bool]]:
        groups = ((self.words, True), (self.without_words, False))
        return [(re.compile(re.escape(word), re.I), wanted) for words, wanted in groups for word in words]


def _parse_words(text: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    if len(text) > _MOST_WORD_CHARS:
        raise InputError(f"the words are {len(text):,} characters long, and the limit is {_MOST_WORD_CHARS}")
    if any(unicodedata.category(character) == "Cs" for character in text):
        raise InputError("the words are not valid Unicode")
    terms = [(minus, phrase or word) for minus, phrase, word in _TERM.findall(text) if phrase or word]
    return tuple(term for minus, term in terms if not minus), tuple(term for minus, term in terms if minus)


def _parse_time(text: str, *, is_end: bool) -> datetime:
    text = text.strip()
    try:
        if ago := _AGO.fullmatch(text.lower()):
            return datetime.now(UTC) - timedelta(**{_UNITS[ago[2]]: float(ago[1])})
        time = datetime.fromisoformat(text)
        time = time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
        # "Until 16 March" includes that day.
        return time + timedelta(days=1) if is_end and _DATE_ONLY.fullmatch(text) else time
    except (ValueError, OverflowError):
        raise InputError(
            f"{text[:80]!r} is not a time: write 2020-03-16, 2020-03-16T14:30 (UTC), "
            "or how long ago, as in 30m, 24h, 7d or 2w"
        ) from None
