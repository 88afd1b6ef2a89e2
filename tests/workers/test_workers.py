"""The workers, one after another, against a broker and Redis."""

import json
from collections import Counter
from contextlib import closing

import pytest
from deployment import Deployment, comparable
from kafka import KafkaConsumer
from keyword_model import POISON
from samples import events, posts, write_jsonl
from services import wait_for

from tidings.model import Detector
from tidings.pipeline.kafka.messages import MAX_POST_BYTES
from tidings.pipeline.records import to_json
from tidings.workers.monitor import Monitor

UNTIL_IDLE = ("--until-idle", "0")
SINKS = (("sink", "redis"), ("sink", "parquet"))


def catch_up(cli, *commands):
    for command in commands:
        result = cli(*command, *UNTIL_IDLE)
        assert (result.code, result.out) == (0, ""), result.err


def test_both_sinks_hold_what_detect_prints_once_however_often_it_is_sent(cli, deployment):
    file = write_jsonl("posts.jsonl", [*posts(200), {"text": "&amp;amp; 😷 school closed", "author": "ann"}])
    expected = comparable(cli("detect", file).records)
    for again in ((), ("--again",)):
        assert cli("ingest", "replay", file, *again).code == 0
        catch_up(cli, ["infer"], *SINKS)
        assert comparable(deployment.in_redis()) == comparable(deployment.in_parquet()) == expected
    assert len(deployment.topic("events")) == 2 * len(expected) == 402
    assert Counter(event["type"] for event in deployment.in_redis("events:CLOSE")) == {"SCHOOL CLOSE": 101}
    lags = {one["part"]: one["figures"].get("lag") for one in cli("status", "--json").records}
    assert lags["infer"] == lags["sink-redis"] == lags["sink-parquet"] == 0


def test_any_client_can_read_events_by_header_and_counts_by_minute(cli, deployment):
    timed = [{"text": "school closed", "created_at": f"2020-03-16T10:0{n // 2}:3{n}Z"} for n in range(3)]
    cli("ingest", "replay", write_jsonl("posts.jsonl", [*timed, {"text": "no time"}]))
    catch_up(cli, ["infer", "--all-types"])
    minutes = Counter()
    for record in deployment.topic("counts"):
        minutes.update({count["minute"]: count["posts"] for count in record["counts"]})
    assert minutes == {"2020-03-16T10:00:00Z": 2, "2020-03-16T10:01:00Z": 1, None: 1}
    options = {"bootstrap_servers": deployment.cluster.address, "auto_offset_reset": "earliest"}
    with closing(KafkaConsumer(f"{deployment.prefix}.events", **options)) as consumer:
        (record, *_), *_ = wait_for(lambda: consumer.poll(1000)).values()
    assert record.headers == [("type", b"SCHOOL CLOSE"), ("predicate", b"CLOSE")]


def test_infer_skips_and_counts_posts_in_another_language(cli, deployment, monkeypatch):
    monitor = Monitor()
    monkeypatch.setattr("tidings.workers.monitor.Monitor", lambda: monitor)
    marked = [{"text": f"school closed {lang}", "lang": lang} for lang in ("en", "es")]
    cli("ingest", "replay", write_jsonl("posts.jsonl", marked))
    catch_up(cli, ["infer", "--all-types"])
    assert [event["text"] for event in deployment.topic("events")] == ["school closed en"]
    assert b"tidings_other_language_posts_total 1.0" in monitor.answer("/metrics")[1]


def test_replay_resumes_a_grown_file_and_sends_a_changed_one_whole(cli, deployment):
    def sent_after(records):
        assert cli("ingest", "replay", write_jsonl("posts.jsonl", records)).code == 0
        return len(deployment.topic("posts"))

    assert sent_after([]) == 0
    assert sent_after(posts(5)) == sent_after(posts(5)) == 5
    assert "--again" in cli("ingest", "replay", "posts.jsonl").err
    assert sent_after(posts(8)) == 8
    assert sent_after([*posts(2), *posts(7, start=20)]) == 17
    prefix = f"{deployment.prefix}-other"
    assert cli("ingest", "replay", "posts.jsonl", "--prefix", prefix).code == 0
    other = Deployment(deployment.cluster.address, deployment.redis, deployment.state, prefix=prefix)
    assert len(other.topic("posts")) == 9
    other.delete_topics()


def test_a_long_replay_says_how_far_it_is(cli, deployment, monkeypatch):
    monkeypatch.setattr("tidings.workers.replay._REPORT_SECONDS", 0)
    logged = cli("ingest", "replay", write_jsonl("posts.jsonl", posts(3))).err.splitlines()
    assert json.loads(logged[-2])["percent_of_file"] == 100


def test_replay_reads_a_pipe_and_the_sample(cli, deployment, spawn):
    process = spawn("ingest", "replay", "-")
    process.stdin.write(json.dumps(posts(1)[0]) + "\n")
    process.stdin.flush()
    wait_for(lambda: deployment.topic("posts"), process)
    process.communicate()
    assert process.returncode == cli("ingest", "replay", "--sample", "--speed", "1e9").code == 0
    assert len(deployment.topic("posts")) > 100


def test_bad_records_are_listed_with_reasons_and_can_be_sent_again(cli, deployment):
    huge = {"text": "school closed", "url": "u" * MAX_POST_BYTES}
    long = {"text": "school closed \x1b[31m" + "!" * 200}
    cli("ingest", "replay", write_jsonl("posts.jsonl", [*posts(4), "{", huge, long, {"text": POISON}]))
    foreign = [b'{"id": "1", "text": "\xff"}', None, b'{"text": "a"}', b'{"schema": 2}', b'{"op": "merge"}']
    usable = b'{"id": "theirs", "text": "school closed", "created_at": "2020-03-16T12:00:00+02:00"}'
    deployment.send("posts", [*foreign, usable])
    catch_up(cli, ["infer", "--max-post-chars", "100"])
    times = {event["post_id"]: event["created_at"] for event in deployment.topic("events")}
    assert times["theirs"] == "2020-03-16T10:00:00Z"
    dead = cli("dead", "list", "--json").records
    assert Counter(record["stage"] for record in dead) == {"ingest": 2, "infer": 7}
    for reason in (
        "limit in Kafka",
        "--max-post-chars",
        "poisoned",
        "UTF-8",
        "field `id`",
        "schema",
        "its op",
    ):
        assert sum(reason in record["reason"] for record in dead) == 1, reason
    assert "tidings dead list" in cli("status").out

    result = cli("dead", "retry")
    assert ("Sent 6 records" in result.err, "Passed over 3" in result.err) == (True, True)
    wait_for(lambda: cli("dead", "list").out == "")  # a broker applies a commit just after answering it
    catch_up(cli, ["infer"])
    assert len(deployment.topic("events")) == 6
    assert len(cli("dead", "list", "--json").records) == 5
    listing = cli("dead", "list", "--all").out
    assert (len(listing.splitlines()), "\x1b" in listing) == (14, False)


def test_a_bad_event_does_not_stop_a_sink(cli, deployment):
    good, other = map(to_json, events(2))
    too_far = other.replace(b'"end":6', b'"end":99999999999')
    deployment.send("events", [b"{", too_far, good])
    catch_up(cli, *SINKS)
    assert len(deployment.in_redis()) == len(deployment.in_parquet()) == 1
    assert Counter(record["stage"] for record in deployment.topic("dead")) == {
        "sink-redis": 2,
        "sink-parquet": 2,
    }
    assert "Sent 4 records" in cli("dead", "retry").err


def test_a_model_that_always_fails_stops_infer_and_blames_no_post(cli, deployment, monkeypatch):
    cli("ingest", "replay", write_jsonl("posts.jsonl", posts(4)))
    monkeypatch.setattr(Detector, "detect", lambda *_, **__: 1 / 0)
    result = cli("infer", *UNTIL_IDLE)
    assert (result.code, "fails on any text" in result.err, deployment.topic("dead")) == (1, True, [])


def test_a_sink_whose_offset_is_not_in_the_topic_starts_again_and_says_so(cli, deployment):
    deployment.send("events", map(to_json, events(3)))
    topic = deployment.cluster.topics(create=False)["events"]
    offsets = {f"{topic.identity}:{number}": 1000 for _, number in topic.partitions}
    deployment.redis.client.hset(f"{deployment.prefix}:offsets", mapping=offsets)
    assert "no longer has offset 1000" in cli("sink", "redis", *UNTIL_IDLE).err
    assert len(deployment.in_redis()) == 3


@pytest.mark.parametrize("files", [(), ("posts.jsonl",)])
def test_a_suggested_type_is_previewed_added_and_backfilled(cli, deployment, files):
    closings = [{"text": f"Acme closed, and the school closed #{number}"} for number in range(3)]
    copies = [{"id": number, "text": "school donated masks"} for number in range(5)]
    cli("ingest", "replay", write_jsonl("posts.jsonl", [*closings, *copies]))
    catch_up(cli, ["infer"])
    (suggestion,) = cli("types", "suggest", *files, "--json").records
    assert (suggestion["type"], suggestion["texts"]) == ("COMPANY CLOSE", 3)
    assert len(cli("types", "preview", "COMPANY CLOSE", *files).out.splitlines()) == 3
    cli("types", "add", "COMPANY CLOSE")
    assert cli("types", "suggest", *files).out == ""
    for _ in range(2):
        assert cli("types", "backfill", "COMPANY CLOSE", *files).code == 0
    catch_up(cli, SINKS[0])
    found = Counter((event["type"], event["registry_version"]) for event in deployment.in_redis())
    assert found == {("SCHOOL CLOSE", 1): 3, ("COMPANY CLOSE", 2): 3}
    assert deployment.counted_posts() == 8
