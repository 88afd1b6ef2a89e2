import sqlite3
import tracemalloc
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
from keyword_model import POISON
from samples import posts, stored_events, stored_set_aside, write_jsonl

from tidings.model import Checkpoint, Detector, Ontology
from tidings.pipeline import Event, parquet
from tidings.pipeline.sources.files import SAMPLE


def test_a_run_stores_the_events_that_detect_prints_and_says_where(cli):
    file = write_jsonl("posts.jsonl", posts(40))
    result = cli("run", file)
    assert (result.code, result.out) == (0, "")
    for part in ("40 posts", "40 new events", "20  SCHOOL CLOSE", "read_parquet('tidings-state/events')"):
        assert part in result.err
    assert [event["id"] for event in stored_events()] == [
        event["id"] for event in cli("detect", file).records
    ]


def test_no_file_means_the_sample_which_is_called_invented(cli):
    result = cli("run")
    assert "invented" in result.err
    assert f"{len(SAMPLE.read_bytes().splitlines())} posts" in result.err
    assert "set aside" not in result.err.lower()


def test_no_events_still_open_with_every_column(cli):
    cli("run", write_jsonl("posts.jsonl", []))
    assert tuple(pd.read_parquet("tidings-state/events").columns) == Event.__struct_fields__


def test_a_model_for_another_domain_is_told_why_it_finds_nothing(cli, monkeypatch):
    assert "another domain" not in cli("run", write_jsonl("first.jsonl", posts(1))).err
    harbour = Ontology.from_dict({"format": 1, "actors": {"CREW": ""}, "predicates": {"STRIKE": {}}})
    monkeypatch.setattr(Checkpoint.open(), "ontology", harbour)
    assert "another domain needs a --state" in cli("run", write_jsonl("next.jsonl", posts(1, start=1))).err


def test_a_second_run_adds_nothing_and_loads_no_model(cli, monkeypatch):
    file = write_jsonl("posts.jsonl", [*posts(40), "broken"])
    cli("run", file)
    before = {path: path.read_bytes() for path in Path("tidings-state/events").iterdir()}
    monkeypatch.setattr(Detector, "__init__", None)
    assert "Skipped 40 posts" in cli("run", str(Path(file).resolve())).err
    assert {path: path.read_bytes() for path in Path("tidings-state/events").iterdir()} == before
    assert len(stored_set_aside()) == 1


def test_a_grown_file_continues_and_a_replaced_one_is_read(cli):
    cli("run", write_jsonl("posts.jsonl", posts(8)))
    cli("run", write_jsonl("posts.jsonl", posts(12)))
    assert len(stored_events()) == 12
    cli("run", write_jsonl("posts.jsonl", [{"id": "0", "text": "another school closed"}]))
    assert len({event["id"] for event in stored_events()}) == 13


@pytest.mark.parametrize("flags", [(), ("--again",)])
def test_a_repeated_post_is_stored_once(cli, flags):
    cli("run", write_jsonl("a.jsonl", posts(8) * 2), write_jsonl("b.jsonl", posts(8, start=4)), *flags)
    assert len(stored_events()) == len({event["id"] for event in stored_events()}) == 12


def test_again_applies_a_new_type_and_the_first_detection_stands(cli):
    file = write_jsonl("posts.jsonl", [{"text": "school closed and Acme closed"}])
    cli("run", file)
    cli("types", "add", "COMPANY CLOSE")
    assert "--again" in cli("run", file).err
    cli("run", file, "--again")
    found = [(event["type"], event["registry_version"]) for event in stored_events()]
    assert found == [("SCHOOL CLOSE", 1), ("COMPANY CLOSE", 2)]


@pytest.mark.parametrize(
    ("flags", "files"), [((), 1), (("--events-per-file", "40"), 3), (("--publish-seconds", "0"), 5)]
)
def test_files_follow_size_and_time_rather_than_batches(cli, flags, files):
    cli("run", write_jsonl("posts.jsonl", posts(100)), "--batch-size", "20", *flags)
    assert len(list(Path("tidings-state/events").iterdir())) == 1 + files
    assert len(stored_events()) == 100


def test_bad_records_are_kept_with_their_reasons_and_the_rest_goes_on(cli):
    bad = ["{", {"text": " "}, {"text": "a" * 2**20}, {"text": f"school closed {POISON}"}]
    result = cli("run", write_jsonl("posts.jsonl", [*posts(4), *bad, {"text": "\ud83d school closed"}]))
    assert result.code == 0
    assert "4 records set aside" in result.err
    assert len(stored_events()) == 5
    records = stored_set_aside()
    assert [(record["file"], record["line"]) for record in records] == [
        ("posts.jsonl", n) for n in (5, 6, 7, 8)
    ]
    assert len(records[2]["raw"]) > 2**20
    assert "poisoned" in records[3]["reason"]


def test_a_post_that_was_too_long_is_read_once_the_limit_is_raised(cli):
    file = write_jsonl("posts.jsonl", [{"text": "school closed"}])
    cli("run", file, "--max-post-chars", "5")
    assert stored_events() == []
    cli("run", file)
    assert len(stored_events()) == 1


def test_a_model_that_always_fails_stops_the_run_and_blames_no_post(cli, monkeypatch):
    file = write_jsonl("posts.jsonl", posts(8))
    with monkeypatch.context() as patch:
        patch.setattr(Detector, "detect", lambda *_, **__: 1 / 0)
        result = cli("run", file)
    assert (result.code, "fails on any text" in result.err) == (1, True)
    cli("run", file)
    assert len(stored_events()) == 8
    assert not Path("tidings-state/set-aside.jsonl").exists()


@pytest.mark.parametrize("name", ["progress.sqlite", "registry.sqlite"])
def test_newer_or_damaged_state_is_refused(cli, name):
    cli("run")
    path = Path("tidings-state") / name
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 2")
    result = cli("run")
    assert (result.code, "upgrade Tidings" in result.err) == (1, True)
    path.write_text("not a database" * 100)
    result = cli("run")
    assert (result.code, name in result.err) == (1, True)


def test_lost_progress_does_not_overwrite_stored_events(cli):
    cli("run", write_jsonl("a.jsonl", posts(8)))
    Path("tidings-state/progress.sqlite").unlink()
    assert cli("run", write_jsonl("b.jsonl", posts(4, start=8))).code == 1
    assert len(stored_events()) == 8


def test_memory_does_not_grow_with_the_input(cli, monkeypatch):
    monkeypatch.setattr(parquet, "ROW_GROUP_EVENTS", 200)

    def peak_bytes(count: int) -> int:
        file = write_jsonl(f"{count}.jsonl", posts(count))
        tracemalloc.start()
        try:
            assert cli("run", file, "--state", f"state-{count}").code == 0
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    cli("run")  # so that imports are not counted
    assert peak_bytes(10_000) < 1.3 * peak_bytes(1_000)
