"""Real processes, really killed."""

import itertools
import random
import signal
import time
from pathlib import Path

from keyword_model import POISON
from samples import as_jsonl, posts, stored_events, stored_set_aside, write_jsonl


def with_bad_records(records: list[dict], every: int) -> list[dict | str]:
    mixed: list[dict | str] = list(records)
    for place in range(every, len(records), every):
        mixed[place:place] = ["broken", {"text": f"{POISON} {place}"}, records[0]]
    return mixed


def assert_like_the_unbroken_run(state: str) -> None:
    assert stored_events(state) == stored_events("unbroken")
    assert stored_set_aside(state) == stored_set_aside("unbroken")
    assert not list(Path(state).rglob("*.tmp"))


def assert_readers_see_only_true_events(state: str) -> None:
    if list(Path(state).glob("events/*.parquet")):
        visible = stored_events(state)
        assert visible == stored_events("unbroken")[: len(visible)]


def test_a_kill_at_each_commit_step_loses_and_doubles_nothing(cli, killed):
    file = write_jsonl("posts.jsonl", with_bad_records(posts(8), every=5))
    command = ("run", file, "--batch-size", "6", "--events-per-file", "4", "--state")
    cli(*command, "unbroken")
    kinds = set()
    for step in itertools.count(1):
        state = f"killed-at-{step}"
        if not (kind := killed(step, *command, state)):
            break
        kinds.add(kind)
        assert_readers_see_only_true_events(state)
        assert cli(*command, state).code == 0
        assert_like_the_unbroken_run(state)
    assert kinds == {"commit", "fsync", "rename"}


def test_kills_at_random_moments_lose_and_double_nothing(cli, spawn):
    records = with_bad_records(posts(3000), every=170)
    command = ("run", "-", "--batch-size", "25", "--events-per-file", "100", "--state", "killed")
    cli("run", write_jsonl("<stdin>", records), "--state", "unbroken")
    chance = random.Random(1)
    # The pipe holds under a thousand posts, so the write returns while the process is busy with the last.
    for count in sorted(chance.sample(range(1200, len(records)), 7)):
        process = spawn(*command)
        process.stdin.write(as_jsonl(records[:count]))
        process.stdin.flush()
        time.sleep(chance.uniform(0, 0.05))
        process.kill()
        assert process.wait() == -signal.SIGKILL
        assert_readers_see_only_true_events("killed")
    process = spawn(*command)
    process.communicate(as_jsonl(records))
    assert process.returncode == 0
    assert_like_the_unbroken_run("killed")
