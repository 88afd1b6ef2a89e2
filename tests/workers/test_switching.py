"""Switching checkpoints under running processes, with the real model."""

import itertools
import json
import os
import shutil
from pathlib import Path

from lessons import DONATION, EVACUATE, EVACUATION, copy_of_shipped
from samples import as_jsonl, stored_events, write_jsonl
from services import wait_for

from tidings.model import Checkpoint
from tidings.model.checkpoint import INT8_GRAPH
from tidings.pipeline.records import Post, to_json

SHIPPED_NAME = Checkpoint.open().name


def test_a_worker_switches_learns_and_goes_back_without_losing_a_post(real_cli, deployment, spawn):
    numbers = itertools.count()

    def send(text: str = DONATION) -> list[dict]:
        """One post's events. The stream never pauses for a switch, since every wait below calls this."""
        post = Post(id=str(next(numbers)), text=text)
        deployment.send("posts", [to_json(post), to_json(Post(id=f"{post.id}+", text=DONATION))])
        found = wait_for(lambda: after(f"{post.id}+"), worker)
        return [event for event in found if event["post_id"] == post.id]

    def after(post_id: str) -> list[dict]:
        events = deployment.topic("events")
        return events if any(event["post_id"] == post_id for event in events) else []

    def wait_for_model(name: str) -> None:
        wait_for(lambda: send()[0]["model"] == name)

    second, broken = copy_of_shipped("second", "second"), copy_of_shipped("broken", "broken")
    real_cli("model", "use", str(broken))
    (broken / INT8_GRAPH).write_bytes(b"torn")
    with Path("log").open("w") as log:
        worker = spawn("infer", "--threads", "1", stderr=log, env=os.environ | {"REAL_MODEL": "1"})
    assert send()[0]["model"] == SHIPPED_NAME
    real_cli("model", "use", str(second))
    wait_for_model("second")
    real_cli("concepts", "add", *EVACUATE)
    wait_for(lambda: any("EVACUATE" in event["type"] for event in send(EVACUATION)))
    real_cli("model", "back")
    wait_for(lambda: "going on with second" in Path("log").read_text(), worker)
    assert send()[0]["model"] == "second"
    real_cli("model", "back")
    wait_for_model(SHIPPED_NAME)
    assert any("EVACUATE" in event["type"] for event in send(EVACUATION))
    ids = [event["id"] for event in deployment.topic("events")]
    assert (deployment.counted_posts(), len(ids)) == (2 * next(numbers), len(set(ids)))
    errors = [
        line for line in map(json.loads, Path("log").read_text().splitlines()) if line["level"] == "error"
    ]
    assert errors and all("The model broken cannot be used" in line["message"] for line in errors)


def test_a_run_switches_even_while_no_post_comes(real_cli, spawn):
    second = copy_of_shipped("second", "second")
    with Path("log").open("w") as log:
        flags = "--threads", "1", "--publish-seconds", "0"
        run = spawn("run", "-", *flags, stderr=log, env=os.environ | {"REAL_MODEL": "1"})
    print(as_jsonl([{"id": "1", "text": DONATION}]), end="", file=run.stdin, flush=True)
    wait_for(lambda: list(Path("tidings-state/events").glob("part-*1.parquet")), run)
    real_cli("model", "use", "second")
    wait_for(lambda: "Switched from" in Path("log").read_text(), run)
    run.communicate(as_jsonl([{"id": "2", "text": DONATION}]))
    assert {(e["post_id"], e["model"]) for e in stored_events()} == {("1", SHIPPED_NAME), ("2", "second")}

    file = write_jsonl("posts.jsonl", [{"text": DONATION}])
    assert real_cli("detect", file).records[0]["model"] == "second"
    assert [one["name"] for one in real_cli("model", "list", "--json").records] == ["second", SHIPPED_NAME]
    (second / INT8_GRAPH).write_bytes(b"torn")
    assert "is damaged" in real_cli("model", "use", "second").err
    shutil.rmtree(second)
    result = real_cli("detect", file)
    assert (result.records[0]["model"], "second cannot be used here" in result.err) == (SHIPPED_NAME, True)
    assert [real_cli("model", "back").code for _ in range(2)] == [0, 2]
