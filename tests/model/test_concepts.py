"""Concepts taught from examples: their rules, the shipped reader, and training a reader."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from tidings.config.training import READER_RECIPE, load_recipe
from tidings.model import Checkpoint, Detector, ModelError, TaughtConcept
from tidings.model.concepts import Example
from tidings.model.network.storage import load_reader
from tidings.model.runtimes.loading import load_splitter
from tidings.model.runtimes.onnx_engine import OnnxReader
from tidings.model.runtimes.reading import Prototype
from tidings.model.runtimes.torch_engine import TorchReader
from tidings.model.training.reader_losses import SHOTS, ReaderLosses
from tidings.model.training.settings import Recipe
from tidings.model.training.train_reader import ReaderInputs, train_reader
from tidings.pipeline.sources.files import SAMPLE

RESIGN = TaughtConcept(
    "RESIGN",
    "predicate",
    [
        "The minister [resigned] this morning",
        "Our coach has [quit] after ten years",
        "Bank chief [resigns] over losses",
        "Two councillors [stood down] on Friday",
        "She handed in her [resignation] last night",
    ],
    object=(),
)
FUEL = TaughtConcept(
    "FUEL",
    "thing",
    [
        "The island has run out of [petrol]",
        "Drivers face a [fuel] shortage",
        "A farmer gave [diesel] to the rescue teams",
        "No [gasoline] left anywhere in town",
        "The charity sent [heating oil] to the village",
    ],
)


@pytest.fixture(scope="module")
def detector():
    return Detector(device="cpu", threads=1)


def holding(concept, events):
    return [event for event in events if concept.name in event.type.split()]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"name": "quit job"}, "capital letters"),
        ({"kind": "verb"}, "kind must be"),
        ({"kind": "thing"}, "only a predicate has"),
        ({"examples": []}, "needs 1 to 100"),
        ({"examples": ["He quit"]}, "marks no words"),
        ({"examples": ["He [quit"]}, "do not pair up"),
        ({"examples": ["He quit [ ]"]}, "no word between"),
        ({"examples": ["[https://example.org/quit ]"]}, "no word between"),
        ({"counter_examples": ["x" * 1001]}, "1,000 characters"),
        ({"name": "CLOSE"}, "is a concept already"),
        ({"subject": ["PERSONS"]}, "nearest: PERSON"),
    ],
)
def test_a_concept_that_cannot_be_taught_is_refused_with_the_cause(changes, cause):
    with pytest.raises(ModelError, match=cause):
        Checkpoint.open().ontology_with([replace(RESIGN, **changes)])


@settings(derandomize=True, deadline=None)
@given(st.text("ab []é😷", max_size=20))
def test_an_example_is_refused_or_keeps_its_words_and_marks(marked):
    try:
        text, marks = Example.parse(marked)
    except ModelError:
        return
    for start, end in reversed(marks):
        text = f"{text[:start]}[{text[start:end]}]{text[end:]}"
    assert text == marked


def test_taught_concepts_compose_with_trained_ones_and_each_other():
    types = Checkpoint.open().ontology_with([RESIGN, FUEL]).types
    assert {"MEDIC RESIGN", "FUEL RESIGN", "COMPANY DONATE FUEL", "FUEL TEST POSITIVE"} <= set(types)
    assert not {"MEDIC RESIGN FUEL", "SCHOOL CLOSE FUEL"} & set(types)


def test_a_taught_predicate_is_found_in_other_words_with_its_subject(detector):
    text = "Three nurses stepped down from their posts yesterday"
    [[event]] = detector.detect([text], concepts=[RESIGN], types=["medic resign"])
    assert event.subject.text.endswith("nurses")
    assert text[event.predicate.start : event.predicate.end] in "stepped down"


def test_a_taught_predicate_that_is_only_demanded_is_not_actual(detector):
    texts = ["The mayor should resign"]
    assert not holding(RESIGN, *detector.detect(texts, concepts=[RESIGN]))
    [event] = holding(RESIGN, *detector.detect(texts, concepts=[RESIGN], actual_only=False))
    assert not event.actual


def test_a_taught_thing_fills_a_role_of_a_trained_predicate(detector):
    texts = ["A supermarket donated 5,000 litres of gas", "A supermarket donated 5,000 masks"]
    fuel, masks = (holding(FUEL, events) for events in detector.detect(texts, concepts=[FUEL]))
    assert [(event.type, event.object.text) for event in fuel] == [("COMPANY DONATE FUEL", "gas")]
    assert not masks


@pytest.mark.parametrize(
    "counter_example", ["I [quit] the game and went to bed", "I quit the game and slept"]
)
def test_a_counter_example_lowers_its_own_sense_alone(detector, counter_example):
    texts = ["I quit the game and had dinner", "The governor resigned today"]
    before, after = (
        [sum(e.score for e in holding(RESIGN, events)) for events in detector.detect(texts, **how)]
        for concept in (RESIGN, replace(RESIGN, counter_examples=[counter_example]))
        for how in [{"concepts": [concept], "threshold": 0.01}]
    )
    assert after[0] < before[0] / 2
    assert after[1] == before[1] > 0.5


def test_teaching_changes_no_trained_event_and_no_post_affects_another(detector):
    texts = ["", "rain " * 200 + "The mayor resigned.", "\ud83d"]
    texts += [json.loads(line)["text"] for line in SAMPLE.read_bytes().splitlines()[::12]]
    taught = detector.detect(texts, concepts=[RESIGN, FUEL])
    trained = [[e for e in events if e.type in detector.checkpoint.ontology.types] for events in taught]
    assert trained == detector.detect(texts)
    assert holding(RESIGN, taught[1])
    assert taught[::-1] == detector.detect(texts[::-1], concepts=[FUEL, RESIGN])


def test_the_reader_in_padded_torch_batches_agrees_with_onnx():
    shipped = Checkpoint.open()
    splitter = load_splitter(shipped)
    windows = [splitter.first_window(Example.parse(text).text).ids for text in RESIGN.examples]
    in_torch = TorchReader(load_reader(shipped, splitter.marker_ids)).read(windows)
    for ours, theirs in zip(in_torch, OnnxReader(shipped, 1).read(windows), strict=True):
        assert [field.shape for field in ours] == [field.shape for field in theirs]
        assert (ours.meanings * theirs.meanings).sum(1)[ours.content].min() > 0.9  # ONNX multiplies in int8


def test_training_and_serving_match_a_word_to_examples_alike():
    shipped = Checkpoint.open()
    splitter = load_splitter(shipped)
    reader = load_reader(shipped, splitter.marker_ids)
    [reading] = TorchReader(reader).read([splitter.first_window("one two three four five six seven").ids])
    examples = reading.meanings[1 : 1 + SHOTS]
    losses = ReaderLosses(reader, predicates=0, concepts=1)
    losses._recent[0].extend(torch.tensor(examples))
    trained = losses._likeness(torch.tensor(reading.meanings), [0], 1)[:, 0].detach().numpy()
    served = Prototype(examples, examples[:0], reader.likeness_weights[1].tolist(), is_predicate=False)
    np.testing.assert_allclose(served.logits(reading)[1:-1], trained[1:-1], atol=1e-4)


def test_a_reader_is_trained_into_a_checkpoint_and_follows_it_into_the_next(toy, toy_stream, tmp_path):
    checkpoint = Checkpoint.open(shutil.copytree(toy_stream.folder, tmp_path / "model"))
    trade = TaughtConcept("TRADE", "predicate", ["so Marlow [sold] cod .", "well sailors [traded] coal ."])
    with pytest.raises(ModelError, match="train-reader"):
        checkpoint.ontology_with([trade])
    renamed = (
        (toy.folder / "dev.jsonl").read_text().replace('"STRIKE"', '"WALK"').replace('"FISH"', '"CATCH"')
    )
    (tmp_path / "dev.jsonl").write_text(renamed)
    inputs = ReaderInputs(toy.inputs.train, (toy.folder / "test.jsonl",), tmp_path / "dev.jsonl")
    recipe = load_recipe(Recipe, READER_RECIPE, toy.settings | {"epochs": 5})
    train_reader(checkpoint, inputs, recipe, (), "cpu", toy.notes())

    data = {"train": (toy.folder / "few.jsonl",), "start_from": checkpoint.folder}
    continued = toy.train(tmp_path / "next", epochs=1, data=data)
    texts = ["today Tessel sold herring .", "today Tessel struck ."]
    for model in (checkpoint, continued):
        found = Detector(model, device="cpu").detect(texts, concepts=[trade], threshold=0.5)
        assert [[e.type for e in holding(trade, events)] for events in found] == [["FIRM TRADE FISH"], []]
