"""Keeps stories and alerts up to date as the settings ask, for `tidings run` and `tidings analyse` alike."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager

from tidings.config.settings import Settings
from tidings.pipeline.analysis.alerts import OFF_REDIS
from tidings.pipeline.analysis.analysis import Analysis
from tidings.pipeline.analysis.courier import Courier
from tidings.pipeline.analysis.records import Alert
from tidings.pipeline.analysis.targets import targets_from
from tidings.pipeline.forgetting.memory import Forgotten
from tidings.pipeline.records import Event, Post, count_by_minute
from tidings.pipeline.registry.revisions import Revision

_LEAST_PAUSE_SECONDS = 2
_PAUSE_FACTOR = 10  # so that it takes at most about a tenth of the time


class Analysing:
    def __init__(self, analysis: Analysis, tell: Callable[[Alert], None], *, live: bool) -> None:
        self.analysis = analysis
        self._tell, self._live = tell, live
        self._due = time.monotonic() + _LEAST_PAUSE_SECONDS
        self._revision: Revision | None = None

    def before_ledger(
        self, events: Sequence[Event], posts: Sequence[Post], is_done: Callable[[str], bool]
    ) -> None:
        """For a batch that a run is about to record. Call `analysis.confirm` once it has."""
        new = [post for post in posts if not is_done(post.identity)]
        if events or new:
            witness = new[0].identity if new else None
            self.analysis.add_before_ledger(events, count_by_minute(new).counts, witness)

    def follow_registry(self, revision: Revision) -> None:
        if revision is not self._revision:
            self.analysis.note_registry(revision.version, revision.snapshot().types or ())
            self._revision = revision

    def keep_up(self) -> None:
        """Files may be in any order of time, so they are judged only once they have all been read."""
        if (started := time.monotonic()) >= self._due:
            self.update(judge=self._live)
            now = time.monotonic()
            self._due = now + max(_PAUSE_FACTOR * (now - started), _LEAST_PAUSE_SECONDS)

    def finish(self, *, stopped: bool) -> None:
        self.update(judge=self._live or not stopped)

    def update(self, *, judge: bool) -> None:
        self.analysis.erase()
        raised = self.analysis.judge() if judge else []
        self.analysis.publish()
        for alert in raised:
            self._tell(alert)


@contextmanager
def analysing(
    settings: Settings, memory: Forgotten, tell: Callable[[Alert], None], *, live: bool
) -> Iterator[Analysing]:
    targets = targets_from(settings)
    owed = [name for name in targets if name != OFF_REDIS]
    with (
        closing(Analysis(settings, memory, owed, live=live)) as analysis,
        closing(Courier(settings.state, targets)),
    ):
        yield Analysing(analysis, tell, live=live)


def erase_from_findings(settings: Settings, memory: Forgotten) -> None:
    """For `tidings forget`, which has put its deletions in the memory. It sends no alert."""
    with closing(Analysis(settings, memory)) as analysis:
        analysis.erase()
        analysis.publish()
    withdrawals = {name: target for name, target in targets_from(settings).items() if name == OFF_REDIS}
    Courier(settings.state, withdrawals).close()
