from contextlib import closing
from pathlib import Path

import pytest
from keyword_model import POISON, SEEN_TYPES
from samples import posts, write_jsonl

from tidings.model import Detector
from tidings.pipeline.registry.registry import Registry
from tidings.pipeline.registry.sqlite_log import SqliteLog

LOOPBACK_X = ("--x-url", "http://127.0.0.1:9")  # never reached: these commands are refused first
MIXED = {"id": 7, "text": "school closed, Acme closed, Acme never donated masks", "author": "ann"}


def test_detect_prints_whole_events_and_creates_nothing(cli, workdir):
    (event,) = cli("detect", write_jsonl("posts.jsonl", [MIXED | {"created_at": "2020-03-16"}])).records
    assert len(event.pop("id")) == 32
    assert event.pop("detected_at").endswith("Z")
    assert event == {
        "schema": 1,
        "type": "SCHOOL CLOSE",
        "score": 0.9,
        "actual": True,
        "subject": {"concept": "SCHOOL", "text": "school", "start": 0, "end": 6},
        "predicate": {"concept": "CLOSE", "text": "closed", "start": 7, "end": 13},
        "object": None,
        "post_id": "7",
        "text": MIXED["text"],
        "created_at": "2020-03-16T00:00:00Z",
        "time_precision": "day",
        "source": "file",
        "author": "ann",
        "url": None,
        "place": None,
        "country": None,
        "region": None,
        "repost_of": None,
        "original_author": None,
        "marks": None,
        "model": "keywords",
        "registry_version": 0,
    }
    assert [path.name for path in workdir.iterdir()] == ["posts.jsonl"]


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (["--all-types"], ["SCHOOL CLOSE", "COMPANY CLOSE"]),
        (["--include-not-actual"], ["SCHOOL CLOSE", "COMPANY DONATE PPE"]),
        (["--threshold", "0.95"], []),
    ],
)
def test_flags_choose_the_events(cli, flags, expected):
    result = cli("detect", write_jsonl("posts.jsonl", [MIXED]), *flags)
    assert (result.code, [event["type"] for event in result.records]) == (0, expected)


def test_the_shortcuts_are_on_unless_switched_off(cli, monkeypatch):
    given, real = [], Detector.__init__

    def note(self, *arguments, **options):
        given.append((options["first_stage"], options["int8"]))
        real(self, *arguments, **options)

    monkeypatch.setattr(Detector, "__init__", note)
    for flags in ([], ["--no-first-stage"], ["--no-int8"]):
        cli("detect", write_jsonl("posts.jsonl", [MIXED]), *flags)
    assert given == [(True, True), (False, True), (True, False)]


def test_posts_in_another_language_are_counted_and_left_for_a_later_run(cli):
    marked = [{"text": f"school closed {lang}", "lang": lang} for lang in ("en-GB", "es", "und", None)]
    file, skipped = write_jsonl("posts.jsonl", marked), "Skipped 1 post marked as another language"
    result = cli("detect", file)
    assert (len(result.records), skipped in result.err) == (3, True)
    assert len(cli("detect", file, "--detect-languages", "all").records) == 4
    assert skipped in cli("run", file).err
    assert "found 1 new event" in cli("run", file, "--detect-languages", "en,es").err


def test_variables_and_the_settings_file_reach_a_command(cli, monkeypatch):
    file = write_jsonl("posts.jsonl", [MIXED])
    Path("mine.toml").write_text("all_types = true")
    monkeypatch.setenv("TIDINGS_INCLUDE_NOT_ACTUAL", "1")
    assert len(cli("detect", file, "--config", "mine.toml").records) == 3
    assert len(cli("detect", file, "--config", "mine.toml", "--no-all-types").records) == 2


def test_detect_reports_what_it_sets_aside(cli):
    result = cli("detect", write_jsonl("posts.jsonl", [*posts(4), "{oops", {"text": POISON}]))
    assert (result.code, len(result.records)) == (0, 4)
    first, second, total = result.err.splitlines()
    assert first.startswith("Set aside posts.jsonl:5: it is not valid JSON") and first.endswith("{oops")
    assert second.startswith("Set aside posts.jsonl:6: the model failed")
    assert total == "2 records set aside."


@pytest.mark.parametrize("command", [["read"], ["detect"], ["run"], ["types", "preview", "SCHOOL CLOSE"]])
def test_a_folder_is_read_as_the_flags_say_and_what_was_left_out_is_told(cli, command):
    Path("in").mkdir()
    Path("in/a.csv").write_text("id,words\n1,caf\xe9 and school closed\n", "cp1252")
    Path("in/b.csv").write_text("id,colour\n1,red\n")
    result = cli(*command, "in", "--text-column", "words")
    assert result.code == 0
    assert "caf\xe9 and school closed" in result.out or "found 1 new event" in result.err
    assert "Skipped in/b.csv" in result.err and "Windows-1252" in result.err


def test_listing_types_creates_nothing(cli, workdir):
    assert tuple(cli("types", "list").out.splitlines()) == SEEN_TYPES
    assert not list(workdir.iterdir())


def test_types_are_added_removed_and_applied(cli):
    assert "Added COMPANY CLOSE" in cli("types", "add", "company", "close").err
    assert "already" in cli("types", "add", "COMPANY CLOSE").err
    assert cli("types", "remove", *SEEN_TYPES).code == 0
    (listed,) = cli("types", "list", "--json").records
    assert (listed["type"], listed["seen"], listed["registry_version"]) == ("COMPANY CLOSE", False, 3)
    (event,) = cli("detect", write_jsonl("posts.jsonl", [MIXED])).records
    assert (event["type"], event["registry_version"]) == ("COMPANY CLOSE", 3)


def test_a_type_left_by_another_model_is_skipped_and_can_be_removed(cli):
    with closing(Registry(SqliteLog(Path("tidings-state")), ["RIVER FLOOD", "SCHOOL CLOSE"])) as registry:
        registry.current()
    result = cli("detect", write_jsonl("posts.jsonl", [MIXED]))
    assert (len(result.records), "RIVER FLOOD" in result.err) == (1, True)
    assert cli("types", "remove", "RIVER FLOOD").code == 0


def test_concepts_are_listed_with_their_frames(cli):
    assert "subject (required): COMPANY, SCHOOL" in cli("concepts", "list").out
    concepts = {concept["name"]: concept for concept in cli("concepts", "list", "--json").records}
    assert concepts["DONATE"]["object"] == ["PPE"]
    assert concepts["PPE"] == {"name": "PPE", "kind": "thing", "meaning": "protective gear", "taught": False}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "good.jsonl", "missing.csv"], "missing.csv: No such file"),
        (["run", "no-text.csv"], "--text-column"),
        (["detect", "empty"], "no file in this folder holds posts"),
        (["read", "good.jsonl", "--date-order", "dym"], "--date-order is 'dym'"),
        (["read", "\x1b[31m[red]\n"], r"\x1b[31m[red]\n: No such file"),
        (["run", "good.jsonl", "--threshold", "2"], "--threshold is 2.0"),
        (["detect", "good.jsonl", "--device", "tpu"], "--device is 'tpu'"),
        (["types", "add", "SCOOL CLOSE"], "nearest: SCHOOL"),
        (["types", "add", "COMPANY CLOSE", "PPE CLOSE"], "PPE cannot be the subject of CLOSE"),
        (["types", "add", ""], "needs exactly one predicate"),
        (["types", "remove", "COMPANY CLOSE"], "not registered; nearest"),
        (["types", "remove", "SCOOL CLOSE"], "unknown concept"),
        (["types", "add", "COMPANY CLOSE", "--threshold", "nan"], "must be from 0 to 1"),
        (["types", "disable", "COMPANY CLOSE"], "not registered"),
        (["types", "describe", "SCHOOL CLOSE", "a" * 1001], "the limit is 1,000"),
        (["types", "rollback", "7"], "has no version 7"),
        (["types", "import", "good.jsonl"], "is not a registry of types"),
        (["types", "import", "missing.json"], "No such file"),
        (["types", "preview", "PPE CLOSE", "good.jsonl"], "PPE cannot be the subject"),
        (["types", "backfill", "SCHOOL CLOSE"], "name a FILE"),
        (["ingest", "replay", "good.jsonl", "--rate", "0"], "above 0"),
        (["ingest", "replay", "good.jsonl", "--rate", "1", "--speed", "1"], "not both"),
        (["run", "--source", "mastodon"], "must be x or bluesky"),
        (["run", "--keyword", "masks"], "--keyword needs --source"),
        (["run", "good.jsonl", "--source", "x", *LOOPBACK_X], "not both"),
        (["run", "--source", "x", "--rule", "a", "--search", "b", *LOOPBACK_X], "exactly one of"),
        (["run", "--source", "x", "--rule", "a", *LOOPBACK_X], "TIDINGS_X_BEARER_TOKEN"),
        (["ingest", "replay"], "--sample"),
        (["sink", "parquet", "--kafka", "no port"], "must be HOST:PORT"),
        (["subscribe", "DONATE("], "is not a pattern"),
        (["compact"], "holds no files"),
        (["compact", "--output", "gs://bucket"], "s3://BUCKET/PREFIX"),
    ],
)
def test_a_mistake_gets_one_line_and_changes_nothing(cli, arguments, message):
    write_jsonl("good.jsonl", posts(1))
    Path("no-text.csv").write_text("id,colour\n1,red\n")
    Path("empty").mkdir()
    result = cli(*arguments)
    assert (result.code, result.out) == (2, "")
    (line,) = result.err.splitlines()
    assert message in line
    assert not Path("tidings-state").exists()


def test_a_missing_model_gets_one_line(real_cli):
    result = real_cli("detect", write_jsonl("posts.jsonl", posts(1)), "--model", "nowhere")
    assert (result.code, len(result.err.splitlines()), "nowhere" in result.err) == (2, 1, True)


def test_a_state_folder_that_cannot_be_made_gets_one_line(cli):
    file = write_jsonl("posts.jsonl", posts(1))
    for arguments in (("run", file), ("types", "add", "COMPANY CLOSE")):
        result = cli(*arguments, "--state", file)
        assert (result.code, len(result.err.splitlines())) == (1, 1)
