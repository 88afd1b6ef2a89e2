"""Deletions and retention through Kafka, the sinks and Redis."""

import json
from contextlib import closing

from kafka.admin import ConfigResource
from samples import write_jsonl
from traces import AUTHOR, BROKEN, ID, ORIGINAL, OTHER, OTHER_ID, SECRET, files_holding, notice, repost

from tidings.pipeline.kafka.reading import offset_ranges, read_ranges

SINKS = (("sink", "redis"), ("sink", "parquet"))
REPOSTS = list(map(repost, range(3, 12)))


def catch_up(cli, *commands):
    for command in commands:
        result = cli(*command, "--until-idle", "0")
        assert result.code == 0, result.err


def replay(cli, *records):
    assert cli("ingest", "replay", write_jsonl("posts.jsonl", list(records)), "--again").code == 0


def assert_only_the_other_is_left(deployment):
    for events in (deployment.in_parquet(), deployment.in_redis(), deployment.in_redis("events:CLOSE")):
        assert [event["post_id"] for event in events] == [OTHER_ID]
    assert files_holding(SECRET) == deployment.in_redis("events:DONATE") == []


def test_a_notice_reaches_reposts_on_every_partition_dead_records_and_subscribers(cli, deployment):
    replay(cli, ORIGINAL, *REPOSTS, OTHER, BROKEN, "{other")
    catch_up(cli, ["infer"], *SINKS)
    ranges = offset_ranges(deployment.cluster, deployment.cluster.topics(create=False)["events"])
    assert (
        len({one.partition for one in read_ranges(deployment.cluster, ranges) if ID.encode() in one.value})
        == 2
    )
    replay(cli, notice(ID), notice(repost(99)["id"]))
    catch_up(cli, ["infer"], *SINKS)
    assert_only_the_other_is_left(deployment)
    assert [dead["raw"] for dead in deployment.topic("dead")] == ["{other"]
    assert [dead["raw"] for dead in cli("dead", "list", "--json").records] == ["{other"]
    _, deletion = cli("subscribe", "SCHOOL CLOSE", "--from-start", "--until-idle", "0").records
    assert (deletion["op"], deletion["id"], len(deletion["events"])) == ("delete", ID, 20)

    sent = json.dumps(deployment.topic("events")).count(SECRET)
    replay(cli, ORIGINAL, repost(50))
    catch_up(cli, ["infer"])
    assert json.dumps(deployment.topic("events")).count(SECRET) == sent
    replay(cli, ORIGINAL, repost(51))
    catch_up(cli, ["infer", "--all-types"], *SINKS)  # it has no Redis to ask
    assert_only_the_other_is_left(deployment)


def test_forget_by_author_needs_only_kafka_and_can_purge_its_topics(cli, deployment, monkeypatch):
    replay(cli, *REPOSTS, ORIGINAL, OTHER, BROKEN)
    catch_up(cli, ["infer", "--no-keep-text"], *SINKS)
    assert len(deployment.in_parquet()) == 21 and SECRET not in json.dumps(deployment.topic("events"))
    with monkeypatch.context() as elsewhere:
        elsewhere.delenv("TIDINGS_REDIS")
        elsewhere.delenv("TIDINGS_STATE")
        elsewhere.chdir(deployment.state / "events")
        assert "removed 1 dead record" in cli("forget", "--author", AUTHOR).err
    catch_up(cli, *SINKS)
    assert_only_the_other_is_left(deployment)

    replay(cli, OTHER)
    assert cli("forget", "--purge-topics", "--keep-days", "2").code == 0
    left = [record for kind in ("posts", "events", "dead") for record in deployment.topic(kind)]
    assert [record.get("op") or record["id"] for record in left] in (
        [OTHER_ID, "delete"],
        ["delete", OTHER_ID],
    )
    assert AUTHOR.lower() not in json.dumps(left).lower()
    name = deployment.cluster.name("dead")
    with closing(deployment.cluster.admin()) as admin:
        configs = admin.describe_configs([ConfigResource("topic", name)])["topic"][name]
    assert configs["retention.ms"]["value"] == str(2 * 86_400_000)
