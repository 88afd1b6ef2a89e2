"""Corrections on the command line, in a state folder and in Redis."""

import io
import time
from pathlib import Path

import pytest
from keyword_model import DOUBTFUL
from lessons import EVACUATE
from msgspec.structs import replace
from samples import events, write_jsonl
from traces import AUTHOR, ID, ORIGINAL, OTHER, SECRET, files_holding, notice

from tidings.model import Checkpoint
from tidings.model.labels import read_labelled
from tidings.pipeline.corrections.records import fix, mark
from tidings.pipeline.corrections.thresholds import suggest_thresholds
from tidings.pipeline.registry.revisions import Revision

BOTH = "The school closed, and Acme donated masks"


def detected(cli, *texts: str, flags=()) -> list[dict]:
    cli("run", write_jsonl("posts.jsonl", [{"text": text} for text in texts]), *flags)
    found = cli("events", "--json").records
    return sorted(found, key=lambda event: (texts.index(event["text"]), event["type"]))


@pytest.fixture
def typed(monkeypatch):
    return lambda text: monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(text.encode())))


def exported(cli, *flags: str) -> dict[str, set[tuple]]:
    Path("labelled.jsonl").write_text(cli("corrections", "export", *flags).out)
    posts = read_labelled(Path("labelled.jsonl"), None if flags else Checkpoint.open().ontology)
    return {post.text: {(e.type, e.actual, e.weight) for e in post.events} for post in posts}


def test_the_last_word_on_an_event_stands_and_can_be_taken_back(cli):
    donation, closure = detected(cli, BOTH + "\x1b[0m")
    cli("corrections", "right", donation["id"], closure["id"])
    cli("corrections", "wrong", donation["id"])
    listed = cli("corrections", "list", "--json").records
    assert [(one["schema"], one["verdict"], one["event"]) for one in listed] == [
        (1, "right", closure),
        (1, "wrong", donation),
    ]
    assert cli("corrections", "remove", closure["id"]).code == 0
    assert cli("corrections", "list").out.endswith(f"wrong  0.90  COMPANY DONATE PPE  {BOTH}\\x1b[0m\n")
    assert cli("corrections", "right", closure["id"], "0" * 32).code == 2
    assert len(cli("corrections", "list", "--json").records) == 1


def test_a_team_shares_corrections_of_events_that_only_redis_holds(cli, redis, monkeypatch):
    (event,) = detected(cli, "school closed", flags=("--redis", redis.url))
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    assert cli("corrections", "fix", event["id"], "--not-actual", "--redis", redis.url).code == 0
    (shared,) = cli("corrections", "list", "--json", "--redis", redis.url).records
    assert (shared["fixed"]["actual"], list(Path().iterdir())) == (False, [])


def test_a_fix_keeps_words_where_it_can_and_asks_where_it_cannot(cli):
    (event,) = detected(
        cli, "Masks? Acme closed, says the school, so the school donated", flags=["--all-types"]
    )[1:]

    def fixed(*flags: str):
        result = cli("corrections", "fix", event["id"], *flags)
        return result.err if result.code else cli("corrections", "list", "--json").records[0]["fixed"]

    assert fixed("--type", "company donate")["subject"] == event["subject"] | {"concept": "COMPANY"}
    assert "which words of the post are the object" in fixed("--type", "SCHOOL DONATE PPE")
    masks = {"concept": "PPE", "text": "Masks", "start": 0, "end": 5}
    assert fixed("--type", "SCHOOL DONATE PPE", "--object", "masks")["object"] == masks
    assert "does not hold the words" in fixed("--subject", "gloves")
    assert "has no object" in fixed("--object", "masks")
    assert "as it stands" in fixed("--subject", "school")
    assert "cannot be the subject" in fixed("--type", "PPE CLOSE")


def test_a_concept_that_changes_sides_takes_its_words_along():
    (event,) = events(1, start=1)
    fixed = fix(event, Checkpoint.open().ontology, type="FUND COMPANY").fixed
    assert (fixed.subject, fixed.object) == (None, event.subject)


def test_an_export_changes_the_corrected_event_and_leaves_the_rest_to_the_model(cli):
    texts = BOTH, f"{BOTH}!", "Acme donated masks", "school closed"
    donation, _, _, closure, lone, evacuation = detected(cli, *texts)
    cli("concepts", "add", *EVACUATE)
    cli("corrections", "wrong", donation["id"], lone["id"])
    cli("corrections", "fix", closure["id"], "--not-actual")
    cli("corrections", "fix", evacuation["id"], "--type", "SCHOOL EVACUATE")
    assert exported(cli) == {
        texts[0]: {("SCHOOL CLOSE", True, 0.9)},
        texts[1]: {("SCHOOL CLOSE", False, 1), ("COMPANY DONATE PPE", True, 0.9)},
        texts[2]: set(),
    }
    assert exported(cli, "--keep-taught")[texts[3]] == {("SCHOOL EVACUATE", True, 1)}


def test_marks_suggest_a_threshold_only_once_there_are_enough(cli, typed):
    def mark_all(verdict: str, texts: list[str]) -> dict:
        file = write_jsonl("posts.jsonl", [{"id": str(n), "text": text} for n, text in enumerate(texts)])
        typed(cli("detect", file).out)
        assert cli("corrections", verdict, "-").code == 0
        return cli("corrections", "thresholds", "--json").records[0]

    cli("types", "threshold", "SCHOOL CLOSE", "0.2")
    mark_all("right", [f"school closed {number}" for number in range(6)])
    copies = mark_all("wrong", [f"{DOUBTFUL}: school closed"] * 9)
    assert (copies["wrong"], copies["suggested"], "too few" in copies["reason"]) == (1, None, True)
    assert (
        mark_all("wrong", [f"{DOUBTFUL} {number}: school closed" for number in range(3)])["suggested"] == 0.6
    )
    cli("corrections", "thresholds", "--apply")
    assert cli("detect", "posts.jsonl").out == ""


@pytest.mark.parametrize(
    ("right", "model", "reasons"),
    [(True, "keywords", ["all are right"]), (False, "keywords", ["all are wrong"]), (True, "later", [])],
)
def test_marks_that_cannot_tell_suggest_nothing(right, model, reasons):
    marks = [
        mark(replace(e, text=e.id, score=0.6 + n / 50), right=right) for n, e in enumerate(events(24)[::2])
    ]
    advice = suggest_thresholds(marks, Revision(types={}), model, 0.5)
    assert [(one.suggested, one.reason[:13]) for one in advice] == [(None, reason) for reason in reasons]


def test_a_review_asks_about_each_text_once(cli, typed):
    detected(cli, "school closed 1", "school closed 2", "school closed 3")
    typed("r\n\nw\n")
    assert "Marked 2 of 3 events" in cli("corrections", "review").err
    typed("")
    assert "Marked 0 of 1 event" in cli("corrections", "review").err
    assert [one["verdict"] for one in cli("corrections", "list", "--json").records] == ["right", "wrong"]


@pytest.mark.parametrize("shared", [False, True], ids=["folder", "redis"])
@pytest.mark.parametrize("way", ["forget", "notice", "retention"])
def test_a_correction_goes_with_its_post(cli, request, typed, monkeypatch, shared, way):
    server = request.getfixturevalue("redis") if shared else None
    place = ("--redis", server.url) if server else ()

    def holders() -> list:
        if server:
            return [one for one in server.client.hvals("tidings:corrections") if SECRET.encode() in one]
        return [name for name in files_holding(SECRET) if name.startswith("corrections")]

    cli("run", write_jsonl("posts.jsonl", [ORIGINAL, OTHER]), *place)
    found = cli("events", "--json").out
    typed(found)
    cli("corrections", "right", "-", *place)
    assert holders()
    if way == "forget":
        cli("forget", "--author", AUTHOR, *place)
    elif way == "notice":
        cli("run", write_jsonl("notices.jsonl", [notice(ID)]), *place)
    else:
        monkeypatch.setattr(time, "time", lambda now=time.time: now() + 3 * 86_400)
        cli("forget", "--keep-days", "2", *place)
    assert holders() == []
    assert len(cli("corrections", "list", "--json", *place).records) == (way != "retention")
    if way != "retention":
        typed(found)
        assert "has been forgotten" in cli("corrections", "right", "-", *place).err
        assert holders() == []
