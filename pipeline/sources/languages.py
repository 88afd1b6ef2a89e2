"""Compares the language that a post is marked with to the ones that are wanted."""

import re
from collections.abc import Collection

# Undetermined, no words, several, and X's codes for posts of only links, hashtags or the like.
_NO_LANGUAGE = re.compile(r"und|unk|zxx|mul|mis|art|q[a-t][a-z]")
_TAG = re.compile(r"([a-z]{2,3})(?:[-_][a-z0-9]+)*")
_SYNONYMS = {"eng": "en", "english": "en", "in": "id", "iw": "he"}


def language_codes(lang: str | None) -> set[str]:
    """`pt-BR,en` gives `pt` and `en`. Whatever is not a language tag gives nothing."""
    marks = (mark.strip() for mark in (lang or "").lower().split(","))
    tags = (_TAG.fullmatch(_SYNONYMS.get(mark, mark)) for mark in marks)
    return {tag[1] for tag in tags if tag and not _NO_LANGUAGE.fullmatch(tag[1])}


def is_other_language(lang: str | None, wanted: Collection[str]) -> bool:
    """False for an unmarked post, which may well be in a wanted language."""
    codes = language_codes(lang)
    return bool(codes) and codes.isdisjoint(language_codes(",".join(wanted)))
