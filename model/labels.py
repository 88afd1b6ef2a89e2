"""Labelled posts, in the JSON Lines format that docs/training.md describes."""

import gzip
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from tidings.model.detection import Span
from tidings.model.errors import ModelError
from tidings.model.ontology import Ontology

FORMAT = 1
_PARTS = ("subject", "predicate", "object")


class LabelledEvent(NamedTuple):
    subject: Span | None
    predicate: Span
    object: Span | None
    actual: bool
    weight: float = 1.0  # below 1, a teacher's probability

    @property
    def spans(self) -> tuple[Span | None, Span, Span | None]:
        return self.subject, self.predicate, self.object

    @property
    def type(self) -> str:
        return " ".join([span.concept for span in self.spans if span])


@dataclass(frozen=True, slots=True)
class LabelledPost:
    id: str
    text: str
    events: tuple[LabelledEvent, ...]
    stratum: str | None = None

    @property
    def actual_types(self) -> set[str]:
        return {event.type for event in self.events if event.actual}

    def to_json(self) -> str:
        events = [
            {"type": event.type, "actual": event.actual, "weight": round(event.weight, 3)}
            | {
                part: {"concept": span.concept, "start": span.start, "end": span.end}
                for part, span in zip(_PARTS, event.spans, strict=True)
                if span
            }
            for event in self.events
        ]
        return json.dumps({"format": FORMAT, "id": self.id, "text": self.text, "events": events})


def read_labelled(path: Path, ontology: Ontology | None) -> list[LabelledPost]:
    """With no ontology, any concept will do. A bad line stops it, since part of a file would mislead."""
    return list(
        _read(path, lambda record: _post(record, [_event(e, record, ontology) for e in _events(record)]))
    )


def read_unlabelled(path: Path) -> list[LabelledPost]:
    """Ids and texts alone, from any JSON Lines that has them."""
    return list(_read(path, lambda record: _post(record, [])))


def read_type_names(path: Path, ontology: Ontology) -> list[str]:
    """A file with one type a line."""
    names = []
    for number, line in _lines(path):
        try:
            names.append(ontology.parse_type(line.decode("utf-8-sig")).name)
        except ValueError as error:
            raise ModelError(f"{path}, line {number}: {error}") from error
    return names


def _lines(path: Path) -> Iterator[tuple[int, bytes]]:
    try:
        with path.open("rb") as file:
            lines = gzip.open(file) if file.peek(2)[:2] == b"\x1f\x8b" else file  # noqa: SIM115
            yield from ((number, line) for number, line in enumerate(lines, 1) if line.strip())
    except (OSError, EOFError) as error:
        raise ModelError(f"{path}: {getattr(error, 'strerror', None) or error}") from error


def _read(path: Path, convert: Callable[[dict[str, Any]], LabelledPost]) -> Iterator[LabelledPost]:
    for number, line in _lines(path):
        try:
            yield convert(_typed(json.loads(line), dict, "a line"))
        except json.JSONDecodeError as error:
            raise ModelError(f"{path}, line {number}: not JSON ({error.msg})") from error
        except KeyError as error:
            raise ModelError(f"{path}, line {number}: the key {error} is missing") from error
        except ValueError as error:
            raise ModelError(f"{path}, line {number}: {error}") from error


def _typed(value: Any, kind: type, name: str) -> Any:
    if type(value) is not kind:
        raise ModelError(
            f"{name} must be a JSON {'object' if kind is dict else kind.__name__}, not {value!r:.40}"
        )
    return value


def _post(record: dict[str, Any], events: list[LabelledEvent]) -> LabelledPost:
    if record.get("format", FORMAT) != FORMAT:
        raise ModelError(f"format is {record['format']!r}, but this version reads format {FORMAT}")
    return LabelledPost(
        str(record["id"]), _typed(record["text"], str, "text"), tuple(events), record.get("stratum")
    )


def _events(record: dict[str, Any]) -> list[dict[str, Any]]:
    return [_typed(event, dict, "an event") for event in _typed(record["events"], list, "events")]


def _event(entry: dict[str, Any], record: dict[str, Any], ontology: Ontology | None) -> LabelledEvent:
    text = _typed(record["text"], str, "text")
    subject, object_ = (
        _span(entry[role], text) if entry.get(role) else None for role in ("subject", "object")
    )
    weight = entry.get("weight", 1)
    if type(weight) not in (int, float) or not 0 < weight <= 1:
        raise ModelError(f"weight must be above 0 and at most 1, not {weight!r}")
    actual = _typed(entry["actual"], bool, "actual")
    event = LabelledEvent(subject, _span(entry["predicate"], text), object_, actual, weight)
    name = event.type
    concepts = tuple(span.concept if span else None for span in event.spans)
    if ontology and concepts != (ontology.types.get(name) or ontology.parse_type(name)):
        raise ModelError(f"the concepts of {name!r} are in the wrong roles, or not in capitals")
    if entry.get("type", name) != name:
        raise ModelError(f"type is {entry['type']!r}, but its spans spell {name!r}")
    return event


def _span(entry: Any, text: str) -> Span:
    entry = _typed(entry, dict, "a span")
    start, end = _typed(entry["start"], int, "start"), _typed(entry["end"], int, "end")
    if not 0 <= start < end <= len(text):
        raise ModelError(f"the span {start}-{end} is not within the text's {len(text)} characters")
    words = text[start:end]
    if entry.get("text", words) != words:
        raise ModelError(f"the span {start}-{end} covers {words!r}, not {entry['text']!r}; count code points")
    return Span(_typed(entry["concept"], str, "concept"), words, start, end)
