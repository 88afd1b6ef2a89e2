"""Concepts, and the frames that say which of them compose into event types."""

import difflib
import re
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

from tidings.model.errors import ModelError

FORMAT = 1
ROLES = ("subject", "object")
_CONCEPT_NAME = re.compile(r"[A-Z][A-Z0-9_]{0,39}")


class EventType(NamedTuple):
    subject: str | None
    predicate: str
    object: str | None

    @property
    def name(self) -> str:
        return " ".join(concept for concept in self if concept)


@dataclass(frozen=True)
class Concept:
    name: str
    kind: str  # actor, thing or predicate
    meaning: str


@dataclass(frozen=True)
class Frame:
    """What may fill each role of a predicate. None among them means that the role may stay empty."""

    subject: tuple[str | None, ...]
    object: tuple[str | None, ...]


@dataclass(frozen=True)
class Ontology:
    name: str
    concepts: Mapping[str, Concept]
    frames: Mapping[str, Frame]

    @classmethod
    def load(cls, path: str | Path) -> Self:
        try:
            return cls.from_dict(tomllib.loads(Path(path).read_text("utf-8-sig")))
        except OSError as error:
            raise ModelError(f"{path}: {error.strerror}") from error
        except ValueError as error:
            raise ModelError(f"{path}: {error}") from error

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        if data.get("format") != FORMAT:
            raise ModelError(f"ontology format is {data.get('format')!r}; this version reads format {FORMAT}")
        _refuse_unknown_keys(data, ("format", "name", "actors", "things", "groups", "predicates"), "ontology")
        actors, things, predicates = (_table(data, key) for key in ("actors", "things", "predicates"))
        if not predicates:
            raise ModelError("the ontology has no [predicates]")
        meanings = {name: _table(predicates, name).get("meaning", "") for name in predicates}
        concepts: dict[str, Concept] = {}
        for kind, table in (("predicate", meanings), ("actor", actors), ("thing", things)):
            for name, meaning in table.items():
                check_concept_name(name)
                if name in concepts:
                    raise ModelError(f"concept {name} is defined twice")
                concepts[name] = Concept(name, kind, str(meaning))
        groups = {"actors": list(actors), "things": list(things)} | {n: [n] for n in (*actors, *things)}
        for name, members in _table(data, "groups").items():
            groups[name] = _expand(members, groups, f"group {name}")
        frames = {name: _frame(name, entry, groups) for name, entry in predicates.items()}
        return cls(str(data.get("name", "unnamed")), concepts, frames)

    def to_dict(self) -> dict[str, Any]:
        """The form that `from_dict` reads, with groups written out."""
        data: dict[str, Any] = {"format": FORMAT, "name": self.name}
        for kind in ("actor", "thing"):
            data[f"{kind}s"] = {c.name: c.meaning for c in self.concepts.values() if c.kind == kind}
        data["predicates"] = {
            name: {
                "meaning": self.concepts[name].meaning,
                **{role: [c for c in getattr(frame, role) if c] for role in ROLES},
                "required": [role for role in ROLES if None not in getattr(frame, role)],
            }
            for name, frame in self.frames.items()
        }
        return data

    @cached_property
    def predicates(self) -> tuple[str, ...]:
        return tuple(self.frames)

    @cached_property
    def arguments(self) -> tuple[str, ...]:
        """The actors and things."""
        return tuple(name for name in self.concepts if name not in self.frames)

    @cached_property
    def types(self) -> Mapping[str, EventType]:
        """Every valid composition by name, in a fixed order."""
        compositions = (
            EventType(subject, predicate, object_)
            for predicate, frame in self.frames.items()
            for subject in frame.subject
            for object_ in frame.object
        )
        return {composition.name: composition for composition in compositions}

    def parse_type(self, name: str) -> EventType:
        """Read a type such as `company donate PPE`, or raise a ModelError that says why it is not one."""
        words = name.upper().split()
        for word in words:
            if word not in self.concepts:
                raise ModelError(f"unknown concept {word!r}; nearest: {nearest(word, self.concepts)}")
        places = [place for place, word in enumerate(words) if word in self.frames]
        if len(places) != 1:
            raise ModelError(f"{name!r} needs exactly one predicate, out of: {', '.join(self.predicates)}")
        before, predicate, after = words[: places[0]], words[places[0]], words[places[0] + 1 :]
        if len(before) > 1 or len(after) > 1:
            raise ModelError(f"{name!r} must have the form [SUBJECT] {predicate} [OBJECT]")
        event_type = EventType(before[0] if before else None, predicate, after[0] if after else None)
        for role in ROLES:
            _check_filler(predicate, role, getattr(event_type, role), getattr(self.frames[predicate], role))
        return event_type


def check_concept_name(name: str) -> None:
    if not _CONCEPT_NAME.fullmatch(name):
        raise ModelError(f"concept {name!r} must be capital letters, digits and underscores, 40 at most")


def nearest(word: str, names: Iterable[str]) -> str:
    return ", ".join(difflib.get_close_matches(word, list(names), n=3, cutoff=0))


def _check_filler(predicate: str, role: str, filler: str | None, allowed: tuple[str | None, ...]) -> None:
    if filler in allowed:
        return
    choices = ", ".join(concept for concept in allowed if concept)
    if not choices:
        raise ModelError(f"{predicate} takes no {role}, but was given {filler}")
    if filler is None:
        raise ModelError(f"{predicate} needs its {role}, one of: {choices}")
    raise ModelError(f"{filler} cannot be the {role} of {predicate}, which takes: {choices}")


def _table(data: Mapping[str, Any], key: str) -> dict[str, Any]:
    table = data.get(key, {})
    if not isinstance(table, dict):
        raise ModelError(f"{key} must be a table")
    return table


def _refuse_unknown_keys(table: Mapping[str, Any], known: tuple[str, ...], where: str) -> None:
    for key in table:
        if key not in known:
            raise ModelError(f"{where}: unknown key {key!r}; the keys are {', '.join(known)}")


def _expand(names: Any, groups: Mapping[str, list[str]], where: str) -> list[str]:
    if not isinstance(names, list):
        raise ModelError(f"{where} must be a list")
    for name in map(str, names):
        if name not in groups:
            raise ModelError(f"{where}: no actor, thing or group {name!r}; nearest: {nearest(name, groups)}")
    return list(dict.fromkeys(concept for name in names for concept in groups[name]))


def _frame(predicate: str, entry: Mapping[str, Any], groups: Mapping[str, list[str]]) -> Frame:
    _refuse_unknown_keys(entry, ("meaning", *ROLES, "required"), predicate)
    required = entry.get("required", [])
    if not isinstance(required, list) or any(role not in ROLES or not entry.get(role) for role in required):
        raise ModelError(f"{predicate}: `required` must list roles that the frame fills, not {required!r}")
    subjects, objects = (
        (*(() if role in required else (None,)), *_expand(entry.get(role, []), groups, f"{predicate}.{role}"))
        for role in ROLES
    )
    return Frame(subjects, objects)
