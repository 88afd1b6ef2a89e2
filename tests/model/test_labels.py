import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tidings.config.training import DEFAULT_ONTOLOGY
from tidings.model import Detection, ModelError, Ontology, Span
from tidings.model.evaluation import calibration, evaluate
from tidings.model.labels import LabelledEvent, LabelledPost, read_labelled

COVID = Ontology.load(DEFAULT_ONTOLOGY)
SCHOOL, CLOSE = Span("SCHOOL", "School", 2, 8), Span("CLOSE", "shut", 9, 13)
POST = LabelledPost("1", "\N{SCHOOL} School shut", (LabelledEvent(SCHOOL, CLOSE, None, True, 0.5),))
JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 20) | st.floats(allow_nan=False) | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner, max_size=2),
)


def changed(path, value):
    record = inner = json.loads(POST.to_json())
    for key in path[:-1]:
        inner = inner[key]
    inner[path[-1]] = value
    return json.dumps(record)


def test_posts_survive_writing_and_gzip(tmp_path):
    (tmp_path / "posts").write_bytes(gzip.compress(f"\ufeff{POST.to_json()}\r\n\n{POST.to_json()}".encode()))
    assert read_labelled(tmp_path / "posts", COVID) == [POST, POST]


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("{", "not JSON"),
        ('{"id": 1, "text": "x"}', "the key 'events' is missing"),
        (changed(["format"], 2), "format is 2"),
        (changed(["events", 0, "subject", "end"], 99), "not within the text"),
        (changed(["events", 0, "subject", "text"], "chool "), "count code points"),
        (changed(["events", 0, "subject", "concept"], "SCHOL"), "nearest: SCHOOL"),
        (changed(["events", 0, "subject", "concept"], "RACISM"), "cannot be the subject"),
        (changed(["events", 0, "type"], "CLOSE"), "spans spell 'SCHOOL CLOSE'"),
        (changed(["events", 0, "actual"], "false"), "actual must be"),
    ],
)
def test_a_bad_line_is_named_with_its_cause(tmp_path, line, reason):
    (tmp_path / "posts.jsonl").write_text(f"{POST.to_json()}\n{line}\n")
    with pytest.raises(ModelError, match=f"posts.jsonl, line 2: .*{reason}"):
        read_labelled(tmp_path / "posts.jsonl", COVID)


@given(
    st.sampled_from(
        [["id"], ["text"], ["events"], ["events", 0]]
        + [["events", 0, key] for key in ("type", "actual", "weight", "subject", "predicate", "object")]
        + [["events", 0, "predicate", key] for key in ("concept", "start", "end")]
    ),
    JSON_VALUES,
)
def test_any_value_in_any_field_is_read_soundly_or_refused(tmp_path_factory, path, value):
    file = tmp_path_factory.getbasetemp() / "changed.jsonl"
    file.write_text(changed(path, value))
    try:
        (post,) = read_labelled(file, COVID)
    except ModelError as error:
        assert "line 1" in str(error)
    else:
        assert all(event.type in COVID.types and 0 < event.weight <= 1 for event in post.events)


def test_figures_count_pairs_of_post_and_type():
    def found(name, score, actual=True):
        return Detection(name, score, actual, None, CLOSE, None)

    quiet = LabelledPost("2", "", (), "random")
    detections = [
        [found("SCHOOL CLOSE", 0.9)],
        [found("CLOSE", 0.6)],
        [found("CLOSE", 0.5)],
        [found("CLOSE", 1, False)],
    ]
    report = evaluate([POST, POST, quiet, quiet], detections, ["SCHOOL CLOSE"])
    assert report["type"] == {"precision": 33.3, "recall": 50.0, "f1": 40.0, "gold": 2, "found": 3}
    assert (report["predicate"]["f1"], report["seen"]["f1"], report["unseen"]["found"]) == (80.0, 66.7, 2)
    assert report["false_alarms"] == 50.0
    assert report["calibration"]["expected_error"] == pytest.approx((0.1 + 0.6 + 0.5) / 3)


def test_scores_that_match_their_rate_have_no_calibration_error():
    assert calibration([(0.75, True)] * 3 + [(0.75, False)] + [(1.0, True)])["expected_error"] == 0
