"""What the three common ACE 2005 preprocessors write, brought to one shape."""

from typing import Any

import msgspec
from msgspec import Struct, field

from tidings.model.errors import ModelError


class Mention(Struct, kw_only=True):
    start: int
    end: int  # the token after its last
    text: str | None = None
    entity_type: str | None = field(default=None, name="entity-type")


class Argument(Mention, kw_only=True):
    role: str


class Event(Struct):
    event_type: str
    trigger: Mention
    arguments: list[Argument]


class Tokenised(Struct):
    """A sentence as nlpcl-lab/ace2005-preprocessing writes it. M2E2 adds the id."""

    words: list[str]
    entities: list[Mention] = field(name="golden-entity-mentions")
    events: list[Event] = field(name="golden-event-mentions")
    sentence_id: str | None = None
    doc_id: str | None = None


class _OneIEEntity(Struct):
    id: str
    entity_type: str
    start: int
    end: int


class _OneIEArgument(Struct):
    entity_id: str
    role: str


class _OneIEEvent(Struct):
    event_type: str
    trigger: Mention
    arguments: list[_OneIEArgument]


class _OneIESentence(Struct):
    doc_id: str
    tokens: list[str]
    entity_mentions: list[_OneIEEntity]
    event_mentions: list[_OneIEEvent]
    sent_id: str | None = None


class _DyGIEDocument(Struct):
    """Offsets count the whole document's tokens, and a span's end is its last token."""

    doc_key: str
    sentences: list[list[str]]
    ner: list[list[tuple[int, int, str]]]
    events: list[list[list[Any]]]


def tokenised_sentences(record: Any) -> list[Tokenised]:
    keys = record if isinstance(record, dict) else ()
    if "golden-event-mentions" in keys:
        return [msgspec.convert(record, Tokenised)]
    if "event_mentions" in keys:
        return [_from_oneie(msgspec.convert(record, _OneIESentence))]
    if "doc_key" in keys:
        return _from_dygie(msgspec.convert(record, _DyGIEDocument))
    raise ModelError(
        "not preprocessed ACE, whose records have `golden-event-mentions` (ace2005-preprocessing), "
        "`event_mentions` (OneIE) or `doc_key` (DyGIE++)"
    )


def _from_oneie(sentence: _OneIESentence) -> Tokenised:
    entities = {entity.id: entity for entity in sentence.entity_mentions}

    def resolve(argument: _OneIEArgument) -> Argument:
        if (entity := entities.get(argument.entity_id)) is None:
            raise ModelError(f"the argument {argument.entity_id!r} is not among the `entity_mentions`")
        return Argument(
            start=entity.start, end=entity.end, entity_type=entity.entity_type, role=argument.role
        )

    events = [
        Event(e.event_type, e.trigger, list(map(resolve, e.arguments))) for e in sentence.event_mentions
    ]
    return Tokenised(sentence.tokens, [], events, sentence.sent_id, sentence.doc_id)


def _from_dygie(document: _DyGIEDocument) -> list[Tokenised]:
    if not len(document.sentences) == len(document.ner) == len(document.events):
        raise ModelError("`sentences`, `ner` and `events` must have one list for each sentence")
    sentences, first = [], 0
    for words, names, rows in zip(document.sentences, document.ner, document.events, strict=True):
        entities = [Mention(start=a - first, end=b + 1 - first, entity_type=label) for a, b, label in names]
        events = [_dygie_event(row, first) for row in rows]
        sentences.append(Tokenised(words, entities, events, doc_id=document.doc_key))
        first += len(words)
    return sentences


def _dygie_event(row: list[Any], first: int) -> Event:
    token, event_type = msgspec.convert(row[0] if row else None, tuple[int, str])
    arguments = [
        Argument(start=start - first, end=last + 1 - first, role=role)
        for start, last, role in msgspec.convert(row[1:], list[tuple[int, int, str]])
    ]
    return Event(event_type, Mention(start=token - first, end=token + 1 - first), arguments)
