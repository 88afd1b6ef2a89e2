import json
import sys
from dataclasses import replace
from pathlib import Path
from random import Random

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors.torch import load_file
from transformers import AutoModel

from tidings.config.training import load_recipe
from tidings.model import Checkpoint, Detector, ModelError, Ontology
from tidings.model.evaluation import evaluate
from tidings.model.labels import LabelledPost, read_labelled
from tidings.model.network.storage import load_network
from tidings.model.runtimes.loading import load_splitter
from tidings.model.text import pad
from tidings.model.training.calibrate import choose_cutoffs
from tidings.model.training.corpus import Corpus, without
from tidings.model.training.ranges import measuring_ranges
from tidings.model.training.settings import Recipe
from tidings.model.training.shrink import narrow_feed_forward
from tidings.model.training.swaps import Swapper
from tidings.model.training.teach import Teacher, distinct


def report(checkpoint, posts):
    return evaluate(posts, Detector(checkpoint).detect([post.text for post in posts]), checkpoint.seen_types)


def test_stream_learns_a_new_domain_and_composes_a_type_it_never_saw(toy, toy_stream, toy_test_posts):
    figures = report(toy_stream, toy_test_posts)
    assert toy.held_out not in toy_stream.seen_types
    assert figures["seen"]["f1"] > 90
    assert figures["unseen"]["gold"] >= 5
    assert figures["unseen"]["f1"] > 80


def test_stream_finds_spans_roles_status_and_several_events(toy_stream):
    texts = ["so Oakhaven sold herring . deck hands walked out .", "so Marlow never traded coke ."]
    events = [event for found in Detector(toy_stream).detect(texts, actual_only=False) for event in found]
    assert [
        (e.type, e.actual, e.subject.text, e.predicate.text, e.object and e.object.text) for e in events
    ] == [
        ("PORT SELL FISH", True, "Oakhaven", "sold", "herring"),
        ("CREW STRIKE", True, "deck hands", "walked out", None),
        ("FIRM SELL COAL", False, "Marlow", "traded", "coke"),
    ]


def test_thesis_learns_and_gives_one_label_a_post(toy_thesis, toy_test_posts):
    posts = [post for post in toy_test_posts if len(post.events) == len(post.actual_types) == 1]
    assert report(toy_thesis, posts)["seen"]["recall"] > 80
    found = Detector(toy_thesis).detect(["so Marlow sold cod . sailors struck", "rain", "", " "])
    assert [len(events) for events in found] == [1, 1, 0, 0]


def test_a_checkpoint_holds_no_pickle_and_no_path_of_the_machine(toy, toy_stream):
    files = sorted(toy_stream.folder.iterdir())
    assert {file.suffix for file in files} == {".json", ".onnx", ".safetensors"}
    assert sys.prefix.encode() not in (toy_stream.folder / "model.onnx").read_bytes()
    assert toy_stream.training["encoder"] == "encoder"
    assert Checkpoint.open(toy_stream.folder) == toy_stream


class StopsAfterAnEpoch:
    def note(self, message):
        if message.startswith("Epoch 2"):
            raise KeyboardInterrupt

    def advance(self, step, steps, loss):
        pass


@pytest.mark.parametrize("preset", ["stream", "thesis"])
def test_a_stopped_run_resumes_to_the_very_same_weights(toy, tmp_path, preset):
    run = {"preset": preset, "epochs": 3, "export": False, "data": {"train": (toy.folder / "few.jsonl",)}}
    unbroken = toy.train(tmp_path / "unbroken", **run)
    with pytest.raises(KeyboardInterrupt):
        toy.train(tmp_path / "resumed", reporter=StopsAfterAnEpoch(), save_seconds=0, **run)
    with pytest.raises(ModelError, match="differs in seed"):
        toy.train(tmp_path / "resumed", seed=2, **run)
    notes = []
    reporter = type("Notes", (StopsAfterAnEpoch,), {"note": staticmethod(notes.append)})()
    resumed = toy.train(tmp_path / "resumed", reporter=reporter, **run)
    assert any(note.startswith("Resuming") for note in notes)
    assert resumed.name == unbroken.name  # it ends in the weights' hash
    assert toy.train(tmp_path / "other", seed=2, **run).name != unbroken.name
    with pytest.raises(ModelError, match="already holds a finished model"):
        toy.train(tmp_path / "resumed", **run)


def test_a_zero_encoder_rate_freezes_the_encoder(toy, tmp_path):
    few = {"train": (toy.folder / "few.jsonl",)}
    toy.train(tmp_path, epochs=1, encoder_learning_rate=0, int8=False, export=False, data=few)
    name = "embeddings.word_embeddings.weight"
    before = load_file(toy.folder / "encoder" / "model.safetensors")[name]
    assert torch.equal(load_file(tmp_path / "weights.safetensors")[f"encoder.{name}"], before)


def test_narrowing_keeps_the_neurons_that_matter(toy):
    encoder = AutoModel.from_pretrained(toy.folder / "encoder").eval()
    layer, ids = encoder.encoder.layer[0], torch.randint(5, 25, (40, 9), generator=torch.manual_seed(0))
    layer.intermediate.dense.weight.data[::2] = 0  # every other neuron now says the same of any word
    layer.intermediate.dense.bias.data[::2] = 1
    before = encoder(ids).last_hidden_state
    narrow_feed_forward(encoder, 32, ids.tolist())
    assert layer.output.dense.weight.shape == (32, 32)
    torch.testing.assert_close(encoder(ids).last_hidden_state, before, atol=1e-3, rtol=0)


def test_the_first_stage_can_be_trained_alone_on_more_posts(toy, toy_stream, toy_test_posts, tmp_path):
    folder = toy.folder
    data = {"train": (folder / "few.jsonl",), "screening": (folder / "train.jsonl",), "hold_out": None}
    screened = toy.train(
        tmp_path, epochs=0, first_stage_epochs=8, export=False, data=data | {"start_from": toy_stream.folder}
    )
    splitter = load_splitter(screened)
    before, after = (load_network(model, splitter.marker_ids) for model in (toy_stream, screened))
    torch.testing.assert_close(after.encoder.state_dict(), before.encoder.state_dict())
    assert not torch.equal(after.first_stage.layers[0].weight, before.first_stage.layers[0].weight)
    passes = [
        after.guess(torch.tensor([splitter.first_window(p.text).ids])).item() > 0 for p in toy_test_posts
    ]
    assert passes == [bool(post.actual_types) for post in toy_test_posts]


def test_an_exit_learns_which_posts_hold_an_actual_event(toy, toy_test_posts, tmp_path):
    with pytest.raises(ModelError, match="exits must be fewer than the encoder's 1 layers"):
        toy.train(tmp_path, exits=1)
    model = toy.train(tmp_path, encoder_layers=2, exits=1, epochs=8, export=False, first_stage_recall=0.9)
    assert len(model.calibration.cutoffs) == 2
    splitter = load_splitter(model)
    network = load_network(model, splitter.marker_ids)
    ids, present = map(torch.from_numpy, pad([splitter.first_window(p.text).ids for p in toy_test_posts]))
    passes = network.guesses(ids, present, network.read_pieces(ids, present))[1] > 0
    eventful = torch.tensor([bool(post.actual_types) for post in toy_test_posts])
    assert (passes == eventful).float().mean() > 0.95 > eventful.float().mean()


def test_a_trained_model_can_lose_its_top_layers_but_gain_none(toy, tmp_path):
    few = {"train": (toy.folder / "few.jsonl",), "hold_out": None}
    quick = {"epochs": 1, "export": False, "int8": False}
    deep = toy.train(tmp_path / "deep", encoder_layers=2, exits=1, data=few, **quick)
    data = few | {"start_from": deep.folder}
    with pytest.raises(ModelError, match="at least that deep"):
        toy.train(tmp_path / "deeper", encoder_layers=3, data=data, **quick)
    shallow = toy.train(tmp_path / "shallow", encoder_layers=1, encoder_learning_rate=0, data=data, **quick)
    before, after = (
        load_network(model, load_splitter(model).marker_ids).encoder.encoder.layer
        for model in (deep, shallow)
    )
    torch.testing.assert_close(after.state_dict(), before[:1].state_dict())


@settings(derandomize=True, deadline=None)
@given(st.integers(0, 2**32), st.integers(1, 5), st.floats(0.5, 0.99))
def test_the_cutoffs_together_keep_the_share_asked_for_and_little_more(seed, gates, recall):
    guesses = np.random.default_rng(seed).normal(scale=5, size=(500, gates))
    kept = (guesses >= choose_cutoffs(guesses, recall)).all(1).mean()
    assert recall <= kept + 1e-9 <= recall + 0.01


@pytest.mark.parametrize("bfloat16", [False, True])
def test_training_from_a_checkpoint_keeps_what_it_knew(toy, toy_stream, tmp_path, bfloat16):
    data = {"train": (toy.folder / "few.jsonl",), "start_from": toy_stream.folder, "hold_out": None}
    rates = {"learning_rate": 1e-4, "encoder_learning_rate": 1e-4}
    continued = toy.train(tmp_path, epochs=1, export=False, bfloat16=bfloat16, data=data, **rates)
    assert continued.training["start_from"] == toy_stream.name
    assert continued.training["dev_f1_by_epoch"][0] > 85


def test_a_student_learns_from_a_teachers_labels(toy, toy_stream, tmp_path):
    posts = read_labelled(toy.folder / "train.jsonl", toy_stream.ontology)
    taught = tmp_path / "taught.jsonl"
    taught.write_text("".join(p.to_json() + "\n" for p in Teacher([toy_stream] * 2, "cpu").label(posts)))
    data = {"train": (toy.folder / "few.jsonl",)}
    alone = toy.train(tmp_path / "alone", epochs=6, export=False, data=data)
    student = toy.train(tmp_path / "student", epochs=6, export=False, data=data | {"taught": (taught,)})
    assert student.training["dev_f1_by_epoch"][-1] > max(80, alone.training["dev_f1_by_epoch"][-1])


def test_a_quick_teacher_asks_later_models_only_where_the_first_finds_something(toy_stream, toy_test_posts):
    teacher, asked = Teacher([toy_stream] * 2, "cpu", quick=True), []
    second = teacher._runtimes[1].candidates
    teacher._runtimes[1].candidates = lambda texts: asked.extend(texts) or second(texts)
    labelled = list(teacher.label(toy_test_posts))
    assert {post.text for post in toy_test_posts if post.events} <= set(asked)
    assert len(asked) < len(toy_test_posts)
    assert labelled == list(Teacher([toy_stream], "cpu", quick=True).label(toy_test_posts))


def test_each_epoch_draws_its_own_share_of_the_eventless_taught_posts(toy, toy_stream, toy_test_posts):
    eventless = [LabelledPost(f"quiet{number}", "rain", ()) for number in range(100)]
    eventful = [post for post in toy_test_posts if post.events]
    corpus = replace(Corpus.read(toy.inputs, toy_stream.ontology, one_label=False), labelled=[])
    recipe = load_recipe(Recipe, None, {"epochs": 2, "eventless_share": 0.2})
    epochs = replace(corpus, taught=eventless + eventful).epochs(
        recipe, toy_stream.ontology, load_splitter(toy_stream)
    )
    first, second = ({post for batch in epoch for post in batch} for epoch in epochs)
    assert len(first) == len(second) == len(eventful) + 20
    assert set(eventful) <= first & second != first


def test_the_range_penalty_shrinks_an_outlier_and_then_leaves_the_encoder(toy_stream):
    network = load_network(toy_stream, load_splitter(toy_stream).marker_ids)
    bias, ids = network.encoder.embeddings.LayerNorm.bias, torch.arange(5, 12)[None]
    bias.data[0] = -30
    with measuring_ranges(network, 1.0) as penalties:
        network.encoder(ids)
    sum(penalties).backward()
    assert bias.grad[0] < 0
    collected = len(penalties)
    network.encoder(ids)
    assert len(penalties) == collected


def test_no_batch_holds_a_withheld_type_even_after_swaps(toy, toy_stream):
    ontology = Ontology.load(toy.inputs.ontology)
    corpus = Corpus.read(toy.inputs, ontology, one_label=False)
    epochs = corpus.epochs(
        load_recipe(Recipe, None, {"swaps": 2, "epochs": 2}), ontology, load_splitter(toy_stream)
    )
    posts = [post for epoch in epochs for batch in epoch for post in batch]
    assert sum("swap" in post.id for post in posts) > len(corpus.labelled)
    assert toy.held_out not in {event.type for post in posts + corpus.dev for event in post.events}


def test_a_teachers_guess_at_a_withheld_type_is_dropped(toy_test_posts):
    post = next(post for post in toy_test_posts if len(post.events) == 1)
    faint, likely = (
        type(post)(post.id, post.text, (post.events[0]._replace(weight=weight),)) for weight in (0.02, 0.4)
    )
    assert [kept.events for kept in without([faint, likely], [post.events[0].type])] == [()]


def test_swaps_keep_spans_on_their_words_and_types_in_their_frames(toy, toy_test_posts):
    ontology = Ontology.load(toy.inputs.ontology)
    swapped = list(Swapper(toy_test_posts, ontology).sample(300, Random(0)))
    assert len(swapped) == 300
    for post in swapped:
        for event in post.events:
            assert event.type in ontology.types
            assert all(post.text[span.start : span.end] == span.text for span in event.spans if span)


def test_copies_of_an_excluded_post_are_not_taught(toy_test_posts):
    post = type(toy_test_posts[0])
    excluded = [post("1", "The ferry is late https://example.org/a", ())]
    texts = {"1": "same id", "2": "RT @ann: the ferry is LATE!", "3": "new", "4": "New."}
    assert [kept.id for kept in distinct([post(i, text, ()) for i, text in texts.items()], excluded)] == ["3"]


def test_the_commands_train_label_and_evaluate(toy, toy_stream, real_cli):
    changes = [f"--set={name}={value}" for name, value in (toy.settings | {"export": False}).items()]
    files = [
        str(toy.folder / "few.jsonl"),
        "--dev",
        str(toy.inputs.dev),
        "--ontology",
        str(toy.inputs.ontology),
    ]
    labelled = real_cli("label", str(toy.inputs.dev), "--teacher", str(toy_stream.folder), "--swaps", "20")
    assert sum("swap" in record["id"] for record in labelled.records) == 20
    Path("taught.jsonl").write_text(labelled.out)
    trained = real_cli("train", *files, "--out", "new", "--epochs", "1", "--taught", "taught.jsonl", *changes)
    assert (trained.code, trained.out) == (0, "")
    assert Checkpoint.open("new").training["epochs"] == 1

    scoring = ["evaluate", str(toy.folder / "test.jsonl"), "--model", str(toy_stream.folder)]
    figures = json.loads(real_cli(*scoring, "--json", "--types", str(toy.inputs.hold_out)).out)
    assert figures["listed"] == figures["unseen"] == figures["by_type"][toy.held_out]
    table = real_cli(*scoring).out
    assert all(
        words in table for words in ("unseen types", toy.held_out, "calibration error", "False alarms")
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--set", "epoch=2"], "unknown training setting 'epoch'; nearest: epochs"),
        (["--set", "epochs=two"], "epochs is 'two'"),
        (["--epochs", "0"], "epochs must be 1 or more"),
        (["--preset", "fast"], "preset must be stream or thesis"),
        ([], "missing.jsonl: No such file"),
    ],
)
def test_a_wrong_training_command_gets_one_line(real_cli, arguments, message):
    result = real_cli("train", "missing.jsonl", "--dev", "dev.jsonl", "--out", "new", *arguments)
    assert result.code == 2
    assert message in result.err
    assert result.err.count("\n") == 1
