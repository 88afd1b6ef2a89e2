"""What `tidings run --serve` and its page tell each other."""

from dataclasses import dataclass, field
from typing import Literal

import msgspec

from tidings.workers.summary import Tally


class RunState(msgspec.Struct, frozen=True):
    source: str
    is_sample: bool
    phase: Literal["reading", "finished", "backfilling"]
    posts: int
    events: int
    set_aside: int
    can_backfill: bool


@dataclass
class AttachedRun:
    source: str
    is_sample: bool = False
    can_backfill: bool = False
    finished: bool = False
    tally: Tally = field(default_factory=Tally)
    backfills: list[str] = field(default_factory=list)  # types to apply to the files, in turn

    def state(self) -> RunState:
        tally = self.tally
        return RunState(
            source=self.source,
            is_sample=self.is_sample,
            phase="reading" if not self.finished else "backfilling" if self.backfills else "finished",
            posts=tally.posts,
            events=sum(list(tally.types.values())),  # copied at once, since the run adds to it
            set_aside=tally.set_aside.count,
            can_backfill=self.can_backfill,
        )
