import pandas as pd
import pyarrow.parquet as pq
import pytest
from keyword_model import POISON
from samples import posts, write_jsonl

from tidings.model import ModelError
from tidings.pipeline import Event, InputError, StateError, detect_events, load_events, read_posts

pytestmark = pytest.mark.usefixtures("workdir", "keywords")


def test_texts_give_a_row_for_each_event():
    events = detect_events(["nothing", "", "😷 \ud83d Acme donated masks"])
    (event,) = events.to_dict("records")
    assert (event["post_id"], event["type"]) == ("2", "COMPANY DONATE PPE")
    assert event["object"] == {"concept": "PPE", "text": "masks", "start": 17, "end": 22}
    assert event["text"][17:22] == "masks"


def test_no_events_still_give_the_columns():
    assert tuple(detect_events([]).columns) == Event.__struct_fields__


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, ["SCHOOL CLOSE"]),
        ({"types": "all"}, ["SCHOOL CLOSE", "COMPANY CLOSE"]),
        ({"types": ["company close"]}, ["COMPANY CLOSE"]),
        ({"include_not_actual": True}, ["SCHOOL CLOSE", "COMPANY DONATE PPE"]),
        ({"threshold": 0.95}, []),
    ],
)
def test_options_choose_the_events(options, expected):
    events = detect_events("school closed, Acme closed, Acme never donated masks", **options)
    assert list(events["type"]) == expected


def test_a_folder_is_read_with_options_and_warnings(workdir):
    (workdir / "a.csv").write_text("id,words\n1,caf\xe9\n", "cp1252")
    (workdir / "b.csv").write_text("id,colour\n1,red\n")
    with pytest.warns(UserWarning) as caught:
        assert [post.text for post in read_posts(workdir, text_column="words")] == ["caf\xe9"]
    skipped, assumed = (str(warning.message) for warning in caught)
    assert "b.csv" in skipped and "Windows-1252" in assumed


def test_mistakes_are_named():
    with pytest.raises(ModelError, match="nearest: SCHOOL"):
        detect_events("a", types=["SCOOL CLOSE"])
    with pytest.raises(TypeError, match="item 1 is nan"):
        detect_events(["a", float("nan")])
    with pytest.raises(TypeError, match="one column"):
        detect_events(pd.DataFrame({"text": ["a"]}))
    with pytest.raises(InputError, match="no such folder"):
        load_events("nowhere")
    with pytest.raises(InputError, match="No such file"):
        read_posts("nothing.csv")


def test_what_is_set_aside_is_a_warning():
    file = write_jsonl("posts.jsonl", [{"text": POISON}, "{", {"text": "school closed"}])
    with pytest.warns(UserWarning, match="set aside") as caught:
        assert len(detect_events(read_posts(file))) == 1
    assert len(caught) == 2


def test_python_and_the_command_give_the_same_frame(cli):
    file = write_jsonl("posts.jsonl", posts(20))
    cli("run", file)
    pd.testing.assert_frame_equal(load_events(), pd.read_parquet("tidings-state/events"))
    varying = ["detected_at", "registry_version"]
    stored, direct = load_events(), detect_events(read_posts(file))
    pd.testing.assert_frame_equal(stored.drop(columns=varying), direct.drop(columns=varying))
    assert all(type(span["start"]) is int for span in stored["object"].dropna())


def test_parquet_from_a_newer_version_is_refused(cli):
    cli("run", write_jsonl("posts.jsonl", posts(4)))
    part = "tidings-state/events/part-00000001.parquet"
    pq.write_table(pq.read_table(part).replace_schema_metadata({"tidings.schema": "2"}), part)
    with pytest.raises(StateError, match="upgrade Tidings"):
        load_events()
