"""Invented posts for the keyword model, and ways to read back what a run stored."""

import json
from datetime import UTC, datetime
from pathlib import Path

import pyarrow.parquet as pq

from tidings.model import Span
from tidings.pipeline.records import Event, digest

TEXTS = ("Acme donated masks", "lovely weather", "The school closed, and Acme donated masks", "school closed")


def posts(count: int, start: int = 0) -> list[dict]:
    """Posts that hold one event each, on average."""
    return [
        {"id": str(number), "text": f"{TEXTS[number % len(TEXTS)]} #{number}", "created_at": "2020-03-16"}
        for number in range(start, start + count)
    ]


def events(count: int, start: int = 0) -> list[Event]:
    """Every other one is a donation."""
    made = []
    for number in range(start, start + count):
        subject, predicate = ("COMPANY", "DONATE") if number % 2 else ("SCHOOL", "CLOSE")
        made.append(
            Event(
                id=digest(str(number)),
                type=f"{subject} {predicate}",
                score=0.9,
                actual=True,
                subject=Span(subject, "it", 0, 2),
                predicate=Span(predicate, "did", 3, 6),
                object=None,
                post_id=str(number),
                text="it did",
                time_precision="second",
                source="file",
                detected_at=datetime(2020, 3, 16, tzinfo=UTC),
                model="keywords",
                registry_version=1,
                **dict.fromkeys(("created_at", "author", "url", "place", "repost_of")),
            )
        )
    return made


def as_jsonl(records: list[dict | str]) -> str:
    """A string stands for itself, so that a line can be broken on purpose."""
    return "".join((record if isinstance(record, str) else json.dumps(record)) + "\n" for record in records)


def write_jsonl(name: str, records: list[dict | str]) -> str:
    Path(name).write_text(as_jsonl(records), "utf-8")
    return name


def stored_events(state: str = "tidings-state") -> list[dict]:
    """Without the time of detection, so that runs can be compared."""
    return pq.read_table(Path(state) / "events").drop_columns("detected_at").to_pylist()


def stored_set_aside(state: str = "tidings-state") -> list[dict]:
    return [json.loads(line) for line in (Path(state) / "set-aside.jsonl").read_bytes().splitlines()]
