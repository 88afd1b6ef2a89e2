"""`tidings evaluate`."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from tidings.workers.commands import options
from tidings.workers.terminal import counted, emit, printable


def evaluate(
    context: typer.Context,
    file: Annotated[Path, Argument(metavar="FILE", help="Labelled posts, as JSON Lines.")],
    types: Annotated[
        Path | None, Option(metavar="FILE", help="Also score these types, one a line, on their own.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
    model: options.Model = None,
    threshold: options.Threshold = None,
    threads: options.Threads = None,
    device: options.Device = None,
    first_stage: options.FirstStage = None,
    int8: options.Int8 = None,
    config: options.Config = None,
) -> None:
    """Score a model on labelled posts: overall, seen and unseen, by type, and its calibration."""
    from tidings.model import Checkpoint, Detector, ModelError, evaluation
    from tidings.model.labels import read_labelled, read_type_names

    settings = options.settings_from(context)
    checkpoint = Checkpoint.open(settings.model)
    posts = read_labelled(file, checkpoint.ontology)
    listed = read_type_names(types, checkpoint.ontology) if types else None
    if checkpoint.architecture.preset == "thesis":
        posts = [post for post in posts if len(post.actual_types) == 1]  # its task has one label a post
    if not posts:
        raise ModelError(f"{file}: no posts that this model can be scored on")
    detector = Detector(
        checkpoint,
        threads=settings.threads,
        device=settings.device,
        first_stage=settings.first_stage,
        int8=settings.int8,
    )
    detections = detector.detect([post.text for post in posts], threshold=settings.threshold)
    report = {"model": checkpoint.name} | evaluation.evaluate(
        posts, detections, checkpoint.seen_types, listed
    )
    lines = [json.dumps(report)] if as_json else map(printable, _report_lines(report))
    emit(line.encode() for line in lines)


def _report_lines(report: Mapping[str, Any]) -> Iterator[str]:
    yield f"{report['model']} on {counted(report['posts'], 'post')}"
    titles = {"type": "all types", "predicate": "predicates", "seen": "seen types", "unseen": "unseen types"}
    titles |= {"listed": "listed types"}
    yield from _table({title: report[key] for key, title in titles.items() if key in report})
    if report["false_alarms"] is not None:
        yield f"False alarms: {report['false_alarms']}% of the random posts that hold no event"
    if (error := report["calibration"]["expected_error"]) is not None:
        yield f"Expected calibration error: {error}"
        for row in report["calibration"]["bins"]:
            yield f"  mean score {row['mean_score']:.2f}: {row['right']:.0%} right, of {row['events']:,}"
    yield from _table(dict(sorted(report["by_type"].items(), key=lambda item: -item[1]["gold"])))


def _table(rows: Mapping[str, Mapping[str, float]]) -> Iterator[str]:
    width = max(map(len, rows), default=0)
    yield ""
    yield f"{'':{width}}  precision  recall     F1  labelled   found"
    for name, row in rows.items():
        yield (
            f"{name:{width}}  {row['precision']:9.1f}  {row['recall']:6.1f}  {row['f1']:5.1f}"
            f"  {row['gold']:8,}  {row['found']:6,}"
        )
    yield ""
