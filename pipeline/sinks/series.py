"""The names of parquet files. Each writer numbers its files in a series, and a merged file names a range.

A merge is first stored under a hidden name. From then on it stands for the files in its range, which are
deleted before it is shown. So a reader can miss rows for a moment, but never sees one twice.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

from tidings.pipeline.sinks.folders import Folder

_NAME = re.compile(r"(_?)([a-z][a-z0-9]*)-([0-9]{8,})(?:-([0-9]{8,}))?\.(parquet|merged)")


class Part(NamedTuple):
    series: str
    first: int
    last: int
    hidden: bool = False
    written_at: float = 0

    @property
    def name(self) -> str:
        numbers = f"{self.first:08}" + (f"-{self.last:08}" if self.last > self.first else "")
        return f"_{self.series}-{numbers}.merged" if self.hidden else f"{self.series}-{numbers}.parquet"


def all_series(folder: Folder) -> list[str]:
    return sorted({part.series for part in _parse(folder.listing())})


def current_files(names: Iterable[str]) -> list[str]:
    """The files that a reader needs to see every row once, even in the middle of a merge."""
    others = [name for name in names if not name.startswith(".")]
    parts = sorted(_parse(dict.fromkeys(others, 0)), key=lambda part: (part.series, part.first, -part.last))
    kept: list[Part] = []
    for part in parts:
        if not kept or part.series != kept[-1].series or part.last > kept[-1].last:
            kept.append(part)
    ours = {part.name for part in parts}
    copied_in = [name for name in others if name not in ours and name.endswith(".parquet") and name[0] != "_"]
    return [part.name for part in kept] + copied_in


def settle(folder: Folder, series: str) -> list[Part]:
    """The series' files in order, after finishing any merge that was interrupted."""
    # Hidden ones are listed on both sides, so that a merge that is shown meanwhile is not missed.
    listing = folder.listing(f"_{series}-") | folder.listing(f"{series}-") | folder.listing(f"_{series}-")
    kept: list[Part] = []
    for part in sorted(_parse(listing), key=lambda part: (part.first, -part.last, not part.hidden)):
        if not kept or part.last > kept[-1].last:
            kept.append(part)
        elif (part.first, part.last) != (kept[-1].first, kept[-1].last):  # not the same merge, just shown
            folder.delete(part.name)
    for part in kept:
        if part.hidden:
            folder.rename(part.name, part._replace(hidden=False).name)
    return [part._replace(hidden=False) for part in kept]


def _parse(listing: dict[str, float]) -> list[Part]:
    matches = ((_NAME.fullmatch(name), written_at) for name, written_at in listing.items())
    return [
        part
        for match, written_at in matches
        if match
        for part in [Part(match[2], int(match[3]), int(match[4] or match[3]), bool(match[1]), written_at)]
        if part.name == match[0]
    ]
