"""Workers that are killed, frozen, slowed and rebalanced, beside a Redis that loses its last writes."""

import os
import random
import shutil
import signal
import threading
import time
from contextlib import closing
from unittest.mock import Mock

import psutil
import pytest
import stand_in
from deployment import comparable
from kafka.coordinator.consumer import ConsumerCoordinator
from samples import events, posts, write_jsonl
from services import wait_for

from tidings.pipeline.errors import Overtaken, Unavailable
from tidings.pipeline.kafka.member import Member
from tidings.pipeline.kafka.publisher import Publisher
from tidings.pipeline.records import to_json
from tidings.workers.infer import InferStage

PRODUCER = "kafka:KafkaProducer"
TRANSACTION_STEPS = (
    f"after {PRODUCER}.flush",  # sent, but not committed
    f"after {PRODUCER}.commit_transaction",
)
FAULTS = {
    ("ingest", "replay", "posts.jsonl", "--rate", "500"): TRANSACTION_STEPS,
    ("infer", "--batch-tokens", "300"): (
        f"before {PRODUCER}.begin_transaction",
        f"before {PRODUCER}.send_offsets_to_transaction",
        *TRANSACTION_STEPS,
    ),
    ("sink", "redis"): (
        "before tidings.pipeline.redis.feed:Feed.deliver",
        "after tidings.pipeline.redis.feed:Feed.deliver",
    ),
    ("sink", "parquet", "--events-per-file", "20"): ("before os:link", "after os:link"),
}


def test_a_kill_at_each_commit_step_loses_and_doubles_nothing(cli, deployment, worker):
    file = write_jsonl("posts.jsonl", [*posts(600), "broken"])
    chance = random.Random(1)
    for command, steps in FAULTS.items():
        command = (*command, "--worker-id", "one")
        for step in steps:
            # The parquet sink's first link is the file of columns, and one call can be all of Redis's work.
            call = {"redis": 1, "parquet": 2}.get(command[1]) or chance.randint(1, 3)
            assert worker(*command, FAULT=f"{step} {call}").wait() == -signal.SIGKILL
        assert cli(*command, *(() if command[0] == "ingest" else ("--until-idle", "0"))).code == 0
    expected = comparable(cli("detect", file).records)
    assert len(deployment.topic("posts")) == deployment.counted_posts() == len(expected) == 600
    assert len(deployment.topic("dead")) == 1
    for found in (deployment.topic("events"), deployment.in_redis(), deployment.in_parquet()):
        assert comparable(found) == expected


def test_workers_come_and_go_and_drain_on_sigterm(cli, deployment, worker):
    file = write_jsonl("posts.jsonl", posts(2000))
    expected = comparable(cli("detect", file).records)
    commands = (("infer",), ("sink", "redis"), ("sink", "parquet", "--events-per-file", "150"))
    first = [worker(*command) for command in commands]
    replay = worker("ingest", "replay", file, "--rate", "100")
    wait_for(deployment.in_redis, *first)
    second = [worker(*command) for command in commands]
    for group in ("infer", "sink-redis", "sink-parquet"):
        wait_for(lambda group=group: deployment.settled_members(group) == 2, *first, *second)
    for process in (replay, *first):
        process.terminate()
    assert [process.wait() for process in first] == [0, 0, 0]
    assert replay.wait() in (0, 128 + signal.SIGTERM)
    assert cli("ingest", "replay", file).code == 0
    wait_for(lambda: len(deployment.in_redis()) >= len(expected), *second)
    # One stopped in mid-join cannot say that it leaves, and the stand-in never times a member out.
    for group in ("infer", "sink-redis", "sink-parquet"):
        wait_for(lambda group=group: deployment.settled_members(group) == 1, *second)
    for process in second:
        process.terminate()
    assert [process.wait() for process in second] == [0, 0, 0]
    assert cli(*commands[2], "--until-idle", "0").code == 0
    for found in (deployment.topic("events"), deployment.in_redis(), deployment.in_parquet()):
        assert comparable(found) == expected


def test_a_worker_has_not_caught_up_while_records_wait_behind_an_open_transaction(deployment):
    cluster = deployment.cluster
    topic = cluster.topics(create=True)["posts"]
    with (
        closing(cluster.producer(transactional_id=cluster.name("slow"))) as slow,
        closing(Member(cluster, topic, "group", deployment.settings())) as member,
    ):
        slow.init_transactions()
        slow.begin_transaction()
        slow.send(topic.name, b"{}", b"key").get(60)
        wait_for(lambda: member.resume(member.committed) or member.positioned)
        assert not member.has_read_all()
        slow.commit_transaction()
        wait_for(lambda: member.next_batch(lambda _: 1, 10, 0) and member.has_read_all())


def test_a_cluster_that_never_starts_transactions_is_told_what_to_set(deployment, monkeypatch):
    released = threading.Event()
    monkeypatch.setattr("kafka.KafkaProducer.init_transactions", lambda _: released.wait())
    with pytest.raises(Unavailable, match=r"transaction\.state\.log\.replication\.factor"):
        Publisher(deployment.cluster, "test", None, timeout_seconds=0.1).connect()
    released.set()


def test_offsets_are_committed_for_the_generation_that_read_them(deployment):
    """An evicted client's own metadata names no generation, and a broker accepts that from anyone."""
    topic = deployment.cluster.topics(create=True)["posts"]
    with closing(Member(deployment.cluster, topic, "group", deployment.settings())) as member:
        wait_for(lambda: member.resume(member.committed) or member.positioned)
        deployment.evict("group")
        wait_for(lambda: not member.positioned)
        assert member.consumed({0: 1}).group.generation_id > 0


def test_a_join_that_outlasts_the_poll_is_neither_forgotten_nor_made_twice(deployment, monkeypatch):
    joins = []

    def slowly(coordinator, *arguments, assign=ConsumerCoordinator._perform_assignment):
        joins.append(coordinator)
        time.sleep(0.3)
        return assign(coordinator, *arguments)

    topic = deployment.cluster.topics(create=True)["posts"]
    with closing(Member(deployment.cluster, topic, "group", deployment.settings())) as member:
        wait_for(lambda: member.resume(member.committed) or member.positioned)
        monkeypatch.setattr(ConsumerCoordinator, "_perform_assignment", slowly)
        member._consumer._coordinator._assignment_snapshot = {}  # as when the topic gains partitions
        member.keep_alive()
        assert not member.positioned
        wait_for(lambda: member._consumer._coordinator._join_task.is_done)
        wait_for(lambda: member.resume(member.committed) or member.positioned)
        assert len(joins) == 1


def test_a_worker_that_its_groups_leader_left_out_joins_again(cli, deployment, monkeypatch):
    def forgetfully(*_):
        monkeypatch.setattr(ConsumerCoordinator, "_perform_assignment", assign)
        return {}

    assign = ConsumerCoordinator._perform_assignment
    deployment.send("events", map(to_json, events(3)))
    monkeypatch.setattr(ConsumerCoordinator, "_perform_assignment", forgetfully)
    result = cli("sink", "redis", "--worker-id", "one", "--until-idle", "0")
    assert (result.code, "no assignment" in result.err, len(deployment.in_redis())) == (0, True, 3)


@pytest.mark.parametrize("fault", ["refused", "rebalanced"])
def test_a_batch_read_during_a_commit_that_fails_is_not_committed_past_it(
    cli, deployment, monkeypatch, fault
):
    cli("ingest", "replay", write_jsonl("posts.jsonl", posts(200)))
    batches, second_is_read, overlapped = [], threading.Event(), []

    def process(stage, *batch, real=InferStage._process):
        batches.append(batch)
        done = real(stage, *batch)
        if len(batches) == 2:
            second_is_read.set()
        return done

    def drain(stage, member, real=InferStage.drain):
        if stage._held and not overlapped:
            overlapped.append(second_is_read.wait(30))
            with monkeypatch.context() as patch:
                if fault == "refused":
                    patch.setattr(Publisher, "publish", Mock(side_effect=Overtaken("refused")))
                else:
                    patch.setattr(Member, "_is_stable", lambda _: False)
                return real(stage, member)
        return real(stage, member)

    monkeypatch.setattr(InferStage, "_process", process)
    monkeypatch.setattr(InferStage, "drain", drain)
    assert cli("infer", "--batch-tokens", "300", "--until-idle", "0").code == 0
    assert overlapped == [True]
    assert len(deployment.topic("events")) == deployment.counted_posts() == 200


def test_a_batch_that_outlasts_the_groups_patience_is_still_committed(cli, deployment, worker):
    cli("ingest", "replay", write_jsonl("posts.jsonl", posts(1)))
    slow = "before tidings.workers.infer:InferStage._process 1"
    process = worker("infer", "--session-seconds", "6", "--until-idle", "0", FAULT=slow, FAULT_SLEEP="14")
    assert process.wait() == 0
    assert len(deployment.topic("events")) == 1


@pytest.mark.parametrize("fenced_by", ["its worker id", "its group"])
def test_a_frozen_infer_cannot_publish_what_its_successor_has(cli, deployment, worker, fenced_by):
    if fenced_by == "its group" and stand_in.VARIABLE in os.environ:
        pytest.skip("the stand-in takes a transaction's offsets from any generation; set TIDINGS_TEST_KAFKA")
    cli("ingest", "replay", write_jsonl("posts.jsonl", posts(40)))
    command = ("infer", "--session-seconds", "60", "--until-idle", "0")
    command += ("--worker-id", "one") if fenced_by == "its worker id" else ()
    frozen = worker(*command, FAULT=f"before {PRODUCER}.begin_transaction 1", FAULT_SIGNAL="SIGSTOP")
    wait_for(lambda: psutil.Process(frozen.pid).status() == psutil.STATUS_STOPPED, frozen)
    deployment.evict("infer")
    assert cli(*command).code == 0
    frozen.send_signal(signal.SIGCONT)
    assert frozen.wait() == 0
    assert len(deployment.topic("events")) == deployment.counted_posts() == 40


@pytest.mark.parametrize("keeps_its_start", [True, False])
def test_a_redis_that_lost_its_last_writes_catches_up_on_a_quiet_topic(
    deployment, worker, tmp_path, keeps_its_start
):
    redis, log, backup = deployment.redis, deployment.redis.folder / "appendonlydir", tmp_path / "backup"
    sink = worker("sink", "redis")
    deployment.send("events", map(to_json, events(10)))
    wait_for(lambda: len(deployment.in_redis()) == 10, sink)
    redis.stop()
    shutil.copytree(log, backup)
    redis.start()
    deployment.send("events", map(to_json, events(10, start=10)))
    wait_for(lambda: len(deployment.in_redis()) == 20, sink)
    redis.stop(signal.SIGKILL)
    shutil.rmtree(log)
    if keeps_its_start:
        backup.rename(log)
    redis.start()
    wait_for(lambda: len(deployment.in_redis()) >= 20, sink)
    assert [event["id"] for event in deployment.in_redis()] == [event.id for event in events(20)]
