"""What a run did, and where its results are."""

import shlex
import time
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from tidings.config.settings import default_values
from tidings.pipeline.analysis.analysis import Totals
from tidings.pipeline.analysis.messages import headline
from tidings.pipeline.analysis.records import Alert
from tidings.pipeline.parquet import count_stored
from tidings.pipeline.state.store import Store
from tidings.workers.inputs import SetAsideReport, say_other_language
from tidings.workers.terminal import counted, say

_TYPES_SHOWN = 8
_SET_ASIDE_SHOWN = 5


@dataclass
class Tally:
    detected: int = 0
    skipped: int = 0
    other_language: int = 0
    forgotten: int = 0
    deletions: int = 0
    removed: int = 0
    types: Counter[str] = field(default_factory=Counter)
    set_aside: SetAsideReport = field(default_factory=lambda: SetAsideReport(_SET_ASIDE_SHOWN))
    started_at: float = field(default_factory=time.monotonic)

    @property
    def posts(self) -> int:
        return self.detected + self.skipped + self.other_language + self.forgotten

    @property
    def events(self) -> int:
        return self.types.total()


def say_summary(tally: Tally, store: Store) -> None:
    seconds = time.monotonic() - tally.started_at
    posts, events = counted(tally.posts, "post"), counted(tally.events, "new event")
    say(f"Read {posts} in {seconds:,.1f} s, and found {events}.")
    for name, count in tally.types.most_common(_TYPES_SHOWN):
        say(f"{count:>9,}  {name}")
    if len(tally.types) > _TYPES_SHOWN:
        say(f"{'':9}  and {counted(len(tally.types) - _TYPES_SHOWN, 'more type')}")
    if tally.skipped:
        hint = "" if tally.detected else " To apply new types or settings to them, add --again."
        say(f"Skipped {counted(tally.skipped, 'post')} done before.{hint}")
    if tally.forgotten:
        say(f"Skipped {counted(tally.forgotten, 'post')} deleted or forgotten.")
    if tally.deletions:
        say(f"Applied {counted(tally.deletions, 'delete notice')}.")
    if tally.removed:
        say(f"Removed {counted(tally.removed, 'stored event')}, deleted or past --keep-days.")
    say_other_language(tally.other_language)
    if tally.set_aside.count:
        say(f"{counted(tally.set_aside.count, 'record')} set aside, with reasons, in {store.set_aside_file}")
    say(f"{store.events_folder} holds {counted(count_stored(store.events_folder), 'event')}. In Python:")
    say(f"  pandas.read_parquet({str(store.events_folder)!r})")


def say_alert(alert: Alert) -> None:
    say(f"Alert: {headline(alert)}.")


def say_findings(totals: Totals, state: Path) -> None:
    flag = "" if str(state) == default_values()["state"] else f" --state {shlex.quote(str(state))}"
    if totals.stories:
        stories = f"{totals.stories:,} {'story' if totals.stories == 1 else 'stories'}"
        say(f"They form {stories}. To read:  tidings stories{flag}")
    if totals.alerts:
        say(f"They have raised {counted(totals.alerts, 'alert')}. To read:  tidings alerts{flag}")
    elif totals.stories and not totals.has_times:
        say("No post has a time, so there can be no alerts. If the file has times, give --date-column.")
