"""Finds a post's fields among a table's columns or an object's keys."""

import re
from collections.abc import Iterable

from tidings.pipeline.errors import BadRecord
from tidings.pipeline.sources.fields import language_tag, storable
from tidings.pipeline.sources.options import ReadOptions
from tidings.pipeline.sources.shapes import names
from tidings.pipeline.sources.shapes.drafts import Draft, NoText, Record, dig
from tidings.pipeline.sources.shapes.names import plain

Path = tuple[str, ...]

_GAPS = frozenset(("NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT", "None", "null", "NULL", "\\N"))
_TELLING_FIELDS = ("id", "date", "author", "lang", "url")
_REMEMBERED = 256
_LARGEST_REMEMBERED = 50_000  # characters in all keys
_CLOCK = re.compile(r"\d\d?:\d\d")
_APP_OF_X = re.compile(r"<a href=|Twitter (for|Web) ")


class Columns:
    def __init__(self, keys: tuple[str, ...], options: ReadOptions) -> None:
        self.options = options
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
        self._clock = self._by_name.get("time")
        details = {"id": self.id, "date": self.date, "author": self.author}
        details |= {field: self._paths(usual) for field, usual in names.DETAILS.items()}
        # Worst first, so that the best that is filled is set last.
        self._details = [(field, p[0], p[1:]) for field, paths in details.items() for p in reversed(paths)]
        self.known_count = bool(self.text) + sum(bool(details[field]) for field in _TELLING_FIELDS)
        self._from_twint = {"tweet", "timezone", "conversationid"} <= self._by_name.keys()
        self._from_twarc_csv = "__twarc.version" in keys or "referenced_tweets.retweeted.id" in keys
        self._from_x = self._from_twint or bool(self._paths(names.OF_X))
        self._unused_date = None if self.date else next(filter(names.has_date_as_a_word, keys), None)

    def draft(self, record: Record) -> Draft:
        draft = Draft(
            text=self._read_text(record),
            may_not_be_a_date=self._date_is_loose,
            unused_date=self._unused_date,
            local_time=self._from_twint,
            remark=self.remark,
        )
        for field, key, inner in self._details:
            value = storable(dig(record[key], *inner) if inner else record[key])
            if value and (value := value.strip()) not in _GAPS:
                setattr(draft, field, value)
        if self._from_x or (draft.source and _APP_OF_X.match(draft.source)):
            draft.source = "x"
            draft.verbatim = isinstance(record.get("id_str"), str) and isinstance(record.get("user"), dict)
        if draft.lang:
            draft.lang = language_tag(draft.lang)
        if draft.place and draft.place.startswith("{"):
            draft.place = None
        if draft.date and self._clock:
            draft.date = _with_clock(draft.date, (storable(record[self._clock]) or "").strip())
        return draft

    def _read_text(self, record: Record) -> str | None:
        if not self.text or self.missing:
            wanted = self.missing[0] if self.missing else "`text` field"
            raise NoText(f"it has no {wanted}, only {', '.join(self._keys)[:200] or 'braces'}")
        for path in self._whole_text:
            if (whole := storable(dig(record, *path))) and whole not in _GAPS:
                text: object = whole
                break
        else:
            path = self.text[0]
            text = record[path[0]] if len(path) == 1 else dig(record, *path)
        if isinstance(text, str):
            return storable(text.replace("\\n", "\n") if self._from_twarc_csv else text)
        if text is not None:
            raise BadRecord(f"its `{self.text[0][0][:40]}` is neither a string nor a number")
        return None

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


_remembered: dict[tuple[str, ...], Columns] = {}


def columns_of(keys: tuple[str, ...], options: ReadOptions) -> Columns:
    """Nearly every record has the keys of one before it. Not lru_cache: hashing the options is slow."""
    columns = _remembered.get(keys)
    if columns is None or columns.options is not options:
        columns = Columns(keys, options)
        if len(_remembered) >= _REMEMBERED:
            _remembered.clear()
        if sum(map(len, keys)) + len(keys) < _LARGEST_REMEMBERED:
            _remembered[keys] = columns
    return columns


def _with_clock(date: str, clock: str) -> str | None:
    """Joins the two columns that some tools split a time into. A time of day alone is no time."""
    if not _CLOCK.match(clock):
        return date
    if date == clock:
        return None if len(date) <= len("12:00:00 AM") else date
    return date if ":" in date or date.isdigit() else f"{date} {clock}"
