"""The names of countries, regions and towns. scripts/build-gazetteer makes the data file."""

import difflib
import gzip
import re
import unicodedata
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec

from tidings.pipeline.errors import InputError

FORMAT = 1
FILE = Path(__file__).with_name("gazetteer.json.gz")
# How much a name needs beside itself: "plain" nothing; "doubtful", which is also a word or a person's
# name, a cue such as "in"; "code", such as OR, a town before it.
Caution = Literal["plain", "doubtful", "code"]
WORD = re.compile(r"[^\W\d_]+")
_BETWEEN_INITIALS = re.compile(r"(?<=\b\w) (?=\w\b)")
_SHORT_FORMS = {"saint": "st", "fort": "ft", "mount": "mt"}


class Place(NamedTuple):
    country: str  # ISO 3166-1 alpha-2
    region: str | None = None

    def contains(self, country: str | None, region: str | None) -> bool:
        return country == self.country and self.region in (None, region)


class Meaning(msgspec.Struct, array_like=True, frozen=True, gc=False):
    place: Place
    weight: int  # roughly, in thousands of people
    is_town: bool


class Name(msgspec.Struct, array_like=True, frozen=True, gc=False):
    caution: Caution
    meanings: list[Meaning]  # the heaviest first


class Gazetteer(msgspec.Struct, frozen=True):
    format: int
    countries: dict[str, str]
    names: dict[str, msgspec.Raw]  # decoded when asked for, which keeps loading quick

    def get(self, key: str) -> Name | None:
        found = self.names.get(key)
        return None if found is None else msgspec.json.decode(found, type=Name)


@cache
def gazetteer() -> Gazetteer:
    return msgspec.json.decode(gzip.decompress(FILE.read_bytes()), type=Gazetteer)


def word_key(word: str) -> str:
    word = word.casefold()
    if not word.isascii():
        word = "".join(c for c in unicodedata.normalize("NFKD", word) if not unicodedata.combining(c))
    return _SHORT_FORMS.get(word, word)


def name_key(name: str) -> str:
    return joined_key(map(word_key, WORD.findall(name)))


def joined_key(word_keys: Iterable[str]) -> str:
    """Initials close up, so that "U.K." is "UK"."""
    return _BETWEEN_INITIALS.sub("", " ".join(word_keys))


def place_name(country: str | None, region: str | None) -> str:
    """Such as "Lombardy, Italy", which `parse_place` reads back. Empty for no place."""
    name = gazetteer().countries.get(country or "", country)
    return ", ".join(part for part in (region, name) if part)


def parse_place(text: str) -> Place:
    """A country or region as a user writes it: "Italy", "IT", "Lombardy" or "Punjab, India"."""
    known = gazetteer()
    if text.strip().upper() in known.countries:
        return Place(text.strip().upper())
    name = known.get(name_key(text))
    meanings = name.meanings if name else []
    if not meanings and "," in text:
        region, _, country = text.rpartition(",")
        name, code = known.get(name_key(region)), _country_code(country)
        meanings = [meaning for meaning in name.meanings if meaning.place.country == code] if name else []
    areas = [meaning.place for meaning in meanings if not meaning.is_town]
    # "Punjab, India" is exact, though India's other region "Punjab State" might share the name.
    exact = [place for place in areas if place.region and name_key(place_name(*place)) == name_key(text)]
    if len(exact or areas) == 1:
        return (exact or areas)[0]
    raise InputError(_advice(text[:80], areas, meanings))


def _country_code(text: str) -> str | None:
    if text.strip().upper() in gazetteer().countries:
        return text.strip().upper()
    name = gazetteer().get(name_key(text))
    countries = (one.place for one in (name.meanings if name else []) if not one.is_town)
    return next((place.country for place in countries if place.region is None), None)


def _advice(text: str, areas: list[Place], meanings: list[Meaning]) -> str:
    if areas:
        choices = (f'"{place_name(*place) if place.region else place.country}"' for place in areas[:5])
        return f"{text!r} could be several places: write {' or '.join(choices)}"
    if meanings:
        return (
            f"{text!r} is a town, and places are countries and regions: "
            f'use "{place_name(*meanings[0].place)}", or search for it as a word'
        )
    nearest = difflib.get_close_matches(text.title(), gazetteer().countries.values(), n=1, cutoff=0.75)
    hint = f'try "{nearest[0]}", or' if nearest else "you can"
    return f"{text!r} is not a known country or region: {hint} search for it as a word"
