"""Deletions and retention in a state folder, through the command line."""

import itertools
import shutil
import time
from pathlib import Path

import pytest
from exports import DID, jetstream
from samples import as_jsonl, stored_events, stored_set_aside, write_jsonl
from services import wait_for
from traces import AUTHOR, BROKEN, ID, ORIGINAL, OTHER, OTHER_ID, SECRET, files_holding, notice, repost, tweet

from tidings.pipeline.sinks.folders import LocalFolder

FILE_PER_POST = ("--batch-size", "1", "--publish-seconds", "0")


def run(cli, *records, flags=()):
    result = cli("run", write_jsonl("posts.jsonl", list(records)), *flags)
    assert result.code == 0, result.err
    return result


def stored_posts(state="tidings-state") -> list[str]:
    return [event["post_id"] for event in stored_events(state)]


@pytest.mark.parametrize(
    "named", [("--post", ID), ("--post", f"https://x.com/a/status/{ID}?s=20"), ("--author", "@wren_okapi")]
)
def test_forget_leaves_no_trace_and_nothing_brings_the_post_back(cli, named):
    records = (repost(3), ORIGINAL, BROKEN, "{other", OTHER, repost(4))
    run(cli, *records, flags=FILE_PER_POST)
    assert {"progress.sqlite", "set-aside.jsonl", "part-00000002.parquet"} < set(files_holding(SECRET))
    assert "Removed 6 events and 1 set-aside record" in cli("forget", *named).err
    assert files_holding(SECRET) == files_holding(AUTHOR) == []
    again = run(cli, *records, repost(5), flags=("--again", "--all-types"))
    assert "Skipped 4 posts deleted or forgotten" in again.err and "holds 1 event." in again.err
    assert (stored_posts(), [record["raw"] for record in stored_set_aside()]) == ([OTHER_ID], ["{other"])
    assert files_holding(SECRET) == []


@pytest.mark.parametrize("place", range(4))
@pytest.mark.parametrize("flags", [(), FILE_PER_POST], ids=["one batch", "many files"])
def test_a_notice_works_wherever_it_comes(cli, place, flags):
    records = [repost(3), ORIGINAL, OTHER]
    records.insert(place, notice(ID))
    assert "Applied 1 delete notice" in run(cli, *records, flags=flags).err
    assert (stored_posts(), files_holding(SECRET)) == ([OTHER_ID], [])


def test_a_deleted_bluesky_account_takes_its_posts_and_its_name(cli):
    run(cli, jetstream("1", 1_750_000_000_000_000, text=f"school closed, {SECRET}"), OTHER)
    run(cli, {"did": DID, "time_us": 1_750_000_000_000_000, "account": {"status": "deleted"}})
    assert (stored_posts(), files_holding(DID)) == ([OTHER_ID], [])


def test_a_notice_opens_only_the_files_that_it_concerns(cli, monkeypatch):
    run(cli, *map(tweet, range(1, 6)), notice(tweet(99)["id"]), flags=FILE_PER_POST)
    opened, real = [], LocalFolder.open
    monkeypatch.setattr(LocalFolder, "open", lambda self, name: opened.append(name) or real(self, name))
    run(cli, *(notice(tweet(number)["id"]) for number in (2, *range(100, 1100))))
    assert [name for name in opened if name.endswith(".parquet")] == ["part-00000002.parquet"]
    assert len(stored_posts()) == 4


def test_a_rows_number_is_not_taken_for_another_files_post(cli):
    first, second, third = (
        {"id": "1", "text": f"school closed in {town}"} for town in ("Ayr", "Bath", "Cork")
    )
    run(cli, first, second, {"id": "2", "text": "RT school closed in…", "repost_of": "1"}, '{"id": "1", "te')
    refused = cli("forget", "--post", "1")
    assert (refused.code, "2 posts have the id 1" in refused.err) == (2, True)
    assert "Removed 2 events and 1 set-aside" in cli("forget", "--post", "1", "--text", first["text"]).err
    assert "Removed 1 event" in cli("forget", "--post", "1").err
    run(cli, first, second, third, flags=["--again"])
    assert [event["text"] for event in stored_events()] == [third["text"]]


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ((), "say what to forget"),
        (("--post", ID, "--state", "mistyped"), "holds no files"),
        (("--post", "1.26E+18"), "rounded"),
        (("--author", " @"), "empty"),
        (("--author", "wren.bsky.social"), "DID"),
        (("--author", "ben", "--text", "x"), "exactly one --post"),
        (("--purge-topics",), "needs --kafka"),
    ],
)
def test_a_request_that_would_do_nothing_is_refused(cli, workdir, arguments, reason):
    (workdir / "tidings-state").mkdir()
    result = cli("forget", *arguments)
    assert (result.code, reason in result.err, len(list(workdir.rglob("*")))) == (2, True, 1)


def test_forget_works_beside_a_run_and_reaches_what_it_has_not_published(cli, spawn, redis):
    process = spawn("run", "-", "--redis", redis.url)

    def send(*records):
        process.stdin.write(as_jsonl(list(records)))
        process.stdin.flush()

    send(ORIGINAL, repost(3), BROKEN, "{other")
    assert "Set aside" in process.stderr.readline()
    assert "progress.sqlite-wal" in files_holding(SECRET)
    assert "Removed 4 events" in cli("forget", "--author", AUTHOR).err
    assert files_holding(SECRET) == []
    wait_for(lambda: SECRET not in repr(redis.client.xrange("tidings:events")))
    send(repost(4), ORIGINAL, OTHER)
    process.communicate()
    assert (process.returncode, stored_posts(), files_holding(SECRET)) == (0, [OTHER_ID], [])
    deletion, event = cli("subscribe", "--redis", redis.url, "--from-start", "--until-idle", "0").records
    assert (deletion["op"], len(deletion["events"]), event["post_id"]) == ("delete", 4, OTHER_ID)


def test_a_forget_that_is_killed_at_any_step_is_finished_by_the_next_run(cli, killed):
    run(cli, repost(3), OTHER, flags=("--state", "before"))
    run(cli, ORIGINAL, BROKEN, flags=("--state", "before"))
    removed = []
    for step in itertools.count(1, 4):
        state = shutil.copytree("before", f"killed-at-{step}")
        if not killed(step, "forget", "--author", AUTHOR, "--state", state):
            break
        ids = [event["id"] for event in stored_events(state)]
        assert len(ids) == len(set(ids)) and OTHER_ID in stored_posts(state)
        run(cli, OTHER, flags=("--state", state))
        removed.append(stored_posts(state) == [OTHER_ID] and not files_holding(SECRET, state))
    assert len(removed) > 4 and all(removed[1:])  # the first kill comes before the request is saved


@pytest.mark.parametrize("command", [("forget",), ("run", "empty.jsonl")])
def test_retention_counts_from_when_a_record_was_stored(cli, monkeypatch, command):
    write_jsonl("empty.jsonl", [tweet(9, "no event")])
    run(cli, ORIGINAL | {"created_at": "2020-03-16"}, BROKEN)
    assert cli(*command, "--keep-days", "30").code == 0
    assert len(stored_posts()) == 2 and stored_set_aside()
    later = time.time() + 31 * 86_400
    monkeypatch.setattr(time, "time", lambda: later)
    assert "Removed 2" in cli(*command, "--keep-days", "30").err
    assert (stored_posts(), files_holding(SECRET)) == ([], [])
    assert not Path("tidings-state/set-aside.jsonl").exists()


@pytest.mark.parametrize("how", ["forget", "notice", "retention"])
def test_stories_and_corrections_lose_the_text_too(cli, monkeypatch, how):
    run(cli, *(post | {"created_at": "2020-03-25T14:30:00Z"} for post in (ORIGINAL, repost(3), repost(4))))
    assert cli("corrections", "wrong", stored_events()[0]["id"]).code == 0
    assert SECRET in cli("stories", "--json").out and SECRET in cli("corrections", "list", "--json").out
    if how == "forget":
        cli("forget", "--author", AUTHOR)
    elif how == "notice":
        run(cli, notice(ID))
    else:
        later = time.time() + 2 * 86_400
        monkeypatch.setattr(time, "time", lambda: later)
        cli("forget", "--keep-days", "1")
    assert files_holding(SECRET) == files_holding(AUTHOR) == []


def test_events_without_text_hold_no_words_or_names_and_can_still_be_forgotten(cli):
    linked = ORIGINAL | {"url": f"https://x.com/{AUTHOR}/status/{ID}"}
    skeet = jetstream("1", 1_750_000_000_000_000, text=f"school closed, {SECRET}")
    run(cli, linked, repost(3), skeet, BROKEN, OTHER, flags=["--no-keep-text"])
    assert [files_holding(words) for words in (SECRET, AUTHOR, DID, "masks")] == [[]] * 4
    assert stored_events()[0]["subject"] == {"concept": "SCHOOL", "text": "", "start": 0, "end": 6}
    assert len(cli("events", "--json").records) == 6
    assert "Removed 5 events" in cli("forget", "--author", AUTHOR, "--author", DID).err
    assert stored_posts() == [OTHER_ID]
