"""Patterns of event types, such as `* DONATE *`."""

import re

from tidings.pipeline.errors import InputError

_WORD = re.compile(r"\*|[A-Z][A-Z0-9_]*")
_MOST_WORDS = 3


class Pattern:
    """Concepts in order, where `*` stands for any concepts, or none."""

    def __init__(self, text: str) -> None:
        words = text.upper().split()
        if not 1 <= len(words) <= _MOST_WORDS or not all(map(_WORD.fullmatch, words)):
            raise InputError(
                f'{text[:80]!r} is not a pattern: write one to three concepts or stars, as in "* DONATE *"'
            )
        self.text = " ".join(words)
        # It matches a type with a space after it, in Python and in DuckDB alike.
        self.expression = "".join(r"(?:\S+ )*" if word == "*" else f"{word} " for word in words)
        self._compiled = re.compile(self.expression)

    def matches(self, event_type: str) -> bool:
        return self._compiled.fullmatch(f"{event_type} ") is not None
