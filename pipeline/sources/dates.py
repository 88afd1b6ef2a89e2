"""Reads the spellings of a time that have only one meaning."""

import re
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime

from tidings.pipeline.errors import BadRecord
from tidings.pipeline.records import TimePrecision

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_YEAR_FIRST = re.compile(r"(\d{4})(?:[-/.](\d\d?)[-/.](\d\d?)|(\d\d)(\d\d))(?:[T ]\s*(\d.*))?", re.I)
_UNIX_TIME = re.compile(r"(?P<seconds>\d{9,10}(\.\d+)?)|(?P<milliseconds>\d{12,13})(\.0+)?")
_X_API = re.compile(r"([A-Za-z]{3}) ([A-Za-z]{3}) (\d\d) (\d\d:\d\d:\d\d) ([-+]\d{4}) (\d{4})")
_YEAR_LAST = re.compile(r"\d\d?[-/.]\d\d?[-/.]\d{2,4}\b")


def parse_time(value: str) -> tuple[datetime, TimePrecision]:
    """The time in UTC, and how exactly it was given. A time with no zone is UTC."""
    value = value.strip()
    try:
        if match := _YEAR_FIRST.fullmatch(value):
            return _year_first(match)
        if match := _UNIX_TIME.fullmatch(value):
            seconds = float(match["seconds"]) if match["seconds"] else int(match["milliseconds"]) / 1000
            return _EPOCH + timedelta(seconds=seconds), "second"
        if match := _X_API.fullmatch(value):
            return in_utc(parsedate_to_datetime(match.expand(r"\1, \3 \2 \6 \4 \5"))), "second"
    except (ValueError, OverflowError):
        pass
    problem = "does not say whether the day or the month is first" if _YEAR_LAST.match(value) else None
    raise BadRecord(
        f"created_at {value[:40]!r} {problem or 'is not a time that Tidings reads'}; "
        "write it like 2020-03-25 or 2020-03-25T14:30:00Z"
    )


def in_utc(time: datetime) -> datetime:
    return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)


def _year_first(match: re.Match[str]) -> tuple[datetime, TimePrecision]:
    day = f"{match[1]}-{match[2] or match[4]:0>2}-{match[3] or match[5]:0>2}"
    if not match[6]:
        return in_utc(datetime.fromisoformat(day)), "day"
    clock = match[6].upper().removesuffix("UTC").removesuffix("GMT").strip()
    if clock[1:2] == ":":
        clock = f"0{clock}"
    return in_utc(datetime.fromisoformat(f"{day}T{clock}")), "second"
