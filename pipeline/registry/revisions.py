"""What a registry holds. Each version is a whole document, in one form for SQLite, Redis and exports."""

import zlib
from collections.abc import Mapping
from datetime import datetime
from types import MappingProxyType
from typing import Annotated, NamedTuple, Self

import msgspec

from tidings.model.concepts import ANYTHING, TaughtConcept
from tidings.pipeline.errors import StateError
from tidings.pipeline.records import to_json

FORMAT = 1
NO_REGISTRY = 0
MAX_DESCRIPTION_CHARS = 1000
_MOST_PLAIN_BYTES = 8_000
_ZLIB_START = b"x"


class Rule(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """How one registered type is treated."""

    enabled: bool = True
    threshold: Annotated[float, msgspec.Meta(ge=0, le=1)] | None = None
    description: Annotated[str, msgspec.Meta(max_length=MAX_DESCRIPTION_CHARS)] = ""


class Lesson(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """A taught concept as it is stored. It is checked only when used, so a bad one costs only itself."""

    kind: str
    examples: tuple[str, ...]
    counter_examples: tuple[str, ...] = ()
    meaning: str = ""
    subject: tuple[str, ...] = ANYTHING
    object: tuple[str, ...] = ANYTHING

    @classmethod
    def of(cls, concept: TaughtConcept) -> Self:
        return cls(**{field: getattr(concept, field) for field in cls.__struct_fields__})

    def concept(self, name: str) -> TaughtConcept:
        return TaughtConcept(name, **msgspec.structs.asdict(self))


class ModelChoice(msgspec.Struct, frozen=True, kw_only=True):
    name: str
    folder: str | None  # None is the shipped model, wherever that is installed


class Snapshot(NamedTuple):
    """The types wanted at one moment, and the taught concepts that they need. None is every valid type."""

    version: int
    types: frozenset[str] | None
    thresholds: Mapping[str, float] = MappingProxyType({})
    concepts: tuple[TaughtConcept, ...] = ()


ALL_TYPES = Snapshot(NO_REGISTRY, None)


class Revision(msgspec.Struct, frozen=True, kw_only=True):
    schema: int = FORMAT
    version: int = NO_REGISTRY
    changed_at: datetime | None = None
    change: str = ""
    types: dict[str, Rule]
    concepts: dict[str, Lesson] = {}
    models: tuple[ModelChoice, ...] = ()  # the last is in use; with none, each process uses its own

    def snapshot(self) -> Snapshot:
        enabled = {name: rule for name, rule in self.types.items() if rule.enabled}
        thresholds = {name: rule.threshold for name, rule in enabled.items() if rule.threshold is not None}
        return Snapshot(self.version, frozenset(enabled), thresholds)


class _Versioned(msgspec.Struct):
    schema: int


def encode_revision(revision: Revision) -> bytes:
    """One taught predicate can bring a thousand types, so a long document is compressed."""
    data = to_json(revision)
    return data if len(data) <= _MOST_PLAIN_BYTES else zlib.compress(data)


def decode_revision(data: bytes, origin: str) -> Revision:
    try:
        data = zlib.decompress(data) if data.startswith(_ZLIB_START) else data
        found = msgspec.json.decode(data, type=_Versioned).schema
        if found > FORMAT:
            raise StateError(f"{origin} has schema {found}, and this version reads {FORMAT}: upgrade Tidings")
        return msgspec.json.decode(data, type=Revision)
    except (msgspec.DecodeError, UnicodeError, RecursionError, zlib.error) as error:
        raise StateError(f"{origin} is not a registry of types: {error}") from error
