"""Ids as files spell them, and the time inside one of X's."""

import re
import time
from datetime import UTC, datetime
from decimal import Decimal

_X_EPOCH_MILLISECONDS = 1_288_834_974_657
_X_LINK = re.compile(r"https?://(?:\w+\.)?(?:twitter|x)\.com/[\w/]+/status(?:es)?/([0-9]{1,20})(?:[/?#].*)?")
# How people and tools keep a spreadsheet from rounding: '123, ="123", and rtweet's x123.
_GUARDED = re.compile(r"""(?:'|="|")([0-9]+)["']?|x([0-9]{17,19})""")
_WITH_POINT = re.compile(r"([0-9]+)\.0+")
_WITH_EXPONENT = re.compile(r"[0-9](?:[.,][0-9]{1,30}[eE]\+?|[eE]\+)[0-9]{1,2}")
_DIGITS_A_SPREADSHEET_KEEPS = 15
_DIGITS_A_SPREADSHEET_SHOWS = 11
_ZERO_RUN_BEYOND_CHANCE = 3


def exact_id(spelled: str) -> str | None:
    """The id without its decoration, or None if it has been through a float and lost digits."""
    if spelled.isdigit():
        return spelled
    if match := _GUARDED.fullmatch(spelled):
        return match[1] or match[2]
    if match := _WITH_POINT.fullmatch(spelled):
        return match[1] if len(match[1]) <= _DIGITS_A_SPREADSHEET_KEEPS else None
    if _WITH_EXPONENT.fullmatch(spelled):
        number = Decimal(spelled.replace(",", "."))
        digits = str(int(number))
        all_given = len(digits) <= min(len(number.as_tuple().digits), _DIGITS_A_SPREADSHEET_KEEPS)
        is_exact = number == int(number) and (all_given or len(digits) <= _DIGITS_A_SPREADSHEET_SHOWS)
        return digits if is_exact else None
    return spelled


def id_in_link(url: str | None) -> str | None:
    match = _X_LINK.fullmatch(url) if url else None
    return match[1] if match else None


def time_in_id(post_id: str | None) -> datetime | None:
    """When X made this id, if it can be one of X's since late 2010."""
    if not (post_id and 16 <= len(post_id) <= 19 and post_id.isascii() and post_id.isdigit()):
        return None
    seconds = ((int(post_id) >> 22) + _X_EPOCH_MILLISECONDS) // 1000
    return datetime.fromtimestamp(seconds, UTC) if seconds < time.time() + 86_400 else None


def keeps_its_time(rounded_id: str | None) -> bool:
    """The last nine digits of one of X's ids make up a quarter of a second."""
    return rounded_id is not None and not rounded_id.endswith("0" * 10)


class ZeroedIds:
    """Spots ids like 1236331086143030000. A true id can end so too, so the ids before it decide."""

    def __init__(self) -> None:
        self._any_exact = False
        self._run = 0

    def is_rounded(self, post_id: str) -> bool:
        if len(post_id) <= _DIGITS_A_SPREADSHEET_KEEPS + 1 or not post_id.isdigit():
            return False
        if post_id[_DIGITS_A_SPREADSHEET_KEEPS:].strip("0"):
            self._any_exact, self._run = True, 0
            return False
        self._run += 1
        return not self._any_exact or self._run >= _ZERO_RUN_BEYOND_CHANCE
