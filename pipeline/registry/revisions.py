"""What a registry holds. Each version is a whole document, in one form for SQLite, Redis and exports."""

from collections.abc import Mapping
from datetime import datetime
from types import MappingProxyType
from typing import Annotated, NamedTuple

import msgspec

from tidings.pipeline.errors import StateError

FORMAT = 1
NO_REGISTRY = 0
MAX_DESCRIPTION_CHARS = 1000


class Rule(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """How one registered type is treated."""

    enabled: bool = True
    threshold: Annotated[float, msgspec.Meta(ge=0, le=1)] | None = None
    description: Annotated[str, msgspec.Meta(max_length=MAX_DESCRIPTION_CHARS)] = ""


class Snapshot(NamedTuple):
    """The types wanted at one moment. None means every valid composition."""

    version: int
    types: frozenset[str] | None
    thresholds: Mapping[str, float] = MappingProxyType({})


ALL_TYPES = Snapshot(NO_REGISTRY, None)


class Revision(msgspec.Struct, frozen=True, kw_only=True):
    schema: int = FORMAT
    version: int = NO_REGISTRY
    changed_at: datetime | None = None
    change: str = ""
    types: dict[str, Rule]

    def snapshot(self) -> Snapshot:
        enabled = {name: rule for name, rule in self.types.items() if rule.enabled}
        thresholds = {name: rule.threshold for name, rule in enabled.items() if rule.threshold is not None}
        return Snapshot(self.version, frozenset(enabled), thresholds)


class _Versioned(msgspec.Struct):
    schema: int


def decode_revision(data: bytes, origin: str) -> Revision:
    try:
        found = msgspec.json.decode(data, type=_Versioned).schema
        if found > FORMAT:
            raise StateError(f"{origin} has schema {found}, and this version reads {FORMAT}: upgrade Tidings")
        return msgspec.json.decode(data, type=Revision)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise StateError(f"{origin} is not a registry of types: {error}") from error
