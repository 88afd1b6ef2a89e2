"""Tells a name, such as "Marlow Foods", from a subject that names nobody, such as "my mum" or "Schools"."""

import re
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from tidings.pipeline.records import Event

_WORD = re.compile(r"[@#]?\w+(?:[.'\u2019&-]\w+)*")
_POSSESSIVE = re.compile(r"['\u2019](?:s|m|re|ve|ll|d)$")
_NOT_LETTERS = re.compile(r"[\W_]+")
_CAPITALS_BEFORE = re.compile(r"(?<![\w@#/.])(?:[A-Z][\w'\u2019&-]* ){1,3}$")
_SENTENCE_ENDS = (*'.!?:|\n"\u201c', "-")
_ALIASES = {"usa": "us", "unitedstates": "us", "america": "us", "unitedkingdom": "uk", "britain": "uk"}
_KNOWN_BY_SURNAME = ("PERSON", "GOVERNMENT", "MEDIC", "WORKER", "STUDENT")


class Name(NamedTuple):
    text: str
    key: str  # the same for "@BorisJohnson" and "Boris Johnson's"
    short: str | None  # the key of what it is called for short

    def agrees_with(self, other: "Name") -> bool:
        return self.key in (other.key, other.short) or self.short == other.key


def plain(word: str) -> str:
    folded = word.casefold()
    return folded if folded.isalnum() else _NOT_LETTERS.sub("", _POSSESSIVE.sub("", folded))


@lru_cache(20_000)
def is_proper(word: str) -> bool:
    if word in ("US", "WHO"):
        return True
    key, common = plain(word), _common_words()
    is_common = key in common or key.removesuffix("s") in common or key.removesuffix("es") in common
    return (word[0] == "@" or word.lstrip("#")[0].isupper()) and not is_common and len(key) > 1


def named_subject(event: Event) -> Name | None:
    if event.subject is None:
        return None
    words = _WORD.findall(event.subject.text)
    if words and not any(map(is_proper, words)):
        words = _modifiers(event.text[: event.subject.start], words[0]) + words
    # "New York" and "World Health Organization" are made of common words.
    is_title = len(words) > 1 and all(word[0].isupper() for word in words) and not _is_headline(event.text)
    if not any(map(is_proper, words)) and not (is_title and event.subject.concept in ("PLACE", "ORG")):
        return None
    is_person = event.subject.concept in _KNOWN_BY_SURNAME and is_proper(words[-1])
    if is_person:  # without a title
        words = words[next(number for number, word in enumerate(words) if is_proper(word)) :]
    key = "".join(map(plain, words)).removeprefix("the" if words[0].lower() == "the" else "")
    short = words[-1:] if is_person else _short_form(words, event.subject.concept)
    is_short = len(short) < len(words) and any(map(is_proper, short))
    return Name(" ".join(words), _ALIASES.get(key, key), "".join(map(plain, short)) if is_short else None)


def _short_form(words: list[str], concept: str) -> list[str]:
    """As in "Marlow" for "Marlow Foods", and "Lantern Festival" for "Oakhaven Lantern Festival"."""
    if concept == "PLACE":
        return words
    return words[:1] if concept == "COMPANY" else words[-2:]


def _modifiers(before: str, head: str) -> list[str]:
    """The model often marks just the last word of "Harbour Lights Festival" or "Oakhaven schools"."""
    if not (match := _CAPITALS_BEFORE.search(before[-100:])) or _is_headline(before):
        return []
    words = match[0].split()
    earlier = before[: -len(match[0])].rstrip(" ")
    if (not earlier or earlier.endswith(_SENTENCE_ENDS)) and not head[0].isupper():
        words = words[1:] if len(words) == 1 else words  # any word has a capital there
    while words and not is_proper(words[0]):
        del words[0]
    return words


def _is_headline(text: str) -> bool:
    words = [word for word in text.split() if len(word) > 3 and word.isalpha()]
    return len(words) >= 5 and sum(word[0].isupper() for word in words) >= 0.8 * len(words)


@cache
def _common_words() -> frozenset[str]:
    _comment, _, words = Path(__file__).with_name("common-words.txt").read_text("utf-8").partition("\n")
    return frozenset(words.split())
