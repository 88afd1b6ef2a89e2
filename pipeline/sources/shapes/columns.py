"""Finds a post's fields among a table's columns or an object's keys."""

import re
from collections.abc import Iterable
from functools import lru_cache

from tidings.pipeline.errors import BadRecord
from tidings.pipeline.sources.fields import language_tag, storable
from tidings.pipeline.sources.options import ReadOptions
from tidings.pipeline.sources.shapes import names
from tidings.pipeline.sources.shapes.drafts import Draft, NoText, Record, dig
from tidings.pipeline.sources.shapes.names import plain

Path = tuple[str, ...]

_GAPS = frozenset(("NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT", "None", "null", "NULL", "\\N"))
_CLOCK = re.compile(r"\d\d?:\d\d")
_APP_OF_X = re.compile(r"<a href=|Twitter (for|Web) ")


class Columns:
    def __init__(self, keys: tuple[str, ...], options: ReadOptions) -> None:
        self._keys = keys
        self._by_name = {plain(key): key for key in reversed(keys)}
        self.missing: list[str] = []  # the flags whose column is not here
        self.remark: str | None = None
        self.text = self._chosen("--text-column", options.text_column, ()) or self._text(options)
        self.id = self._chosen("--id-column", options.id_column, names.ID)
        self.date = self._chosen("--date-column", options.date_column, names.DATE)
        self.author = self._chosen("--author-column", options.author_column, names.AUTHOR)
        self._whole_text = [] if options.text_column else self._paths(names.WHOLE_TEXT)
        self._date_is_loose = not options.date_column and "createdat" not in self._by_name
        self._clock = self._paths(["time"])
        self._lang = self._paths(names.LANG)
        self._url = self._paths(names.URL)
        self._place = self._paths(names.PLACE)
        self._repost_of = self._paths(names.REPOST_OF)
        self._source = self._paths(["source"])
        self._precision = self._paths(["time_precision"])
        self._from_twint = {"tweet", "timezone", "conversationid"} <= self._by_name.keys()
        self._from_twarc_csv = "__twarc.version" in keys or "referenced_tweets.retweeted.id" in keys
        self._from_x = self._from_twint or bool(self._paths(names.OF_X))
        self._unused_date = None if self.date else next(filter(names.has_date_as_a_word, keys), None)

    @property
    def known_count(self) -> int:
        return sum(map(bool, (self.text, self.id, self.date, self.author, self._lang, self._url)))

    def draft(self, record: Record) -> Draft:
        source = _first(record, self._source)
        lang = _first(record, self._lang)
        place = _first(record, self._place)
        return Draft(
            text=self._read_text(record),
            id=_first(record, self.id),
            date=self._read_date(record),
            source="x" if self._from_x or (source and _APP_OF_X.match(source)) else source,
            author=_first(record, self.author),
            lang=lang and language_tag(lang),
            url=_first(record, self._url),
            place=None if place and place.startswith("{") else place,
            repost_of=_first(record, self._repost_of),
            may_not_be_a_date=self._date_is_loose,
            unused_date=self._unused_date,
            only_day=_first(record, self._precision) == "day",
            local_time=self._from_twint,
            remark=self.remark,
        )

    def _read_text(self, record: Record) -> str | None:
        if not self.text or self.missing:
            wanted = self.missing[0] if self.missing else "`text` field"
            raise NoText(f"it has no {wanted}, only {', '.join(self._keys)[:200] or 'braces'}")
        for path in self._whole_text:
            if (whole := storable(dig(record, *path))) and whole not in _GAPS:
                text: object = whole
                break
        else:
            text = dig(record, *self.text[0])
        if not isinstance(text, str | None):
            raise BadRecord(f"its `{self.text[0][0][:40]}` is neither a string nor a number")
        return storable(text.replace("\\n", "\n") if text and self._from_twarc_csv else text)

    def _read_date(self, record: Record) -> str | None:
        date = _first(record, self.date)
        if date is None or not self._clock:
            return date
        clock = _first(record, self._clock)
        if _CLOCK.match(date) and date == clock and len(date) <= len("12:00:00 AM"):
            return None  # a time of day, and no day
        is_bare_day = ":" not in date and not date.isdigit()
        return f"{date} {clock}" if clock and is_bare_day and _CLOCK.match(clock) else date

    def _text(self, options: ReadOptions) -> list[Path]:
        if options.text_column:
            return []
        found = self._paths(names.TEXT)
        if len(found) > 1 and plain(found[0][0]) not in ("text", "tweettext", "fulltext", "rawcontent"):
            self.remark = f"the text was read from `{found[0][0]}`, not `{found[1][0]}` (--text-column)"
        if not found and len(alike := list(filter(names.has_text_as_a_word, self._keys))) == 1:
            self.remark = f"the text was read from `{alike[0][:80]}` (--text-column)"
            return [(alike[0],)]
        return found[:1]

    def _chosen(self, flag: str, chosen: str | None, usual: Iterable[str]) -> list[Path]:
        if chosen is None:
            return self._paths(usual)
        found: list[Path] = [(chosen,)] if chosen in self._keys else self._paths([chosen])
        if not found:
            self.missing.append(f"`{chosen}` ({flag})")
        return found

    def _paths(self, wanted: Iterable[str]) -> list[Path]:
        paths: list[Path] = []
        for name in wanted:
            outer, *inner = name.split(".")
            if plain(name) in self._by_name:
                paths.append((self._by_name[plain(name)],))
            elif inner and plain(outer) in self._by_name:
                paths.append((self._by_name[plain(outer)], *inner))
        return paths


def columns_of(keys: tuple[str, ...], options: ReadOptions) -> Columns:
    is_small = len(keys) < 500 and sum(map(len, keys)) < 20_000  # keeps the cache's memory bounded
    return _remembered(keys, options) if is_small else Columns(keys, options)


_remembered = lru_cache(maxsize=256)(Columns)


def _first(record: Record, paths: list[Path]) -> str | None:
    for path in paths:
        value = storable(dig(record, *path))
        if value and (value := value.strip()) not in _GAPS:
            return value
    return None
