"""Groups what a live source yields into batches, each with the cursor to save once it is stored."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field

from tidings.pipeline.sources.batches import Batch
from tidings.pipeline.sources.live.source import Gap, Idle, LiveSource, Notice


@dataclass
class LiveBatch(Batch):
    gaps: list[Gap] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)
    cursor: str | None = None


def live_batches(source: LiveSource, size: int) -> Iterator[LiveBatch]:
    """A quiet source gives empty batches. Before an error is raised, all that came before it is yielded."""
    batch = LiveBatch()
    failure = None
    try:
        with closing(iter(source)) as items:
            for item in items:
                if isinstance(item, Gap):
                    batch.gaps.append(item)
                elif isinstance(item, Notice):
                    batch.notices.append(item)
                elif not isinstance(item, Idle):
                    batch.add(item)
                if isinstance(item, Idle) or batch.is_full(size):
                    batch.cursor = source.cursor
                    yield batch
                    batch = LiveBatch()
    except Exception as error:
        failure = error
    batch.cursor = source.cursor
    yield batch
    if failure:
        raise failure
