"""The marks of the deletions so far, kept in `_forgotten` beside the events, whether on disk or in S3.

Each file is a sorted set of marks that never changes, so any number of processes can add and merge them
without a lock. There are three kinds, each cut to a limit of its own, oldest first, so that a flood of one
cannot push out another: what users `requested`, what has `matched` a post, and what was only `noticed`.
"""

import itertools
import mmap
import re
import time
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from tidings.config.settings import default_values
from tidings.pipeline.errors import StateError
from tidings.pipeline.forgetting.deletions import Deletion
from tidings.pipeline.forgetting.marks import marks_of
from tidings.pipeline.records import Event, Post
from tidings.pipeline.sinks.folders import Folder

Marks = NDArray[np.bytes_]
Held = TypeVar("Held")
Record = TypeVar("Record", Post, Event)

MEMORY_FOLDER = "_forgotten"
MARK = np.dtype("S16")
_HEADER = b"tidings marks 1\n"
_KINDS = ("requested", "matched", "noticed")
_NAME = re.compile(r"(requested|matched|noticed)-[0-9]{20}-[0-9a-f]{32}\.marks")
_MERGED_AT_ONCE = 8
_MOST_MARKS_TO_MERGE = 32_768  # in each file; this bounds a merge's memory


def packed(marks: Iterable[str]) -> Marks:
    return np.frombuffer(bytes.fromhex("".join(marks)), MARK)


class Forgotten:
    def __init__(self, events: Folder, limit: int | None = None) -> None:
        self._folder = events.within(MEMORY_FOLDER)
        self._limit: int = limit or default_values()["deletion_ids"]
        self._files: dict[str, Marks] = {}
        self._unsaved: dict[str, set[str]] = {kind: set() for kind in _KINDS}
        self.refresh()

    def __bool__(self) -> bool:
        return bool(self._files) or self.has_unsaved

    @property
    def has_unsaved(self) -> bool:
        return any(self._unsaved.values())

    @property
    def files(self) -> dict[str, Marks]:
        return dict(self._files)

    def covers(self, record: Post | Event) -> bool:
        return bool(self.among(marks_of(record)))

    def among(self, marks: Iterable[str]) -> set[str]:
        """Those of the marks that are forgotten. One call with many is far quicker than many calls."""
        asked = list(marks) if self else []
        saved = _found(packed(asked), self._files.values())
        unsaved = set[str]().union(*(marks.intersection(asked) for marks in self._unsaved.values()))
        return unsaved.union(itertools.compress(asked, saved))

    def any_in(self, groups: Sequence[bytes]) -> list[bool]:
        """For each string of packed marks, whether one of them is forgotten."""
        unsaved = np.sort(packed(itertools.chain(*self._unsaved.values())))
        found = _found(np.frombuffer(b"".join(groups), MARK), [*self._files.values(), unsaved])
        ends = list(itertools.accumulate(len(group) // MARK.itemsize for group in groups))
        return [bool(found[start:end].any()) for start, end in itertools.pairwise([0, *ends])]

    def add(self, deletions: Iterable[Deletion]) -> None:
        for deletion in deletions:
            self._unsaved["requested" if deletion.requested else "noticed"].add(deletion.mark)

    def screen(self, items: Sequence[Held], marks: Callable[[Held], Sequence[str]]) -> list[Held]:
        """The items that may be kept. Each other one's identity is forgotten too, for its reposts' sake."""
        marked = [(item, marks(item)) for item in items] if self else []
        while hits := self.among({mark for _, its_marks in marked for mark in its_marks}):
            identities = {its_marks[0] for _, its_marks in marked if not hits.isdisjoint(its_marks)}
            self._unsaved["matched"] |= hits | identities
            marked = [(item, its_marks) for item, its_marks in marked if hits.isdisjoint(its_marks)]
        return [item for item, _ in marked] if self else list(items)

    def kept(self, records: Sequence[Record]) -> list[Record]:
        return self.screen(records, marks_of)

    def refresh(self) -> None:
        """Learns what other processes have saved."""
        while True:
            names = self._names()
            try:
                files = {
                    name: self._files[name] if name in self._files else self._read(name) for name in names
                }
            except FileNotFoundError:  # merged meanwhile
                continue
            # A listing that overlaps a merge can miss both the old files and the new one.
            if names == self._files.keys() or names == self._names():
                self._files = files
                return

    def save(self) -> None:
        if self.has_unsaved:
            self.refresh()
        for kind, marks in self._unsaved.items():
            if marks:
                new = packed(marks)
                known = self._of_kind(*_KINDS[: _KINDS.index(kind) + 1])
                if len(new := new[~_found(new, known.values())]):
                    self._write(kind, time.time_ns(), new)
                    self._tidy(kind)
                marks.clear()

    def _names(self) -> set[str]:
        return set(filter(_NAME.fullmatch, self._folder.listing()))

    def _of_kind(self, *kinds: str) -> dict[str, Marks]:
        """Oldest first."""
        return {name: self._files[name] for name in sorted(self._files) if name.startswith(kinds)}

    def _read(self, name: str) -> Marks:
        with self._folder.open(name) as file:
            if file.read(len(_HEADER)) != _HEADER or file.seek(0, 2) % MARK.itemsize:
                raise StateError(f"{self._folder.location}/{name} is damaged, or from a newer Tidings")
            mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        return np.frombuffer(mapped, MARK, offset=len(_HEADER))

    def _write(self, kind: str, nanoseconds: int, marks: Marks) -> None:
        name, marks = f"{kind}-{nanoseconds:020}-{uuid.uuid4().hex}.marks", np.unique(marks)
        self._folder.create(name, lambda file: file.writelines((_HEADER, marks.tobytes())))
        try:
            self._files[name] = self._read(name)
        except FileNotFoundError:  # another process has merged it already
            self.refresh()

    def _tidy(self, kind: str) -> None:
        for names in self._mergeable(kind):
            merged = np.concatenate([self._files[name] for name in names])
            self._write(kind, int(names[-1].split("-")[1]), merged)
            self._delete(names)
        files = self._of_kind(kind)
        total = sum(map(len, files.values()))
        for name, marks in files.items():
            if (total := total - len(marks)) >= self._limit:
                self._delete([name])

    def _mergeable(self, kind: str) -> Iterator[list[str]]:
        """Files of about one size, so that a mark is copied only a few times in its life."""
        largest = min(_MOST_MARKS_TO_MERGE, self._limit // _MERGED_AT_ONCE)
        while True:
            by_size = defaultdict(list)
            for name, marks in self._of_kind(kind).items():
                if len(marks) <= largest:
                    by_size[len(marks).bit_length() // 3].append(name)
            if not (full := [names for names in by_size.values() if len(names) >= _MERGED_AT_ONCE]):
                return
            yield full[0]

    def _delete(self, names: Iterable[str]) -> None:
        for name in names:
            self._folder.delete(name)
            self._files.pop(name, None)


def _found(marks: Marks, files: Iterable[Marks]) -> NDArray[np.bool_]:
    found = np.zeros(len(marks), bool)
    for known in files:
        if len(known):
            found |= known[np.minimum(np.searchsorted(known, marks), len(known) - 1)] == marks
    return found
