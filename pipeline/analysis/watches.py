"""What alerts are raised for: a pattern of types, anywhere or in one place."""

import re
from typing import NamedTuple

from tidings.pipeline.errors import InputError
from tidings.pipeline.patterns import Pattern
from tidings.pipeline.places.gazetteer import Place, parse_place, place_name

_IN = re.compile(r"(?:^|\s)in\s", re.IGNORECASE)


class Watch(NamedTuple):
    pattern: Pattern
    place: Place | None

    @classmethod
    def parse(cls, text: str) -> "Watch":
        """Such as "* CLOSE *", "SCHOOL CLOSE in Ontario" or "in Italy"."""
        pattern, *place = _IN.split(text, maxsplit=1)
        try:
            return cls(Pattern(pattern.strip() or "*"), parse_place(place[0]) if place else None)
        except InputError as error:
            raise InputError(f'the watch {text[:80]!r} is not "PATTERN in PLACE": {error}') from None

    @property
    def text(self) -> str:
        return self.pattern.text + (f" in {place_name(*self.place)}" if self.place else "")

    def place_sql(self) -> tuple[str, list[str]]:
        values = [part for part in self.place or () if part]
        return "".join(f" AND {column} = ?" for column in ("country", "region")[: len(values)]), values
