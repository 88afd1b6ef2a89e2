"""How an event's post is worded, and so whether two events are copies, or reports of one happening."""

import difflib
import hashlib
import re
import unicodedata
import zlib
from typing import NamedTuple

from tidings.model.detection import Span
from tidings.pipeline.analysis.names import Name, is_proper, named_subject, plain
from tidings.pipeline.records import Event

_QUOTED = re.compile(r"\b(?:RT|MT) @\w+:?")
_LINK_OR_MENTION = re.compile(r"(?:https?:|www\.|pic\.twitter\.com/)\S*|(?:\bvia )?@[\w.-]+")
_CUT_WORD = re.compile(r"\S*(?:\u2026| \.\.\.)\s*$")
_OUTLET = re.compile(r" [-|\u2013\u2014] [\w.]+(?: [\w.]+){0,3}\s*$")
_COUNTER = re.compile(r"^\W*\d+[.):\]/]+\s|(?<![\d,.])\d+\W*$")
_WORD = re.compile(r"\w+(?:[.,'\u2019]\w+)*")
_FIGURE = re.compile(r"(?<![\w,.:/-])\d[\d,]*(?:\.\d+)?(?![\w:/-])")
_NOT_A_COUNT = re.compile(
    r"\b(?:covid\W*19|24\W*h\w*|20[12]\d\b|\d+ ?(?:days?|weeks?|[ap]\.?m)\b"
    r"|(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.? \d\d?\b(?!,\d)"
    r"|\d\d? (?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec))",
    re.IGNORECASE,
)
_TALLY = "REPORT"  # the predicate of a place's daily count
_CHARS_EACH_SIDE = 400  # of the trigger: the rest of a long post is about something else
_SHINGLE_WORDS = 3
_SHINGLES_KEPT = 4


class Wording(NamedTuple):
    """Without links, mentions, closing hashtags and the other things in which copies differ."""

    words: tuple[str, ...]
    vocabulary: frozenset[str]
    names: frozenset[str]
    figures: frozenset[str]
    subject: frozenset[str]
    name: Name | None
    is_tally: bool
    origin: str  # the id of the post that it repeats, or its own
    has_text: bool

    @classmethod
    def of(cls, event: Event) -> "Wording":
        text, is_tally = _core(event), event.predicate.concept == _TALLY
        if not is_tally:
            text = _COUNTER.sub(" ", text)
        written = _WORD.findall(text)
        # With no text, roles at the same offsets are the only sign of a copy.
        spans = (event.subject, event.predicate, event.object)
        words = tuple(map(plain, written)) or tuple(f"{s.start}-{s.end}" for s in spans if s)
        return cls(
            words=words,
            vocabulary=frozenset(words),
            names=frozenset(plain(word) for word in written if word[0].isupper() and is_proper(word)),
            figures=_figures(text),
            subject=_words_of(event.subject),
            name=named_subject(event),
            is_tally=is_tally,
            origin=f"post {event.source} {event.repost_of or event.post_id}",
            has_text=bool(written),
        )

    def text_keys(self) -> list[str]:
        """Texts that are much alike very likely share one (a bottom-k sketch of their shingles)."""
        words, starts = self.words, range(len(self.words) - _SHINGLE_WORDS + 1)
        shingles = {zlib.crc32(" ".join(words[n : n + _SHINGLE_WORDS]).encode()) for n in starts}
        sketch = (f"shingle {shingle}" for shingle in sorted(shingles)[:_SHINGLES_KEPT])
        return [f"text {' '.join(words)}", *sketch]

    def name_keys(self, *, to_find: bool) -> list[str]:
        """A full name and its short form find each other, but two full names with one short form do not."""
        if self.name is None:
            return []
        _, key, short = self.name
        if self.is_tally:
            largest = sorted(self.figures, key=lambda figure: (len(figure), figure))[-4:]
            return [f"tally {key} {figure}" for figure in largest]
        if to_find:
            return [f"name {key}", f"short {key}", *([f"name {short}"] if short else [])]
        return [f"name {key}", *([f"short {short}"] if short else [])]

    def is_copy_of(self, other: "Wording") -> bool:
        """The same words in the same order, give or take a cut or an addition at either end."""
        if self.words == other.words:
            return self.subject == other.subject or not self._names_another(other)
        shorter, longer = sorted((len(self.words), len(other.words)))
        if not self.has_text or not self.is_like(other) or _each_has_more(self.figures, other.figures):
            return False
        if self.subject and other.subject and self.subject.isdisjoint(other.subject):
            return False
        run = difflib.SequenceMatcher(None, self.words, other.words, autojunk=False).find_longest_match().size
        return run >= 0.75 * shorter and (run >= 8 or run >= 0.6 * longer)

    def is_like(self, other: "Wording") -> bool:
        """Near-identical, and not one form of words filled in for two names or two days."""
        shared = len(self.vocabulary & other.vocabulary)
        fewer, more = sorted((len(self.vocabulary), len(other.vocabulary)))
        return (
            shared >= 0.7 * fewer
            and shared >= min(8, max(0.6 * more, 4))
            and not (self.names - other.vocabulary and other.names - self.vocabulary)
            and not self._names_another(other)
            and not (self.is_tally and _each_has_more(self.figures, other.figures))
            and not (self.subject and other.subject and fewer < 8 and self.subject.isdisjoint(other.subject))
        )

    def shares_subject_with(self, other: "Wording") -> bool:
        """A place gives a new tally every day, so tallies must also share their figures."""
        if not (self.name and other.name and self.name.agrees_with(other.name)):
            return False
        shared = self.figures & other.figures
        fewer = min(len(self.figures), len(other.figures))
        return not self.is_tally or (bool(shared) and (len(shared) == fewer or max(map(len, shared)) >= 2))

    def _names_another(self, other: "Wording") -> bool:
        return bool(
            self.name
            and other.name
            and not self.name.agrees_with(other.name)
            and self.subject.isdisjoint(other.subject)
        )


def number_for(*parts: str) -> int:
    """63 bits, for a column in SQLite. Stored keys come from this, so its result must never change."""
    data = "\n".join(parts).encode(errors="surrogatepass")
    return int.from_bytes(hashlib.blake2b(data, digest_size=8).digest()) >> 1


def _core(event: Event) -> str:
    first = max(event.predicate.start - _CHARS_EACH_SIDE, 0)
    quotes = [match.end() for match in _QUOTED.finditer(event.text, first, event.predicate.start)]
    text = event.text[max(quotes, default=first) : event.predicate.end + _CHARS_EACH_SIDE]
    text = _LINK_OR_MENTION.sub(" ", unicodedata.normalize("NFKC", _CUT_WORD.sub("", text)))
    words = text.split()
    while len(words) > 4 and (words[-1].startswith("#") or not plain(words[-1])):
        words.pop()
    text = " ".join(words)
    shortened = _OUTLET.sub("", text)
    return shortened if event.predicate.text in shortened and shortened.count(" ") >= 5 else text


def _figures(text: str) -> frozenset[str]:
    found = _FIGURE.findall(_NOT_A_COUNT.sub(" ", text)) if _FIGURE.search(text) else ()
    return frozenset(figure.replace(",", "") for figure in found)


def _words_of(span: Span | None) -> frozenset[str]:
    return frozenset(map(plain, _WORD.findall(span.text))) if span else frozenset()


def _each_has_more(ours: frozenset[str], theirs: frozenset[str]) -> bool:
    return bool(ours - theirs and theirs - ours)
