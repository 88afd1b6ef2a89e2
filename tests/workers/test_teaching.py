"""Teaching concepts: the registry's side on the keyword model, and what is found on the shipped one."""

import json
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import msgspec
import pytest
from lessons import ANIMAL, DONATION, EVACUATE, EVACUATION, SICK_DOG
from samples import stored_events, write_jsonl

from tidings.model import Checkpoint, Detector
from tidings.model.concepts import extend
from tidings.pipeline import detect_events, load_concepts
from tidings.pipeline.registry.registry import Registry
from tidings.pipeline.registry.revisions import Lesson, Rule
from tidings.pipeline.registry.sqlite_log import SqliteLog
from tidings.pipeline.registry.vocabulary import Vocabulary

SEEN = {"COMPANY DONATE PPE", "SCHOOL CLOSE"}


@pytest.fixture(params=["state", "redis"])
def placed(request, cli):
    url = request.param == "redis" and request.getfixturevalue("redis").url
    return lambda *arguments: cli(*arguments, *(("--redis", url) if url else ("--state", "s")))


def registered(cli) -> set[str]:
    return {record["type"] for record in cli("types", "list", "--json").records}


def taught(cli) -> dict[str, dict]:
    return {record["name"]: record for record in cli("concepts", "list", "--taught", "--json").records}


def test_a_concept_and_its_types_are_one_version_that_can_be_undone_and_carried(placed):
    added = placed("concepts", "add", *EVACUATE, "--subject", "school", "--object", "none")
    assert (added.code, "several times slower" in added.err) == (0, True)
    assert registered(placed) == SEEN | {"EVACUATE", "SCHOOL EVACUATE"}
    assert "example: Crews [evacuated] the town" in placed("concepts", "list").out
    Path("export.json").write_text(placed("types", "export").out)
    placed("concepts", "remove", "Evacuate")
    assert (registered(placed), taught(placed)) == (SEEN, {})
    placed("types", "rollback", "2")
    assert taught(placed)["EVACUATE"]["subject"] == ["SCHOOL"]
    placed("types", "rollback", "1")
    assert taught(placed) == {}
    assert placed("types", "import", "export.json").code == 0
    assert "SCHOOL EVACUATE" in registered(placed) and len(taught(placed)["EVACUATE"]["examples"]) == 5


def test_patterns_name_many_types(cli):
    cli("concepts", "add", *EVACUATE, "--no-types")
    assert registered(cli) == SEEN
    assert "Added 16 types." in cli("types", "add", "* evacuate *").err
    assert cli("types", "add", "SCHOOL EVACUATE").code == 0
    cli("types", "remove", "* EVACUATE PPE", "PPE EVACUATE *")
    assert len(registered(cli) - SEEN) == 9
    cli("types", "disable", "* EVACUATE *")
    assert {one["type"] for one in cli("types", "list", "--json").records if one["enabled"]} == SEEN
    assert "nearest: EVACUATE" in cli("types", "add", "* EVACUTE *").err


def test_teaching_anew_keeps_the_users_choice_of_types(cli):
    cli("concepts", "add", *EVACUATE, "--subject", "SCHOOL,COMPANY", "--object", "none")
    cli("types", "remove", "EVACUATE")
    cli("types", "threshold", "SCHOOL EVACUATE", "0.8")
    cli("concepts", "add", *EVACUATE, "--subject", "SCHOOL", "--subject", "things", "--object", "none")
    assert registered(cli) - SEEN == {"SCHOOL EVACUATE", "PPE EVACUATE"}
    assert "SCHOOL EVACUATE  (threshold 0.8)" in cli("types", "list").out


def test_a_concept_that_a_frame_names_cannot_be_taken_from_under_it(cli):
    cli("concepts", "add", *ANIMAL)
    cli("concepts", "add", *EVACUATE, "--object", "animal")
    assert "the frame of EVACUATE names ANIMAL" in cli("concepts", "remove", "animal").err
    assert "would break EVACUATE" in cli("concepts", "add", "animal", *EVACUATE[1:]).err


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (("flee", "--kind", "predicate"), "and examples"),
        (("flee", "--kind", "verb", "--example", "[fled]"), "kind must be"),
        (("flee", "--kind", "predicate", "--example", "They fled"), "marks no words"),
        (("run away", *EVACUATE[1:]), "capital letters"),
        (("close", *EVACUATE[1:]), "trained on CLOSE already"),
        ((*EVACUATE, "--subject", "schol"), "nearest: SCHOOL"),
        ((*EVACUATE, "--subject", "none,school"), "cannot be both"),
        ((*ANIMAL, "--object", "PPE"), "only a predicate"),
        (("venom", "--kind", "thing", "--example", "[poison]"), "VENOM cannot be taught"),
    ],
)
def test_a_bad_concept_is_refused_and_stores_nothing(cli, workdir, arguments, reason):
    result = cli("concepts", "add", *arguments)
    assert (result.code, reason in result.err) == (2, True), result.err
    assert list(workdir.iterdir()) == []


def test_only_concepts_in_use_reach_the_model_and_bad_stored_ones_are_skipped(cli, monkeypatch):
    def passed(*flags: str) -> list[str]:
        result = cli("detect", write_jsonl("posts.jsonl", [{"text": "school closed"}]), *flags)
        assert [event["type"] for event in result.records] == ["SCHOOL CLOSE"]
        errors.append(result.err)
        return [concept.name for concept in calls[-1]]

    def spy(self, texts, *, detect=Detector.detect, **options):
        calls.append(options["concepts"])
        return detect(self, texts, **options)

    calls, errors = [], []
    monkeypatch.setattr(Detector, "detect", spy)
    cli("concepts", "add", *ANIMAL, "--no-types")
    cli("concepts", "add", *EVACUATE, "--object", "ANIMAL", "--no-types")
    assert (passed(), passed("--all-types")) == ([], ["ANIMAL", "EVACUATE"])
    cli("types", "add", "ANIMAL CLOSE")
    assert passed() == ["ANIMAL"]
    cli("types", "disable", "ANIMAL CLOSE")
    cli("types", "add", "SCHOOL EVACUATE")
    bad = {"A": Lesson(kind="verb", examples=()), "B": Lesson(kind="thing", examples=("[poison]",))}
    with closing(Registry(SqliteLog(Path("tidings-state")), [])) as registry:
        registry.revise("by hand", lambda now: msgspec.structs.replace(now, concepts=now.concepts | bad))
        registry.edit("by hand", lambda rules: rules | {"A": Rule(), "B CLOSE": Rule()})
    assert passed() == ["ANIMAL", "EVACUATE"]
    assert "Skipping the taught concept A" in errors[-1] and "Skipping the taught concept B" in errors[-1]


def test_a_trained_concept_of_the_same_name_takes_over():
    shipped, lesson = Checkpoint.open(), Lesson(kind="predicate", examples=("They [fled]",))
    later = replace(shipped, ontology=extend(shipped.ontology, [lesson.concept("EVACUATE")]))
    vocabulary = Vocabulary.of(later, {"EVACUATE": lesson})
    assert (vocabulary.taught, vocabulary.refused) == ({}, {})
    assert "SCHOOL EVACUATE" in vocabulary.ontology.types


def test_the_shipped_model_finds_taught_concepts_wherever_it_is_run(real_cli):
    def new(events) -> set[str]:
        return {word for event in events for word in event["type"].split()} & {"EVACUATE", "ANIMAL"}

    file = write_jsonl("posts.jsonl", [{"text": text} for text in (EVACUATION, SICK_DOG, DONATION)])
    before = real_cli("detect", file).records
    previewed = real_cli("concepts", "preview", *EVACUATE, "--text", EVACUATION, "--text", DONATION, "--json")
    assert {event["text"] for event in previewed.records} == {EVACUATION}
    assert not Path("tidings-state").exists()
    real_cli("concepts", "add", *EVACUATE)
    real_cli("concepts", "add", *ANIMAL, "--no-types")
    real_cli("run", file)
    assert new(stored_events()) == {"EVACUATE"}
    assert {event["id"] for event in stored_events()} > {event["id"] for event in before} != set()
    assert new(real_cli("types", "suggest", file, "--min-count", "1", "--json").records) == {"ANIMAL"}
    real_cli("types", "add", "* ANIMAL *")
    real_cli("types", "backfill", "* ANIMAL *", file)
    assert new(real_cli("events", "* ANIMAL *", "--json").records) == {"ANIMAL"}
    frame = detect_events([EVACUATION, SICK_DOG], concepts=load_concepts())
    assert new(json.loads(frame[["type"]].to_json(orient="records"))) == {"EVACUATE", "ANIMAL"}
