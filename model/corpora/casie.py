"""CASIE (Satyapanich, Ferraro and Finin, AAAI 2020): news articles with cybersecurity events."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec

from tidings.model.corpora.mapping import Entity, Predicate, Scheme, Sentence, Tally
from tidings.model.corpora.records import read_records
from tidings.model.corpora.sentences import sentence_bounds
from tidings.model.detection import Span
from tidings.model.labels import LabelledEvent, LabelledPost

_FURTHEST_REPAIR = 20  # characters; any further, and the same words could be another mention

SCHEME = Scheme(
    "casie",
    {
        "Databreach": Predicate(
            "BREACH",
            "the subject breaches or steals the object",
            ("Attacker",),
            ("Compromised-Data", "Victim"),
        ),
        "Phishing": Predicate(
            "PHISH", "the subject targets the object with phishing", ("Attacker",), ("Victim",)
        ),
        "Ransom": Predicate(
            "RANSOM", "the subject attacks the object to demand a ransom", ("Attacker",), ("Victim",)
        ),
        "DiscoverVulnerability": Predicate(
            "DISCOVER",
            "the subject finds or discloses a security flaw: the object, or one in it",
            ("Discoverer",),
            ("Vulnerable_System", "Vulnerability"),
        ),
        "PatchVulnerability": Predicate(
            "PATCH",
            "the subject releases a security fix for the object",
            ("Releaser",),
            ("Vulnerable_System", "Vulnerability"),
        ),
    },
    {
        "Person": Entity("PERSON", "actor", "a person or people"),
        "Organization": Entity("ORG", "actor", "a company or organisation"),
        "PII": Entity("PII", "thing", "personal information"),
        "Data": Entity("DATA", "thing", "data or files"),
        "Device": Entity("DEVICE", "thing", "a device"),
        "Software": Entity("SOFTWARE", "thing", "a software application"),
        "System": Entity("SYSTEM", "thing", "a computer system or network"),
        "Website": Entity("WEBSITE", "thing", "a website"),
        "Vulnerability": Entity("VULNERABILITY", "thing", "a vulnerability"),
    },
)


class _Mention(msgspec.Struct):
    start: int = msgspec.field(name="startOffset")
    text: str


class _Role(msgspec.Struct):
    type: str


class _Argument(_Mention):
    type: str
    role: _Role


class _Event(msgspec.Struct):
    subtype: str
    realis: Literal["Actual", "Generic", "General", "Other"]  # the corpus has "General" once, for Generic
    nugget: _Mention
    argument: list[_Argument] = []


class _Hopper(msgspec.Struct):
    events: list[_Event]


class _Events(msgspec.Struct):
    hopper: list[_Hopper] = []


class _Article(msgspec.Struct):
    sourcefile: str
    content: str
    cyberevent: _Events


class _Located(NamedTuple):
    predicate: Predicate
    trigger: Span
    fillers: list[tuple[str, Span]]
    actual: bool


def read_casie(paths: Iterable[Path], tally: Tally) -> list[Sentence]:
    articles = read_records(paths, lambda record, _: _sentences(msgspec.convert(record, _Article), tally))
    return [sentence for article in articles for sentence in article]


def _sentences(article: _Article, tally: Tally) -> list[Sentence]:
    located, doubtful = [], []
    for event in (event for hopper in article.cyberevent.hopper for event in hopper.events):
        if found := _locate_event(event, article.content, tally):
            located.append(found)
        else:
            doubtful.append(event.nugget.start)
    located.sort(key=lambda event: event.trigger.start)
    spans = [span for event in located for span in (event.trigger, *(span for _, span in event.fillers))]
    name = article.sourcefile.removesuffix(".txt")
    sentences = []
    for number, bounds in enumerate(sentence_bounds(article.content, [range(s.start, s.end) for s in spans])):
        if any(place in bounds for place in doubtful):
            tally["sentences set aside: a label's words are not near its offset"] += 1
            continue
        events = [e for one in located if one.trigger.start in bounds for e in _within(one, bounds, tally)]
        text = article.content[bounds.start : bounds.stop]
        sentences.append(Sentence(name, LabelledPost(f"{name}-{number}", text, tuple(dict.fromkeys(events)))))
    return sentences


def _locate_event(event: _Event, content: str, tally: Tally) -> _Located | None:
    predicate = SCHEME.predicate(event.subtype)
    trigger = _locate(event.nugget, predicate.name, content, "trigger", tally)
    fillers = []
    for argument in event.argument:
        if predicate.uses(argument.role.type):
            span = _locate(argument, SCHEME.concept(argument.type), content, "argument", tally)
            if span is None:
                return None
            fillers.append((argument.role.type, span))
    return _Located(predicate, trigger, fillers, event.realis == "Actual") if trigger else None


def _locate(mention: _Mention, concept: str, content: str, part: str, tally: Tally) -> Span | None:
    """Some articles' offsets are a few characters off, so the words decide."""
    words = mention.text.strip()
    stated = mention.start + mention.text.index(words)
    for shift in sorted(range(-_FURTHEST_REPAIR, _FURTHEST_REPAIR + 1), key=abs):
        start = stated + shift
        if words and start >= 0 and content.startswith(words, start):
            tally[f"{part} offsets repaired"] += shift != 0
            return Span(concept, words, start, start + len(words))
    tally[f"{part} offsets beyond repair"] += 1
    return None


def _within(event: _Located, bounds: range, tally: Tally) -> list[LabelledEvent]:
    def moved(span: Span) -> Span:
        return Span(span.concept, span.text, span.start - bounds.start, span.end - bounds.start)

    fillers = [(role, moved(span)) for role, span in event.fillers if span.start in bounds]
    tally["arguments left out: in another sentence than their trigger"] += len(event.fillers) - len(fillers)
    return event.predicate.compose(moved(event.trigger), fillers, event.actual)
