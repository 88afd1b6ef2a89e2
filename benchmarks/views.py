"""How long each view of the page takes with millions of stored events.

    python benchmarks/views.py make STATE EVENTS_FOLDER [--events 5000000]
    python benchmarks/views.py time STATE

`make` fills STATE with events drawn from EVENTS_FOLDER, each with its own id, text and time, over a year.
It adds a story for every 25 events, and 5,000 alerts. `time` starts `tidings serve` on it, and sends each
view's requests at once, as the page does.
"""

import argparse
import os
import re
import statistics
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path

import msgspec
import numpy as np
import psutil
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import requests

from tidings.model import Detection
from tidings.pipeline.analysis.records import Alert, Story
from tidings.pipeline.analysis.shelves import ALERTS, RECORDS_PER_FILE, STORIES, to_row
from tidings.pipeline.parquet import EVENT_SCHEMA, ROW_GROUP_EVENTS, events_writer, to_table
from tidings.pipeline.places.resolve import locate
from tidings.pipeline.records import Event, digest

START, YEAR = datetime(2020, 1, 1, tzinfo=UTC), timedelta(days=365)
EVENTS_PER_FILE, EVENTS_PER_STORY, ALERT_COUNT = 100_000, 25, 5_000
REPEATS, ENOUGH_SECONDS = 3, 4
VIEWS = {
    "events": ["events?limit=41"],
    "whole feed": ["events?limit=41", "trends?types=0", "alerts?limit=3", "stories?limit=4"],
    "trends": ["trends?types=24"],
    "stories": ["stories?limit=21"],
    "alerts": ["alerts?limit=21"],
}
FILTERS = {
    "none": "",
    "pattern": "pattern=* DONATE *",
    "place": "place=Italy",
    "a month": "since=2020-03-01&until=2020-03-31",
    "score": "min_score=0.9",
    "a word, a week": "words=oxygen&since=2020-12-24",
    "a word": "words=oxygen",
}


def make(state: Path, source: Path, count: int) -> None:
    real = [placed(event) for event in msgspec.convert(pq.read_table(source).to_pylist(), list[Event])]
    pool, chance = to_table(real), np.random.default_rng(1)
    (state / "events").mkdir(parents=True)
    for number, first in enumerate(range(0, count, EVENTS_PER_FILE)):
        numbers = np.arange(first, min(first + EVENTS_PER_FILE, count))
        table = pool.take(chance.integers(len(pool), size=len(numbers)))
        ids = pa.array([chance.bytes(16).hex() for _ in numbers])
        times = START.timestamp() + numbers * (YEAR.total_seconds() / count)
        own = {
            "id": ids,
            "post_id": pa.array(numbers + 10**18).cast(pa.string()),
            "text": pc.binary_join_element_wise(table["text"], pc.utf8_slice_codeunits(ids, 0, 8), " "),
            "created_at": (times - chance.uniform(0, 600, len(times))).astype("int64") * 10**6,
            "detected_at": times.astype("int64") * 10**6,
        }
        table = pa.table({name: own.get(name, table[name]) for name in table.column_names}).cast(EVENT_SCHEMA)
        with (
            (state / f"events/part-{number:08}.parquet").open("wb") as file,
            events_writer(file, None) as out,
        ):
            out.write_table(table, ROW_GROUP_EVENTS)
    for shelves, total, row in ((STORIES, count // EVENTS_PER_STORY, story), (ALERTS, ALERT_COUNT, alert)):
        for number, first in enumerate(range(0, total, RECORDS_PER_FILE)):
            rows = (
                row(digest(str(n)), START + YEAR * n / total, [real[i] for i in picks], int(size))
                for n in range(first, min(first + RECORDS_PER_FILE, total))
                for picks, size in [(chance.integers(len(real), size=3), 1 + min(chance.zipf(2), 10_000))]
            )
            shelves.write(state, number, rows)


def placed(event: Event) -> Event:
    found = Detection(event.type, event.score, event.actual, event.subject, event.predicate, event.object)
    country, region = locate(event.text, event.place, found) or (None, None)
    return msgspec.structs.replace(event, country=country, region=region)


def shared(record_id: str, start: datetime, examples: list[Event]) -> dict:
    copied = {name: getattr(examples[0], name) for name in ("type", "score", "country", "region")}
    return {
        "id": record_id,
        "start": start,
        "end": start + timedelta(hours=1),
        "examples": examples,
        **copied,
    }


def story(record_id: str, start: datetime, examples: list[Event], size: int) -> dict:
    posts = {"first_post": "1", "last_post": "2", "reports": size, "posts": size, "authors": size}
    record = Story(subject=None, **posts, **shared(record_id, start, examples))
    return to_row(record) | {"event_ids": [example.id for example in examples]}


def alert(record_id: str, start: datetime, examples: list[Event], size: int) -> dict:
    counts = {"observed": size, "expected": 1.0, "raised_at": start}
    return to_row(Alert(kind="spike", **counts, **shared(record_id, start, examples)))


def time_views(state: Path) -> None:
    command = ["tidings", "serve", "--state", str(state), "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server, ThreadPoolExecutor() as pool:
        api = re.search(r"http\S+", server.stderr.readline())[0] + "api/"
        process = psutil.Process(server.pid)

        def seconds(paths: list[str]) -> float:
            started = time.perf_counter()
            for response in pool.map(requests.get, [api + path for path in paths]):
                response.raise_for_status()
            return time.perf_counter() - started

        def timed(paths: list[str]) -> str:
            times, before = [], sum(process.cpu_times()[:2])
            while len(times) < REPEATS and sum(times) < ENOUGH_SECONDS:
                times.append(seconds(paths))
            work = (sum(process.cpu_times()[:2]) - before) / len(times)
            return f"{statistics.median(times):.2f} ({work:.2f})"

        try:
            print(f"The first count after the start took {seconds(['trends']):.1f} s.")
            print("Seconds: the median of up to three (and the server's CPU time).")
            print("| Filter |", " | ".join(VIEWS), "|")
            for name, query in FILTERS.items():
                cells = [timed([f"{path}&{query}" for path in paths]) for paths in VIEWS.values()]
                print(f"| {name} |", " | ".join(cells), "|", flush=True)
            largest = requests.get(f"{api}stories?limit=1").json()[0]["id"]
            for paths in (["health"], ["types", "schema"], [f"stories/{largest}"], ["events?skip=10000"]):
                print(paths[0], timed(paths))
            memory = process.memory_info().rss / 1e6
            events = requests.get(f"{api}health").json()["events"]
            print(
                f"{events:,} events; the server holds {memory:.0f} MB; load average {os.getloadavg()[0]:.1f}"
            )
        finally:
            server.terminate()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("action", choices=["make", "time"])
    parser.add_argument("state", type=Path)
    parser.add_argument("source", type=Path, nargs="?")
    parser.add_argument("--events", type=int, default=5_000_000)
    given = parser.parse_args()
    if given.action == "make":
        make(given.state, given.source, given.events)
    else:
        time_views(given.state)
