"""The parquet sink and compaction, in a folder and in S3."""

import itertools
import os
import tempfile
import time
import uuid
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path

import boto3
import pandas as pd
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from moto.server import ThreadedMotoServer
from msgspec.structs import replace
from samples import events, posts, stored_events, write_jsonl
from services import HOST

from tidings.config.settings import Settings, default_values
from tidings.pipeline.errors import Overtaken
from tidings.pipeline.forgetting.deletions import Deletion
from tidings.pipeline.forgetting.files import FileEraser
from tidings.pipeline.forgetting.memory import Forgotten
from tidings.pipeline.sinks.compaction import compact
from tidings.pipeline.sinks.folders import Folder, LocalFolder
from tidings.pipeline.sinks.parquet_sink import ParquetSink
from tidings.pipeline.sinks.s3 import S3Folder

TOPIC = "a topic's id"


@pytest.fixture(scope="module")
def s3_endpoint():
    server = ThreadedMotoServer(HOST, port=0, verbose=False)
    server.start()
    yield f"http://{HOST}:{server.get_host_and_port()[1]}"
    server.stop()


@pytest.fixture
def bucket(s3_endpoint, monkeypatch):
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    variables = {
        "AWS_ENDPOINT_URL": s3_endpoint,
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "no_proxy": HOST,
        **dict.fromkeys(("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"), "invented"),
        **dict.fromkeys(("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"), os.devnull),
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    name = uuid.uuid4().hex
    boto3.client("s3").create_bucket(Bucket=name)
    return name


@pytest.fixture(params=["local", "s3"])
def folder(request, tmp_path) -> Folder:
    if request.param == "local":
        return LocalFolder(tmp_path / "events")
    return S3Folder(f"s3://{request.getfixturevalue('bucket')}/some/events")


def started(folder: Folder, **changes) -> tuple[ParquetSink, int]:
    sink = ParquetSink(folder, Settings.model_construct(**default_values() | changes))
    return sink, sink.resume(TOPIC, [0]).get(0, 0)


def store(sink: ParquetSink, first: int, stop: int) -> None:
    sink.write({0: events(stop - first, first)}, {0: stop})
    sink.flush(final=True)


def visible(folder: Folder) -> list[int]:
    found = []
    for name in sorted(folder.listing()):
        if name.endswith(".parquet"):
            with folder.open(name) as file:
                found += map(int, pq.ParquetFile(file).read(["post_id"])["post_id"].to_pylist())
    return found


def test_a_successor_resumes_from_the_files_and_knows_their_ids(folder):
    first, _ = started(folder)
    store(first, 0, 3)
    first.write({0: events(2, 3)}, {0: 5})  # never flushed
    second, offset = started(folder)
    assert offset == 3
    assert second.write({0: events(5)}, {0: 8}) == 2
    assert second.flush(final=False) == {0: 3}
    assert second.flush(final=True) == {0: 8}
    assert visible(folder) == [0, 1, 2, 3, 4]
    assert second.resume("a new topic of the same name", [0]) == {}


@pytest.mark.parametrize("compacted", [False, True])
@pytest.mark.parametrize("wakes", ["before it looks", "as it writes"])
def test_a_stale_worker_cannot_add_to_or_overwrite_its_successors_files(
    folder, monkeypatch, wakes, compacted
):
    (stale, _), (successor, _) = started(folder), started(folder)

    def overtake() -> None:
        store(successor, 0, 2)
        store(successor, 2, 4)
        if compacted:
            compact(folder, 100)

    def create_late(name, write, create=folder.create):
        monkeypatch.setattr(folder, "create", create)
        overtake()
        return create(name, write)

    overtake() if wakes == "before it looks" else monkeypatch.setattr(folder, "create", create_late)
    with pytest.raises(Overtaken):
        store(stale, 0, 3)
    assert visible(folder) == [0, 1, 2, 3]
    assert stale.resume(TOPIC, [0]) == {0: 4}


def test_compaction_never_shows_a_row_twice_wherever_it_is_cut_short(folder):
    class Crashing:
        def __init__(self, changes: int) -> None:
            self._changes = itertools.count(changes, -1)

        def __getattr__(self, name):
            if name in ("create", "delete", "rename") and not next(self._changes):
                raise KeyboardInterrupt
            return getattr(folder, name)

    total = 0
    for changes in range(6):
        sink, offset = started(folder)
        assert (offset, visible(folder)) == (total, list(range(total)))
        for total in range(offset + 1, offset + 3):
            store(sink, total - 1, total)
        with suppress(KeyboardInterrupt):
            compact(Crashing(changes), 100)
        assert len(visible(folder)) == len(set(visible(folder)))
    assert compact(folder, 100).files_after == 1
    assert visible(folder) == list(range(total))
    assert started(folder)[0].write({0: events(total)}, {0: 2 * total}) == 0


def forget(folder: Folder, *numbers: int) -> None:
    memory = Forgotten(folder)
    memory.add(Deletion.of_post(str(number)) for number in numbers)
    with closing(FileEraser(folder, memory)) as eraser:
        eraser.sweep()


def test_a_deletion_reaches_another_workers_files_and_what_it_still_holds(folder):
    (first, _), (second, _) = started(folder), started(folder)
    second.resume(TOPIC, [1])
    store(first, 0, 3)
    first.write({0: events(2, 3)}, {0: 5})
    second.write({}, {1: 3}, [Deletion.of_post(str(number)) for number in (1, 3, 6)])
    second.flush(final=True)
    assert visible(folder) == [0, 2]
    store(first, 5, 8)
    assert visible(folder) == [0, 2, 4, 5, 7]
    forget(folder, 4, 5, 7)
    successor, offset = started(folder)
    assert (offset, successor.write({0: events(8)}, {0: 16}), visible(folder)) == (8, 0, [0, 2])


@pytest.mark.parametrize("rival", ["forget", "compact"])
@pytest.mark.parametrize("overtaken", ["forget", "compact"])
def test_in_s3_whoever_is_overtaken_brings_no_row_back(bucket, monkeypatch, rival, overtaken):
    folder, same = (S3Folder(f"s3://{bucket}/events") for _ in range(2))
    sink, _ = started(folder)
    store(sink, 0, 3)
    store(sink, 3, 5)

    def put_late(put=folder._client.put_object, **request):
        if "_forgotten" not in request["Key"]:
            monkeypatch.setattr(folder._client, "put_object", put)
            forget(same, 1) if rival == "forget" else compact(same, 100)
        reply = put(**request)
        assert len(visible(same)) == len(set(visible(same)))
        return reply

    monkeypatch.setattr(folder._client, "put_object", put_late)
    forget(folder, 0) if overtaken == "forget" else compact(folder, 100)
    assert visible(same) == [0] * (overtaken != "forget") + [1] * (rival != "forget") + [2, 3, 4]


def test_a_sink_removes_what_is_past_its_retention(folder):
    sink, _ = started(folder, keep_days=1)
    fresh = [replace(event, detected_at=datetime.now(UTC)) for event in events(1, 2)]
    sink.write({0: [*events(2), *fresh]}, {0: 3})
    assert (sink.flush(final=True), visible(folder)) == ({0: 3}, [2])


def test_a_repeat_is_dropped_only_within_the_window(tmp_path, monkeypatch):
    sink, _ = started(LocalFolder(tmp_path), dedupe_ids=2)
    for number in range(3):
        store(sink, number, number + 1)
    assert [sink.write({0: events(1, number)}, {0: 9}) for number in (2, 1, 0)] == [0, 0, 1]
    later = time.time() + 8 * 86_400
    monkeypatch.setattr(time, "time", lambda: later)
    assert sink.write({0: events(1, 2)}, {0: 10}) == 1


@settings(max_examples=40)
@given(
    log=st.lists(st.integers(0, 11), min_size=1, max_size=20),
    steps=st.lists(
        st.tuples(st.integers(0, 1), st.sampled_from(["read"] * 3 + ["flush"] * 2 + ["crash", "compact"]))
    ),
)
def test_two_workers_on_one_partition_store_each_id_once_in_any_order(log, steps):
    with tempfile.TemporaryDirectory() as path:
        folder = LocalFolder(Path(path))
        workers = [started(folder, events_per_file=4) for _ in range(2)]
        for number, action in [*steps, (0, "crash"), *[(0, "read")] * len(log), (0, "flush")]:
            sink, offset = workers[number]
            try:
                if action == "read" and (batch := log[offset : offset + 2]):
                    offset += len(batch)
                    sink.write({0: [events(1, one)[0] for one in batch]}, {0: offset})
                elif action == "flush":
                    sink.flush(final=True)
                elif action == "compact":
                    compact(folder, 6)
                elif action == "crash":
                    sink, offset = started(folder, events_per_file=4)
            except Overtaken:
                offset = sink.resume(TOPIC, [0]).get(0, 0)
            workers[number] = sink, offset
        assert visible(folder) == list(dict.fromkeys(log))


def test_the_folder_of_a_run_is_compacted_and_carried_on(cli):
    cli("run", write_jsonl("a.jsonl", posts(40)), "--batch-size", "8", "--publish-seconds", "0")
    before = stored_events()
    assert "had 6 files of events, and now has 2" in cli("compact", "--max-events", "24").err
    assert stored_events() == before
    assert cli("run", write_jsonl("b.jsonl", posts(44))).code == 0
    assert len(pd.read_parquet("tidings-state/events")) == 44


def test_the_worker_writes_to_s3_and_names_a_missing_bucket(cli, deployment, bucket):
    cli("ingest", "replay", write_jsonl("posts.jsonl", posts(8)))
    cli("infer", "--until-idle", "0")
    assert cli("sink", "parquet", "--until-idle", "0", "--output", f"s3://{bucket}/events").code == 0
    assert len(visible(S3Folder(f"s3://{bucket}/events"))) == 8
    result = cli("sink", "parquet", "--output", "s3://missing/events")
    assert (result.code, len(result.err.splitlines()), "s3://missing/events" in result.err) == (1, 1, True)
