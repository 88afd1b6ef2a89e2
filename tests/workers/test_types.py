"""The commands that edit a registry, in a state folder and in Redis."""

import json
from pathlib import Path

import pytest
from keyword_model import DOUBTFUL
from samples import stored_events, write_jsonl

from tidings.model import Detector
from tidings.pipeline import Post
from tidings.pipeline.inference import Inference
from tidings.pipeline.registry.revisions import Snapshot

BOTH = "school closed, Acme donated masks"


@pytest.fixture(params=["state", "redis"])
def types(request, cli):
    place = (
        ("--redis", request.getfixturevalue("redis").url) if request.param == "redis" else ("--state", "s")
    )
    return lambda *arguments: cli("types", *arguments, *place)


def test_edits_have_a_history_and_can_be_rolled_back(types):
    types("add", "company close", "--threshold", "0.7", "--description", "shut \x1b[31mshops")
    types("disable", "SCHOOL CLOSE")
    types("threshold", "COMPANY CLOSE", "default")
    types("describe", "SCHOOL CLOSE", "any level")
    assert types("list").out.splitlines() == [
        r"COMPANY CLOSE  shut \x1b[31mshops",
        "COMPANY DONATE PPE",
        "SCHOOL CLOSE  (disabled)  any level",
    ]
    assert "SCHOOL: a place of education" in types("describe", "SCHOOL CLOSE").out
    assert "version 6" in types("rollback", "2").err
    history = types("history", "--json").records
    assert [revision["version"] for revision in history] == [1, 2, 3, 4, 5, 6]
    assert history[5]["types"] == history[1]["types"] != history[4]["types"]
    assert types("history").out.splitlines()[2].endswith("disable SCHOOL CLOSE")


def test_an_export_is_imported_whole_or_not_at_all(types):
    types("add", "COMPANY CLOSE", "--threshold", "0.7")
    exported = types("export").out
    Path("types.json").write_text(exported, "utf-16")
    types("remove", "COMPANY CLOSE")
    types("add", "SCHOOL DONATE")
    Path("bad.json").write_text(exported.replace("SCHOOL CLOSE", "PPE CLOSE"))
    refused = types("import", "bad.json")
    assert (refused.code, "PPE cannot be the subject of CLOSE" in refused.err) == (2, True)
    assert "COMPANY CLOSE" not in types("list").out
    types("import", "types.json")
    assert len(types("list").out.splitlines()) == 4
    types("import", "types.json", "--replace")
    assert json.loads(types("export").out)["types"] == json.loads(exported)["types"]


def test_the_flag_state_beats_a_redis_from_elsewhere_but_not_from_a_flag(cli, redis, monkeypatch):
    assert cli("types", "list", "--state", "s", "--redis", redis.url).code == 2
    monkeypatch.setenv("TIDINGS_REDIS", redis.url)
    cli("types", "add", "COMPANY CLOSE", "--state", "s")
    assert "COMPANY CLOSE" not in cli("types", "list").out


def test_a_types_own_threshold_and_switch_decide_its_events(cli):
    file = write_jsonl(
        "posts.jsonl", [{"id": "sure", "text": BOTH}, {"id": "unsure", "text": f"{DOUBTFUL} {BOTH}"}]
    )

    def found_after(*edit: str) -> list[tuple[str, str]]:
        assert cli("types", *edit).code == 0
        return [(event["post_id"], event["predicate"]["concept"]) for event in cli("detect", file).records]

    lowered = [("sure", "CLOSE"), ("sure", "DONATE"), ("unsure", "CLOSE")]
    assert found_after("threshold", "SCHOOL CLOSE", "0.2") == lowered
    assert found_after("disable", "SCHOOL CLOSE") == [("sure", "DONATE")]
    assert found_after("threshold", "COMPANY DONATE PPE", "0.95") == []
    assert found_after("enable", "SCHOOL CLOSE") == [("sure", "CLOSE"), ("unsure", "CLOSE")]


def test_a_change_made_while_the_model_runs_applies_to_that_batch(keywords):
    before, after = Snapshot(1, frozenset()), Snapshot(2, frozenset({"SCHOOL CLOSE"}), {"SCHOOL CLOSE": 0.2})
    snapshots = iter([before])
    inference = Inference(Detector(), threshold=None, include_not_actual=False)
    ((event,),) = inference.detect([Post(id="1", text=f"{DOUBTFUL} {BOTH}")], lambda: next(snapshots, after))
    assert (event.type, event.registry_version) == ("SCHOOL CLOSE", 2)


def test_a_preview_changes_nothing(cli, workdir):
    file = write_jsonl("posts.jsonl", [{"text": "Acme closed\n\x1b[0m"}, {"text": BOTH}])
    result = cli("types", "preview", "COMPANY CLOSE", file)
    assert result.out.splitlines() == [r"0.90  Acme closed\n\x1b[0m"]
    assert "1 event in 2 posts" in result.err
    assert [path.name for path in workdir.iterdir()] == [file]


def test_a_backfill_of_a_state_folder_adds_one_type_and_leaves_posts_to_be_run(cli):
    file = write_jsonl("posts.jsonl", [{"text": f"Acme closed, {BOTH}"}])
    cli("types", "add", "COMPANY CLOSE")
    assert cli("types", "backfill", "COMPANY CLOSE", file).code == 0
    assert [event["type"] for event in stored_events()] == ["COMPANY CLOSE"]
    cli("run", file)
    assert len(stored_events()) == 3
