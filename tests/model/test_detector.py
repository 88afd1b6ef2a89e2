"""The shipped model, as users call it."""

import json
import shutil
import subprocess
import sys

import pandas
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tidings.model import Checkpoint, Detector, ModelError
from tidings.pipeline import detect_events

DONATION = "Marlow Foods donated 5,000 masks to the hospital"
CLOSURE = "All schools in Oakhaven are closed from Monday"
CHAT = "What a lovely morning for a walk by the river. "
TEXTS = [
    DONATION,
    CLOSURE,
    CHAT,
    "",
    "My aunt tested positive and the festival was cancelled",
    CHAT * 40 + CLOSURE,
]


@pytest.fixture(scope="module")
def detector():
    return Detector(device="cpu")


def types(events):
    return [event.type for event in events]


def test_the_shipped_model_fits_in_50_mb():
    assert sum(file.stat().st_size for file in Checkpoint.open().folder.iterdir()) <= 50_000_000


def test_it_finds_an_event_with_its_roles(detector):
    ((event,),) = detector.detect([DONATION])
    assert event.type == "COMPANY DONATE PPE"
    assert (event.subject.text, event.predicate.text, event.object.text) == (
        "Marlow Foods",
        "donated",
        "masks",
    )


def test_a_wish_is_reported_only_on_request(detector):
    wish = ["The governor should close the schools"]
    assert detector.detect(wish) == [[]]
    assert [(e.type, e.actual) for e in detector.detect(wish, actual_only=False)[0]] == [
        ("SCHOOL CLOSE", False)
    ]


def test_one_trigger_can_have_two_objects(detector):
    (events,) = detector.detect(["Hospitals are running out of gloves and ventilators"])
    assert types(events) == ["HOSPITAL SHORTAGE EQUIPMENT", "HOSPITAL SHORTAGE PPE"]


def test_an_event_at_the_end_of_a_long_post_is_found_once(detector):
    text = CHAT * 40 + CLOSURE
    (events,) = detector.detect([text])
    assert [(event.type, event.predicate.start) for event in events] == [
        ("SCHOOL CLOSE", text.index("closed"))
    ]


def test_links_are_not_read_and_offsets_count_code_points(detector):
    text = f"\N{FACE WITH MEDICAL MASK}\ud83d https://example.org/doctor-died {CLOSURE}"
    (events,) = detector.detect([text])
    assert [(event.type, event.subject.start) for event in events] == [
        ("SCHOOL CLOSE", text.index("schools"))
    ]


@settings(max_examples=15)
@given(st.lists(st.sampled_from(TEXTS), min_size=1, max_size=8))
def test_scores_do_not_depend_on_the_batch(detector, batch):
    assert detector.detect(batch, threshold=0.02) == [
        detector.detect([text], threshold=0.02)[0] for text in batch
    ]


def test_scores_do_not_depend_on_the_threads():
    assert Detector(threads=1, device="cpu").detect(TEXTS) == Detector(threads=3, device="cpu").detect(TEXTS)


def test_scores_do_not_depend_on_the_other_types(detector):
    everything = detector.detect(TEXTS, threshold=0.02)
    for wanted in (["company donate ppe"], ["COMPANY DONATE PPE", "ORG DONATE PPE", "VENUE DONATE BLOOD"]):
        names = {name.upper() for name in wanted}
        expected = [[event for event in events if event.type in names] for events in everything]
        assert expected[0]
        assert detector.detect(TEXTS, types=wanted, threshold=0.02) == expected


@settings(max_examples=60)
@given(
    st.lists(
        st.sampled_from([DONATION, "died", "[SEP]", "#lockdown", " "]) | st.text(st.characters()), max_size=6
    )
)
def test_any_text_gives_valid_events_whose_spans_are_its_own_words(detector, parts):
    text = "".join(parts)
    (events,) = detector.detect([text], threshold=0.02, actual_only=False)
    assert len({(event.type, event.actual) for event in events}) == len(events)
    for event in events:
        spans = [span for span in (event.subject, event.predicate, event.object) if span]
        assert event.type == " ".join(span.concept for span in spans)
        assert event.type in detector.checkpoint.ontology.types
        assert 0.02 <= event.score <= 1
        assert all(span.text and span.text == text[span.start : span.end] for span in spans)


def test_wrong_arguments_are_explained(detector):
    with pytest.raises(TypeError, match="lists"):
        detector.detect(DONATION)
    with pytest.raises(ModelError, match="nearest: SCHOOL"):
        detector.detect([DONATION], types=["SCHOL CLOSE"])
    with pytest.raises(ModelError, match="between 0 and 1"):
        detector.detect([DONATION], threshold=50)
    with pytest.raises(ModelError, match="device must be"):
        Detector(device="tpu")


@pytest.mark.parametrize(
    "name", ["manifest.json", "tokenizer.json", "weights.safetensors", "model.int8.onnx"]
)
def test_a_damaged_or_missing_file_is_named(tmp_path, name):
    folder = shutil.copytree(Checkpoint.open().folder, tmp_path / "copy")
    (folder / name).write_bytes((folder / name).read_bytes()[:500])
    with pytest.raises(ModelError, match=name):
        Detector(folder, device="cpu")
    (folder / name).unlink()
    with pytest.raises(ModelError, match=f"has no {name}"):
        Detector(folder, device="cpu")


def test_a_newer_checkpoint_is_refused(tmp_path):
    (tmp_path / "manifest.json").write_text(json.dumps({"format": 2}))
    with pytest.raises(ModelError, match="format is 2"):
        Checkpoint.open(tmp_path)


def test_detecting_on_a_cpu_imports_no_torch():
    program = "import sys, tidings.model as m; m.Detector(device='cpu').detect(['x']); print(*sys.modules)"
    modules = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    ).stdout.split()
    assert "onnxruntime" in modules
    assert not {"torch", "transformers", "spacy"} & set(modules)


def test_the_sample_becomes_parquet_and_a_second_run_adds_nothing(real_cli):
    assert real_cli("run").code == 0
    events = pandas.read_parquet("tidings-state/events")
    assert len(events) > 80
    assert events["type"].value_counts().index[0] == "HOSPITAL SHORTAGE EQUIPMENT"
    assert set(events["model"]) == {Checkpoint.open().name}
    assert real_cli("run").code == 0
    assert pandas.read_parquet("tidings-state/events").equals(events)


def test_texts_become_a_data_frame(detector):
    events = detect_events([CHAT, DONATION], detector=detector)
    assert events[["post_id", "type"]].to_numpy().tolist() == [["1", "COMPANY DONATE PPE"]]
