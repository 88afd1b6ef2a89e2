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
DOMINANCE = 6  # how many times a meaning must outweigh its rivals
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
    regions: dict[str, list[str]]  # of each country
    names: dict[str, msgspec.Raw]  # decoded when asked for, which keeps loading quick

    def get(self, key: str) -> Name | None:
        found = self.names.get(key)
        return None if found is None else msgspec.json.decode(found, type=Name)


@cache
def gazetteer() -> Gazetteer:
    return msgspec.json.decode(gzip.decompress(FILE.read_bytes()), type=Gazetteer)


@cache
def _first_words() -> frozenset[str]:
    return frozenset(key.partition(" ")[0] for key in gazetteer().names)


def may_open_name(key: str) -> bool:
    """False for most words. An initial may close up with those after it."""
    return key in _first_words() or len(key) == 1 or not key.isalpha()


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
    known, text = gazetteer(), text.strip()
    if text.upper() in known.countries:
        return Place(text.upper())
    for code, country in known.countries.items():
        for region in known.regions.get(code, []) if text.endswith(country) else []:
            if text == place_name(code, region):
                return Place(code, region)
    meanings = _meanings(text)
    if not meanings and "," in text:
        region, _, country = (part.strip() for part in text.rpartition(","))
        codes = {
            country.upper(),
            *(place.country for place in _areas(_meanings(country)) if not place.region),
        }
        meanings = [meaning for meaning in _meanings(region) if meaning.place.country in codes]
    if len(areas := _areas(meanings)) == 1:
        return areas[0]
    raise InputError(_advice(text[:80], areas, meanings))


def _meanings(text: str) -> list[Meaning]:
    name = gazetteer().get(name_key(text))
    return name.meanings if name else []


def _areas(meanings: list[Meaning]) -> list[Place]:
    """The countries and regions, without those that a far larger one overshadows."""
    areas = [meaning for meaning in meanings if not meaning.is_town]
    return [one.place for one in areas if one.weight * DOMINANCE > areas[0].weight]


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
