"""Times delete notices against a folder of invented events, and deliveries to a Redis of its own.

python benchmarks/deletions.py --events 200000
"""

import argparse
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from msgspec.structs import replace

from tidings.config.settings import load_settings
from tidings.pipeline.forgetting.deletions import Deletion
from tidings.pipeline.forgetting.files import FileEraser
from tidings.pipeline.forgetting.memory import Forgotten
from tidings.pipeline.parquet import write_events
from tidings.pipeline.records import Event
from tidings.pipeline.redis.feed import Feed
from tidings.pipeline.redis.server import RedisServer
from tidings.pipeline.sinks.folders import LocalFolder

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "pipeline" / "support"))
import samples
from services import Redis

FILES, BATCH, NOTICES = 10, 500, 50_000
FIRST_ID = 1_242_821_130_000_000_000


def tweets(count: int, start: int) -> list[Event]:
    return [
        replace(event, source="x", post_id=str(FIRST_ID + n), author=f"user{n}", text=f"{event.id} " * 5)
        for n, event in enumerate(samples.events(count, start), start)
    ]


def notices(start: int, count: int) -> list[Deletion]:
    return [Deletion.of_post(str(FIRST_ID + number), "x") for number in range(start, start + count)]


@contextmanager
def timed(what: str, count: int = 1) -> Iterator[None]:
    began = time.monotonic()
    yield
    seconds = time.monotonic() - began
    print(
        f"{what}: {seconds:.2f} s" + (f", {count / seconds:,.0f} a second" if count > 1 else ""), flush=True
    )


def in_parquet(path: Path, events: int) -> None:
    folder, size = LocalFolder(path), events // FILES
    for number in range(FILES):
        part = tweets(size, number * size)
        folder.create(f"part-{number:08}.parquet", lambda file, part=part: write_events(file, part))
    memory = Forgotten(folder)
    with closing(FileEraser(folder, memory)) as eraser:
        with timed(f"the first deletion, which indexes {events:,} events", events):
            memory.add(notices(-1, 1))
            eraser.sweep()
        with timed("notices that match nothing, saved and swept", NOTICES):
            for start in range(events, events + NOTICES, BATCH):
                memory.add(notices(start, BATCH))
                memory.save()
            eraser.sweep()
        with timed(f"100 notices that match, in one file of {size:,}"):
            memory.add(notices(0, 100))
            eraser.sweep()
    index = (path / "_forgotten" / "index.sqlite").stat().st_size
    print(f"removed {eraser.removed}; the index takes {index / events:.0f} bytes an event")


def in_redis(path: Path) -> None:
    with Redis(path) as redis:
        feed = Feed(RedisServer(redis.url, "tidings"), load_settings(stream_length=NOTICES // 2))
        with timed("notices to Redis", NOTICES):
            for start in range(NOTICES, 2 * NOTICES, BATCH):
                feed.deliver([], deletions=notices(start, BATCH))
        batches = [tweets(BATCH, start) for start in range(0, NOTICES, BATCH)]
        with timed("events to Redis, half of them into a full stream", NOTICES):
            for batch in batches:
                feed.deliver(batch)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=200_000)
    with tempfile.TemporaryDirectory() as folder:
        in_parquet(Path(folder) / "events", parser.parse_args().events)
        in_redis(Path(folder))


if __name__ == "__main__":
    main()
