"""Stories and alerts through the commands: `run`, the worker, webhooks, Redis and deletions."""

import json
import os
import signal
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from findings import posts_with_a_burst, webhook
from samples import write_jsonl


@pytest.fixture
def file(workdir):
    return write_jsonl("posts.jsonl", posts_with_a_burst())


def findings(cli, state="tidings-state"):
    with closing(sqlite3.connect(f"{state}/analysis.sqlite")) as database:
        (posts,) = database.execute("SELECT sum(posts) FROM volumes WHERE grain = 60").fetchone()
    alerts, stories = (cli(name, "--json", "--state", state).records for name in ("alerts", "stories"))
    return posts, [(a["type"], a["end"], a["observed"]) for a in alerts], [s["reports"] for s in stories]


EXPECTED = 64, [("COMPANY DONATE PPE", "2021-03-01T12:25:00Z", 6)], [12]


def on_redis(redis, prefix="tidings"):
    return [json.loads(fields[b"alert"]) for _, fields in redis.client.xrange(f"{prefix}:alerts")]


def files_holding(text):
    return [path for path in Path("tidings-state").rglob("*") if path.is_file() and text in path.read_bytes()]


def test_the_sample_shows_a_story_and_an_alert(real_cli):
    said = real_cli("run").err
    assert "tidings stories" in said and "tidings alerts" in said
    (alert,) = real_cli("alerts", "--json").records
    assert alert["type"] == "HOSPITAL SHORTAGE EQUIPMENT"
    (story,) = real_cli("stories", "* DONATE *", "--json").records
    assert "Brindlewick" in story["subject"] and story["reports"] >= 4


def test_a_file_that_is_newest_first_or_run_again_gives_the_same(cli, file):
    backwards = write_jsonl("backwards.jsonl", posts_with_a_burst()[::-1])
    assert "Alert: COMPANY DONATE PPE: 6 reports" in cli("run", backwards, "--batch-size", "9").err
    assert "Alert:" not in cli("run", file, "--again").err
    assert findings(cli) == EXPECTED
    story_id = cli("stories").out.splitlines()[1].split()[0]
    assert len(cli("stories", "--id", story_id, "--json").records) == 12
    assert len(cli("alerts", "--csv").out.splitlines()) == 2
    assert cli("stories", "--id", "nothing").code == cli("alerts", "--state", "nowhere").code == 2


@pytest.mark.parametrize(
    "fault",
    [
        "after tidings.pipeline.analysis.analysis:Analysis.add_before_ledger 2",
        "before tidings.pipeline.analysis.analysis:Analysis.confirm 3",
        "after tidings.pipeline.analysis.analysis:Analysis.judge 1",
    ],
)
def test_a_killed_run_counts_and_alerts_once(cli, spawn, file, fault):
    with webhook() as (url, received):
        command = ("run", file, "--batch-size", "30", "--webhook", url)
        assert spawn(*command, env=os.environ | {"FAULT": fault}).wait() == -signal.SIGKILL
        assert cli(*command).code == 0
    assert findings(cli) == EXPECTED
    assert {key for key, _ in received} == {cli("alerts", "--json").records[0]["id"]}


def test_webhooks_are_retried_and_their_secrets_and_posts_stay_harmless(cli, file):
    with webhook(500) as (url, plain), webhook() as (slack_url, slack), webhook(400) as (refusing, refused):
        result = cli("run", file, "--webhook", url, "--slack-webhook", slack_url, "--webhook", refusing)
    (alert,) = cli("alerts", "--json").records
    assert plain == [(alert["id"], alert)] * 2 and len(refused) == 1
    message = json.dumps(slack[0][1])
    assert len(slack) == 1 and "&lt;!channel&gt; &amp;" in message and "<!" not in message
    assert "status 500" in result.err and "Gave up" in result.err
    assert "hush" not in result.err and not files_holding(b"hush")
    mistyped = cli("run", file, "--webhook", "hooks.example/hush")
    assert mistyped.code == 2 and "hush" not in mistyped.err


def test_the_next_run_sends_what_a_webhook_missed(cli, file, monkeypatch):
    monkeypatch.setattr("tidings.pipeline.analysis.courier._PATIENCE_SECONDS", 0)
    monkeypatch.setattr("tidings.pipeline.analysis.courier._FIRST_WAIT_SECONDS", 100)
    with webhook(503) as (url, received):
        assert "not yet sent" in cli("run", file, "--webhook", url).err
        for _ in range(2):
            cli("run", file, "--webhook", url)
    assert len(received) == 2


def test_a_forgotten_post_leaves_stories_alerts_and_redis(cli, file, redis):
    cli("run", file, "--redis", redis.url)
    (alert,) = cli("alerts", "--json").records
    assert on_redis(redis) == [alert]
    example = alert["examples"][-1]
    assert cli("forget", "--author", example["author"], "--redis", redis.url).code == 0
    assert findings(cli) == (*EXPECTED[:2], [11])
    assert example["text"] not in cli("alerts", "--json").out + cli("stories", "--json").out
    assert on_redis(redis) == [] and not files_holding(example["text"][-20:].encode())
    assert cli("forget", "--keep-days", "0.000000001").code == 0
    assert findings(cli) == (*EXPECTED[:2], []) and cli("alerts", "--json").records[0]["examples"] == []


def test_a_watch_that_cannot_be_read_is_refused_before_any_work(cli, file):
    result = cli("run", file, "--watch", "SCHOOL CLOSE in Averlund")
    assert result.code == 2 and "not a known country" in result.err


def test_the_worker_gives_the_same_through_a_crash_and_follows_deletions(cli, deployment, worker, file):
    cli("ingest", "replay", file)
    cli("infer", "--until-idle", "0")
    deployment.send("counts", [b"broken"])
    fault = "after tidings.pipeline.analysis.analysis:Analysis.add 1"
    assert worker("analyse", FAULT=fault).wait() == -signal.SIGKILL
    assert cli("analyse", "--until-idle", "0").code == 0
    assert findings(cli) == EXPECTED and deployment.lag("analyse", "events") == 0
    assert on_redis(deployment.redis, deployment.prefix) == cli("alerts", "--json").records
    author = cli("stories", "--json").records[0]["examples"][0]["author"]
    deployment.send("events", [json.dumps({"op": "delete", "author": author}).encode()])
    assert cli("analyse", "--until-idle", "0").code == 0
    assert findings(cli) == (*EXPECTED[:2], [11])
