"""Chooses an event's place: the one it names, else the post's own, and none when unsure."""

import itertools
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from tidings.model import Detection, Span
from tidings.pipeline.places.gazetteer import DOMINANCE, Meaning, Place, gazetteer, name_key
from tidings.pipeline.places.mentions import Mention, find_mentions

_REACH_CHARS = 1000  # on each side of the predicate, in a long post
_PLACE_CONCEPT = "PLACE"
_QUALIFIES = re.compile(r"\.?,? ")
_SENTENCE_END = re.compile(r"(?<=[^\W\d_]{3})[.!?]+\s|[\n|]")
_ELSEWHERE = re.compile(
    r"\b(?:from|than|like|unlike|after|behind|overtak\w+|surpass\w*|outside(?: of)?|out of|to|with"
    r"|blam\w+|vs\.?) (?:the |mainland )?#?$",
    re.I,
)
_LISTED = re.compile(r"(?:,|,? and|,? or| ?[&/]) ?(?:the )?#?")
_TAGS_ONLY = re.compile(r"(?:[#@]\w+|https?://\S+|\W)*+")


class _Named(NamedTuple):
    start: int
    end: int
    place: Place | None  # None: surely a place, but which is unsure


def locate(text: str, own_place: str | None, detection: Detection) -> Place | None:
    """It depends on this event alone, and so not on which other types are registered."""
    own = _own_place(own_place) if own_place else None
    spans = [span for span in (detection.subject, detection.object) if span]
    middle = detection.predicate.start
    mentions = list(find_mentions(text, max(0, middle - _REACH_CHARS), middle + _REACH_CHARS))
    return _choose(text, detection, _named_places(text, mentions, spans, own), own)


def _own_place(label: str) -> Place | None:
    """A platform's label, such as "Marlow, OK". Its last part decides, and the others may narrow it."""
    meanings: Sequence[Meaning] = []
    parts = label[:200].split(",")
    for part in reversed(parts):
        name = gazetteer().get(name_key(part))
        if name and not meanings:
            meanings = name.meanings
            if len(parts) > 1:
                meanings = [meaning for meaning in meanings if not meaning.is_town] or meanings
            elif name.caution != "plain" and meanings[0].is_town:
                return None
        elif name:
            meanings = _inside(name.meanings, meanings) or meanings
        elif not meanings:
            return None
    return _dominant(meanings)


def _named_places(text: str, found: list[Mention], spans: Sequence[Span], own: Place | None) -> list[_Named]:
    mentions = [one for one in _joined(text, found) if _is_place(one, spans)]
    places = [_dominant(mention.meanings) for mention in mentions]
    towns = {place for mention, place in zip(mentions, places, strict=True) if mention.meanings[0].is_town}
    context = [place for place in (*places, own) if place and place.region]
    return [
        _Named(one.start, one.end, place or _supported(one.meanings, context, towns | {own}))
        for one, place in zip(mentions, places, strict=True)
    ]


def _joined(text: str, mentions: list[Mention]) -> list[Mention]:
    """Makes one mention of "Paris, Texas"."""
    joined: list[Mention] = []
    for mention in mentions:
        last = joined[-1] if joined else None
        gap = text[last.end : mention.start] if last else ""
        if last and last.caution != "code" and _QUALIFIES.fullmatch(gap):
            areas = [meaning for meaning in mention.meanings if not meaning.is_town]
            # "Georgia, Texas" lists two areas, though Texas may have a Georgia too.
            is_list = not last.meanings[0].is_town and last.meanings[0].place.region is None
            inside = _inside(last.meanings, areas)
            if inside and not (is_list and mention.caution != "code" and inside[0].is_town):
                joined[-1] = Mention(last.start, mention.end, "plain", inside, True, False)
                continue
        joined.append(mention)
    return joined


def _inside(meanings: Sequence[Meaning], areas: Sequence[Meaning]) -> list[Meaning]:
    return [one for one in meanings if any(area.place.contains(*one.place) for area in areas)]


def _is_place(mention: Mention, spans: Sequence[Span]) -> bool:
    """The model's reading counts: "Turkey" is a place if it reports cases, and not if it is donated."""
    concepts = {span.concept for span in spans if span.start < mention.end and mention.start < span.end}
    if _PLACE_CONCEPT in concepts:
        is_whole = any(mention.start <= span.start + 1 and span.end <= mention.end + 1 for span in spans)
        if is_whole or mention.caution == "plain":
            return mention.caution != "code" or mention.cued
    if mention.caution == "plain":
        is_town = mention.meanings[0].is_town
        return mention.cued or not (is_town and mention.in_lower_case)
    return mention.caution == "doubtful" and mention.cued and not mention.in_lower_case


def _dominant(meanings: Sequence[Meaning]) -> Place | None:
    countries: Counter[str] = Counter()
    for meaning in meanings:
        countries[meaning.place.country] += meaning.weight
    for country, weight in countries.most_common(1):
        if weight >= DOMINANCE * (countries.total() - weight):
            top = next(meaning for meaning in meanings if meaning.place.country == country)
            return top.place if top.weight >= DOMINANCE * (weight - top.weight) else Place(country)
    return None


def _supported(
    meanings: Sequence[Meaning], regions: Sequence[Place], exact: set[Place | None]
) -> Place | None:
    """Georgia is the state beside Atlanta or Florida, and the country beside Tbilisi."""
    likely = [one for one in meanings if one.weight * DOMINANCE >= meanings[0].weight]
    countries = {place.country for place in regions}
    return _dominant(
        [one for one in meanings if one.place in exact]
        or [one for one in likely if one.place.country in countries]
    )


def _choose(text: str, detection: Detection, named: Sequence[_Named], own: Place | None) -> Place | None:
    if not named:
        return own
    ends = [match.end() for match in _SENTENCE_END.finditer(text)]
    start = max((end for end in ends if end <= detection.predicate.start), default=0)
    stop = min((end for end in ends if end > detection.predicate.start), default=len(text))
    subject = detection.subject
    in_subject = [one for one in named if subject and subject.start < one.end and one.start < subject.end]
    here = _without_elsewhere(text, named)
    in_sentence = [one for one in here if start <= one.start < stop and not _is_closing_tag(text, one)]
    if in_subject or in_sentence:
        return _shared(one.place for one in in_subject or in_sentence)
    # Further away, a name counts only if it is the post's one place. A closing tag is often there for reach.
    if any(not _is_closing_tag(text, one) for one in here):
        return _shared(one.place for one in named)
    return own or (_shared(one.place for one in here) if any(_is_region(one) for one in here) else None)


def _is_region(one: _Named) -> bool:
    return bool(one.place and one.place.region)


def _without_elsewhere(text: str, named: Sequence[_Named]) -> list[_Named]:
    """Leaves out where something came from, or what it is compared with: "back from Italy and Spain"."""
    kept = []
    elsewhere = False
    for before, one in itertools.pairwise([None, *named]):
        assert one is not None
        if not (before and _LISTED.fullmatch(text, before.end, one.start)):
            elsewhere = bool(_ELSEWHERE.search(text, max(0, one.start - 30), one.start))
        if not elsewhere:
            kept.append(one)
    return kept


def _is_closing_tag(text: str, one: _Named) -> bool:
    return (
        text[one.start - 1 : one.start] == "#"
        and bool(_TAGS_ONLY.fullmatch(text, one.end))
        and (text[max(0, one.start - 4) : one.start].lower() != "in #")
    )


def _shared(places: Iterable[Place | None]) -> Place | None:
    """The smallest area that agrees with them all."""
    distinct = set(places)
    known = [place for place in distinct if place]
    if len(known) < len(distinct) or len({place.country for place in known}) != 1:
        return None
    regions = {place.region for place in known} - {None}
    return Place(known[0].country, regions.pop() if len(regions) == 1 else None)
