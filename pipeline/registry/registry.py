"""Reads and edits a registry, wherever its versions are kept."""

import threading
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from typing import Protocol

from msgspec.structs import replace

from tidings.pipeline.errors import InputError
from tidings.pipeline.registry.revisions import NO_REGISTRY, Revision, Rule, decode_revision, encode_revision

Rules = dict[str, Rule]


class Log(Protocol):
    """Numbered documents that are only ever added to."""

    location: str

    def stamp(self) -> object:
        """Differs whenever the latest document does, and is far cheaper to fetch."""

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
        self._known_stamp: object = None
        self._reading = threading.Lock()

    def close(self) -> None:
        self._log.close()

    def peek(self) -> Revision:
        """The latest version, or what a new registry would hold. It writes nothing."""
        return self._latest() or self._known

    def current(self) -> Revision:
        """The latest version. An empty log is filled first: with what was last read, if it has been lost."""
        while (latest := self._latest()) is None:
            first = self._known
            if first.version == NO_REGISTRY:
                first = _next(first, "the types seen in training", first)
            self._log.append(first.version, encode_revision(first), after=NO_REGISTRY)
        return latest

    def edit(self, change: str, apply: Callable[[Rules], Rules]) -> tuple[Revision, Revision]:
        """As `revise`, for the types alone."""
        return self.revise(change, lambda before: replace(before, types=apply(dict(before.types))))

    def revise(self, change: str, apply: Callable[[Revision], Revision]) -> tuple[Revision, Revision]:
        """The versions before and after. If another edit comes between, `apply` is called again on that."""
        while True:
            before = self.current()
            wanted = apply(before)
            if (wanted.types, wanted.concepts, wanted.models) == (
                before.types,
                before.concepts,
                before.models,
            ):
                return before, before
            after = _next(before, change, wanted)
            if self._log.append(after.version, encode_revision(after), after=before.version):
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

    def _latest(self) -> Revision | None:
        """The very same object for as long as nothing changes."""
        with self._reading:
            if (stamp := self._log.stamp()) != self._known_stamp:
                if (document := self._log.latest()) is None:
                    return None
                self._known, self._known_stamp = decode_revision(document, self.location), stamp
            return self._known


def _next(before: Revision, change: str, wanted: Revision) -> Revision:
    return replace(
        wanted,
        version=before.version + 1,
        changed_at=datetime.now(UTC),
        change=change,
        types=dict(sorted(wanted.types.items())),
    )
