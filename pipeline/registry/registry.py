"""Reads and edits a registry, wherever its versions are kept."""

from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from typing import Protocol

from tidings.pipeline.errors import InputError
from tidings.pipeline.records import to_json
from tidings.pipeline.registry.revisions import NO_REGISTRY, Revision, Rule, decode_revision

Rules = dict[str, Rule]


class Log(Protocol):
    """Numbered documents that are only ever added to."""

    location: str

    def latest(self) -> bytes | None: ...

    def get(self, version: int) -> bytes | None: ...

    def append(self, version: int, document: bytes, *, after: int) -> bool:
        """Store it only if `after` is still the latest version, in one atomic step."""

    def close(self) -> None: ...


class Registry:
    """Any number of processes may read and change one registry at once."""

    def __init__(self, log: Log, first_types: Iterable[str]) -> None:
        """`first_types` become version 1 of a new registry. One that the user has emptied stays empty."""
        self.location = log.location
        self._log = log
        self._known = Revision(types=dict.fromkeys(sorted(first_types), Rule()))
        self._known_document: bytes | None = None

    def close(self) -> None:
        self._log.close()

    def peek(self) -> Revision:
        """The latest version, or what a new registry would hold. It writes nothing."""
        document = self._log.latest()
        return self._known if document is None else self._remember(document)

    def current(self) -> Revision:
        """The latest version. An empty log is filled first: with what was last read, if it has been lost."""
        while (document := self._log.latest()) is None:
            first = self._known
            if first.version == NO_REGISTRY:
                first = _next(first, "the types seen in training", first.types)
            self._log.append(first.version, to_json(first), after=NO_REGISTRY)
        return self._remember(document)

    def edit(self, change: str, apply: Callable[[Rules], Rules]) -> tuple[Revision, Revision]:
        """The versions before and after. If another edit comes between, `apply` is called again on that."""
        while True:
            before = self.current()
            types = apply(dict(before.types))
            if types == before.types:
                return before, before
            after = _next(before, change, types)
            if self._log.append(after.version, to_json(after), after=before.version):
                return before, after

    def revision(self, version: int) -> Revision:
        if (document := self._log.get(version)) is None:
            raise InputError(f"{self.location} has no version {version}; `tidings types history` lists them")
        return decode_revision(document, self.location)

    def history(self) -> Iterator[Revision]:
        """Oldest first."""
        for version in range(1, self.peek().version + 1):
            if (document := self._log.get(version)) is not None:
                yield decode_revision(document, self.location)

    def _remember(self, document: bytes) -> Revision:
        # Not by version: a Redis that lost its last second can give one number to two documents.
        if document != self._known_document:
            self._known, self._known_document = decode_revision(document, self.location), document
        return self._known


def _next(before: Revision, change: str, types: Rules) -> Revision:
    now = datetime.now(UTC)
    return Revision(
        version=before.version + 1, changed_at=now, change=change, types=dict(sorted(types.items()))
    )
