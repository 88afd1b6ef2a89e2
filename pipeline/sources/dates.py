"""Reads the spellings of a time, and never guesses whether the day or the month is first."""

import re
import warnings
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import lru_cache

import msgspec

from tidings.pipeline.errors import BadRecord
from tidings.pipeline.records import TimePrecision
from tidings.pipeline.sources.options import DateOrder

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_SPREADSHEET_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)
_LONGEST = 80
_ISO = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d[\d:.]*(?:Z|[-+]\d\d:?\d\d)?)?")
_YEAR_FIRST = re.compile(r"(\d{4})(?:[-/.](\d\d?)[-/.](\d\d?)|(\d\d)(\d\d))(?:(?:T|,?\s)\s*(\d.*))?", re.I)
_NUMBERS = re.compile(r"(\d\d?)[-/.] ?(\d\d?)[-/.] ?(\d{4}|\d\d)(?:(?:T|,?\s)\s*(\d.*))?", re.I)
_UNIX_TIME = re.compile(r"(\d{9,10})((?:\d{3}){0,3})(\.\d+)?")
_EXPONENT = re.compile(r"\d\.\d{9,}[eE]\+?\d\d?")
_SERIAL = re.compile(r"[3-6]\d{4}([.,]\d+)?")
_X_API = re.compile(r"[A-Z][a-z]{2} ([A-Z][a-z]{2}) (\d\d) (\d\d:\d\d:\d\d) ([-+]\d{4}) (\d{4})")
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_MONTH_NAME = re.compile("|".join(_MONTHS), re.I)
# dateutil reads GMT+2 the POSIX way, as two hours behind.
_BEFORE_OFFSET = re.compile(r"(?:GMT|UTC)\s*(?=[-+]\d)", re.I)
_DECORATION = re.compile(r"\([^()]*\)$|·| - ")
# Only names with one meaning: CST, IST and BST each have several.
_ZONE_HOURS = {"UTC": 0, "GMT": 0, "Z": 0, "CET": 1, "CEST": 2, "JST": 9, "AEST": 10, "AEDT": 11}
_ZONE_HOURS |= {"EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}


class Time(msgspec.Struct, frozen=True, gc=False):
    utc: datetime
    precision: TimePrecision


class AmbiguousDate(BadRecord):
    def __init__(self, value: str, readings: dict[DateOrder, Time]) -> None:
        super().__init__(
            f"the date {value!r} reads either way round; say which with --date-order dmy or --date-order mdy"
        )
        self.readings = readings


def parse_time(value: str, order: DateOrder | None = None) -> Time:
    """A time with no zone is UTC."""
    value = value.strip()
    if match := _ISO.fullmatch(value):
        try:
            return Time(_in_utc(datetime.fromisoformat(value)), "second" if match[1] else "day")
        except (ValueError, OverflowError):
            pass
    if match := _NUMBERS.fullmatch(value):
        readings = _readings(match, (order,) if order else ("dmy", "mdy"))
        if len(set(readings.values())) > 1:
            raise AmbiguousDate(value, readings)
        if readings:
            return next(iter(readings.values()))
        if order:
            raise BadRecord(f"its date {value[:40]!r} is not a time in the order {order} (--date-order)")
    elif len(value) <= _LONGEST:
        with suppress(ValueError, ArithmeticError):
            return _unambiguous(value)
    raise BadRecord(
        f"its date {value[:40]!r} is not a time that Tidings reads; write it like 2020-03-25 or "
        "2020-03-25T14:30:00+01:00, or name another column with --date-column"
    )


def order_shown_by(value: str) -> DateOrder | None:
    """The order of a date that reads only one way round, such as 25/03/2020."""
    match = _NUMBERS.fullmatch(value.strip())
    if not match or (int(match[1]) > 12) == (int(match[2]) > 12):
        return None
    return next(iter(_readings(match, ("dmy", "mdy"))), None)


def assumption_in(value: str, order: DateOrder | None) -> str | None:
    """What reading this value takes for granted, if anything."""
    if value[4:5] == value[7:8] == "-":  # year first, as most are
        return None
    if _SERIAL.fullmatch(value):
        return f"the date {value} was read as a spreadsheet's count of days since 1900"
    if order is None and (match := _NUMBERS.fullmatch(value)) and len(match[3]) == 2:
        return f"the date {value!r} was read with its year last; if the year is first, use --date-order ymd"
    return None


def _readings(match: re.Match[str], orders: tuple[DateOrder, ...]) -> dict[DateOrder, Time]:
    readings = {}
    for order in orders:
        part = dict(zip(order, map(int, match.groups()[:3]), strict=True))
        year = part["y"] + (0 if part["y"] >= 100 else 2000 if part["y"] < 70 else 1900)
        with suppress(ValueError, ArithmeticError):
            readings[order] = _day_and_clock(year, part["m"], part["d"], match[4])
    return readings


def _unambiguous(value: str) -> Time:
    if match := _YEAR_FIRST.fullmatch(value):
        month, day = int(match[2] or match[4]), int(match[3] or match[5])
        return _day_and_clock(int(match[1]), month, day, match[6])
    if match := _X_API.fullmatch(value):
        clock = match[3] + match[4]
        return _day_and_clock(int(match[5]), _MONTHS.index(match[1]) + 1, int(match[2]), clock)
    if _EXPONENT.fullmatch(value):
        value = str(round(float(value)))
    if match := _UNIX_TIME.fullmatch(value):
        fraction = f".{match[2]}" if match[2] else match[3] or "0"
        return Time(_EPOCH + timedelta(0, int(match[1]), float(fraction) * 1e6), "second")
    if match := _SERIAL.fullmatch(value):
        seconds = round(float(value.replace(",", ".")) * 86_400)
        return Time(_SPREADSHEET_EPOCH + timedelta(seconds=seconds), "second" if match[1] else "day")
    if _MONTH_NAME.search(value):
        return _in_words(value)
    raise ValueError(value)


def _day_and_clock(year: int, month: int, day: int, clock: str | None) -> Time:
    midnight = datetime(year, month, day, tzinfo=UTC)
    if not clock:
        return Time(midnight, "day")
    whole = f"{midnight.date()}T{clock}"
    with suppress(ValueError):
        return Time(_in_utc(datetime.fromisoformat(whole)), "second")
    return _in_words(whole.replace("T", " ", 1))


@lru_cache(maxsize=1024)
def _in_words(value: str) -> Time:
    from dateutil import parser

    value = _DECORATION.sub(" ", _BEFORE_OFFSET.sub("", value[:_LONGEST]))
    # dateutil fills what is missing from a default, so two defaults show what the value itself says.
    with warnings.catch_warnings(action="ignore"):
        first, second = (
            parser.parse(value, default=default, dayfirst=False, tzinfos=_zone_offset)
            for default in (datetime(2000, 1, 1, 0), datetime(2004, 3, 2, 1))
        )
    if first.date() != second.date():
        raise ValueError(value)
    return Time(_in_utc(first), "second" if first.hour == second.hour else "day")


def _zone_offset(name: str | None, offset: int | None) -> int:
    if offset is not None:
        return offset
    if name is not None and name not in _ZONE_HOURS:
        raise ValueError(name)
    return _ZONE_HOURS[name or "UTC"] * 3600


def _in_utc(time: datetime) -> datetime:
    if time.tzinfo is UTC:
        return time
    return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
