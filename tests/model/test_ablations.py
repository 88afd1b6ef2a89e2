import json
from dataclasses import replace
from types import SimpleNamespace

import pytest
import torch

from tidings.config.settings import SettingsError
from tidings.config.training import load_recipe
from tidings.model import Checkpoint, Detector, ModelError, Ontology
from tidings.model.checkpoint import SENTENCE_GRAPHS, Calibration
from tidings.model.network.storage import build_network, load_network
from tidings.model.parsing import LABELS, UNKNOWN, Word
from tidings.model.runtimes.loading import load_splitter, torch_runtime
from tidings.model.runtimes.parsed import ParsedRuntime
from tidings.model.text import Splitter
from tidings.model.training.export import export_graphs
from tidings.model.training.losses import stream_losses, thesis_losses, thesis_targets
from tidings.model.training.parse_cache import parse_all
from tidings.model.training.pretrained import load_pretrained
from tidings.model.training.settings import Recipe
from tidings.model.training.stream_targets import TargetBuilder

PRESETS = ["stream", "thesis"]
SEEN = ("CREW SELL FISH", "FIRM SELL FISH", "FIRM SELL COAL")


def chain(text, label="nsubj", step=1):
    """A parse in which each word hangs on the one `step` before it."""
    words, start = [], 0
    for index, word in enumerate(text.split(" ")):
        words.append(Word(start, start + len(word), max(0, index - step), label))
        start += len(word) + 1
    return words


@pytest.fixture(scope="module")
def untrained(toy, toy_test_posts):
    ontology = Ontology.load(toy.inputs.ontology)
    tokenizer, encoder = load_pretrained(load_recipe(Recipe, None, toy.settings))
    splitter = Splitter(tokenizer, 32)
    posts = [post for post in toy_test_posts if len(post.events) == 1 and post.actual_types & set(SEEN)][:6]

    def build(preset, **changes):
        architecture = load_recipe(Recipe, None, toy.settings | changes | {"preset": preset}).architecture()
        seen = tuple(name for name in ontology.types if name in SEEN)
        checkpoint = Checkpoint(
            toy.folder, "", ontology, seen, (toy.held_out,), architecture, Calibration(), {}
        )
        torch.manual_seed(0)
        network = build_network(checkpoint, encoder, splitter.marker_ids).eval()
        torch.nn.init.normal_(network.seen_weights)

        def targets(some=posts, **parse):
            parses = {post.text: chain(post.text, **parse) for post in posts}
            if preset == "thesis":
                return thesis_targets(splitter, network.indices, parses, some)
            return TargetBuilder(splitter, network.indices, parses)(some)

        def states(given):
            if preset == "thesis":
                return network(given.sentences)[1]
            return network.read_pieces(given.ids, given.present, (given.heads, given.labels)).states

        def losses(given):
            return (thesis_losses if preset == "thesis" else stream_losses)(network, given, 0.25)

        return SimpleNamespace(
            checkpoint=checkpoint,
            splitter=splitter,
            network=network,
            posts=posts,
            targets=targets,
            states=states,
            losses=losses,
        )

    return build


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("name", SENTENCE_GRAPHS)
def test_every_weight_learns_and_a_batch_changes_no_post(untrained, preset, name):
    model = untrained(preset, sentence_graph=name)
    sum(model.losses(model.targets()).values()).backward()
    idle = [name for name, weight in model.network.named_parameters() if weight.grad is None]
    assert idle == []
    shortest = min(model.posts, key=lambda post: len(post.text))
    alone, padded = model.targets([shortest]), model.targets([shortest, *model.posts])
    assert alone.ids.shape[1] < padded.ids.shape[1]
    expected = model.states(alone)[0]
    torch.testing.assert_close(model.states(padded)[0, : len(expected)], expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    ("preset", "changes", "reads_heads", "reads_labels"),
    [
        ("thesis", {}, True, False),
        ("thesis", {"sentence_graph": "syntactic-gcn"}, True, True),
        ("thesis", {"sentence_graph": "s-lstm"}, False, False),
        ("thesis", {"sentence_graph": "none"}, False, False),
        ("stream", {"sentence_graph": "syntactic-gcn"}, False, False),
        ("stream", {"arcs": "parser"}, True, False),
        ("stream", {"arcs": "parser", "sentence_graph": "syntactic-gcn"}, True, True),
    ],
)
def test_what_each_model_reads_of_spacys_parse(untrained, preset, changes, reads_heads, reads_labels):
    model = untrained(preset, **changes)
    if changes.get("sentence_graph") == "syntactic-gcn":
        torch.nn.init.normal_(model.network.attention.head_biases)
    usual = model.states(model.targets())
    assert torch.equal(model.states(model.targets(step=2)), usual) != reads_heads
    assert torch.equal(model.states(model.targets(label="dobj")), usual) != reads_labels


@pytest.mark.parametrize(
    ("changes", "taught"),
    [
        ({}, {"arcs"}),
        ({"sentence_graph": "syntactic-gcn"}, {"arcs", "labels"}),
        ({"sentence_graph": "none"}, set()),
        ({"arcs": "parser"}, set()),
    ],
)
def test_stream_learns_only_the_parts_of_a_parse_that_it_must_guess(untrained, changes, taught):
    model = untrained("stream", **changes)
    losses = model.losses(model.targets())
    assert {name for name in ("arcs", "labels") if losses.get(name, 0) > 0} == taught


def test_without_a_sentence_graph_the_thesis_reads_the_mean_of_its_words(untrained):
    model = untrained("thesis", sentence_graph="none")
    logits, readout = model.network(model.targets(model.posts[:1]).sentences)
    torch.testing.assert_close(readout, (logits.softmax(-1) @ model.network.concepts).mean(1))


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("shared", [True, False])
def test_concept_embeddings_reach_the_sentence_graph_only_if_shared(untrained, preset, shared):
    model = untrained(preset, shared_concepts=shared)
    states, weights = model.states(model.targets()), model.network.compose()
    torch.nn.init.normal_(model.network.concepts)
    assert torch.equal(model.states(model.targets()), states) != shared
    assert not torch.equal(model.network.compose(), weights)


@pytest.mark.parametrize("preset", PRESETS)
def test_without_schema_layers_a_type_is_the_mean_of_its_concepts(untrained, preset):
    network = untrained(preset, schema_layers=0).network
    parts = network.concepts[[network.indices.concept[name] for name in ("FIRM", "SELL", "COAL")]]
    mean = parts.mean(0) if preset == "thesis" else parts.flatten() / 3  # `stream` keeps the roles apart
    torch.testing.assert_close(network.compose()[network.indices.type["FIRM SELL COAL"]], mean)


@pytest.mark.parametrize("preset", PRESETS)
def test_without_the_zero_shot_classifier_the_ordinary_one_scores(untrained, preset):
    model = untrained(preset, zero_shot_classifier=False)
    weights, seen = model.network.compose(), model.network.seen
    assert torch.equal(weights[seen], model.network.seen_weights)
    assert not weights[~seen].any()
    assert model.losses(model.targets())["tie"] == 0


@pytest.mark.parametrize("zero_shot", [True, False])
def test_stream_emits_unseen_types_only_with_the_zero_shot_classifier(untrained, zero_shot):
    model = untrained("stream", zero_shot_classifier=zero_shot)
    model.network.tagger[-1].bias.data.zero_()  # any piece may now be a trigger, of STRIKE too
    checkpoint = replace(model.checkpoint, calibration=Calibration(unseen_bias=3))
    runtime = torch_runtime(checkpoint, model.splitter, model.network)
    [found] = runtime.detect(["Oakhaven sold coal"], 0.0, actual_only=True)
    assert found
    assert any(event.type not in SEEN for event in found) == zero_shot


def test_a_teachers_unseen_type_does_not_swamp_the_ordinary_classifier(untrained, toy_test_posts):
    model = untrained("stream", zero_shot_classifier=False)
    unseen = [
        post for post in toy_test_posts if post.events and {e.type for e in post.events}.isdisjoint(SEEN)
    ]
    assert model.losses(model.targets(unseen[:3]))["composed"] == 0


def test_a_word_piece_takes_its_words_arc_or_hangs_on_the_first_piece(untrained):
    model = untrained("stream")
    post = replace(model.posts[0], text="Oakhaven sold cod", events=())
    parse = [Word(0, 8, 1, "nsubj"), Word(9, 13, 1, "ROOT"), Word(14, 17, 1, "not a label of spaCy's")]
    targets = TargetBuilder(model.splitter, model.network.indices, {post.text: parse})([post])
    assert targets.heads[0].tolist() == [UNKNOWN, 4, 2, 0, 4, UNKNOWN]
    assert targets.labels[0, 1:-1].tolist() == [
        LABELS[name] for name in ("nsubj", "same word", "ROOT", "dep")
    ]


def test_the_parsers_arcs_are_never_silently_missing(untrained):
    model = untrained("stream", arcs="parser")
    unparsed = model.targets([model.posts[0], replace(model.posts[0], text="rain", events=())])
    with pytest.raises(ModelError, match="needs a parse of every post"):
        model.losses(unparsed)
    with pytest.raises(ModelError, match="cannot be exported"):
        export_graphs(model.checkpoint, model.network)


def test_a_model_on_the_parsers_arcs_trains_runs_and_is_tuned(toy, tmp_path):
    settings = {
        "arcs": "parser",
        "sentence_graph": "syntactic-gcn",
        "zero_shot_classifier": False,
        "epochs": 1,
    }
    data, notes = {"train": (toy.folder / "few.jsonl",), "dev": toy.folder / "few.jsonl"}, toy.notes()
    first = toy.train(tmp_path / "first", reporter=notes, data=data, **settings)
    assert any("no export to ONNX" in line for line in notes.lines)
    assert Checkpoint.open(first.folder).architecture == first.architecture
    assert Detector(first).detect(["", " "]) == [[], []]
    data |= {"start_from": first.folder}
    tuned = toy.train(tmp_path / "tuned", data=data, learning_rate=0, **settings)
    before, after = (load_network(c, load_splitter(c).marker_ids).seen_weights for c in (first, tuned))
    assert before.any()
    assert torch.equal(before, after)


def test_the_parsers_arcs_reach_every_window_at_run_time_as_in_training(untrained):
    model, read = untrained("stream", arcs="parser"), []
    model.network.tagger[-1].bias.data.zero_()
    model.network.attention.register_forward_pre_hook(lambda _, given: read.append(given[1].heads))
    parser = SimpleNamespace(parse=lambda texts: map(chain, texts))  # the toy pipeline finds no arcs
    runtime = ParsedRuntime(model.checkpoint, model.splitter, model.network, parser)
    texts = [" ".join(["rain"] * 36), model.posts[0].text]
    together = runtime.detect(texts, 0.0, actual_only=True)[1]
    [alone] = runtime.detect(texts[1:], 0.0, actual_only=True)
    model.losses(model.targets(model.posts[:1]))
    assert alone
    assert {e.type: e.score for e in together} == pytest.approx({e.type: e.score for e in alone}, abs=1e-4)
    assert read[0].flatten(1).any(1).tolist() == [True] * 3
    assert torch.equal(read[1], read[2])


def test_a_kept_parse_without_labels_is_made_again_only_if_labels_are_needed(toy, tmp_path):
    cache, text, parser = tmp_path / "parses.jsonl", "Marlow sold cod", toy.settings["parser"]
    fresh = parse_all([text], parser, cache)
    assert "ROOT" in {word.label for word in fresh[text]}
    key, words = json.loads(cache.read_text())
    cache.write_text(json.dumps([key, [word[:3] for word in words]]))
    assert parse_all([text], parser, cache, labels=False) == {text: [Word(*word[:3]) for word in words]}
    assert parse_all([text], parser, cache) == fresh


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"sentence_graph": "lstm"}, "sentence_graph must be one of gat, gcn, .*, none, not 'lstm'"),
        ({"arcs": "spacy"}, "arcs must be one of own, parser, not 'spacy'"),
        ({"arcs": "parser", "preset": "thesis"}, "stream preset only"),
        ({"arcs": "parser", "sentence_graph": "s-lstm"}, "s-lstm reads no arcs"),
        ({"schema_layers": -1}, "schema_layers must be 0 or more"),
        ({"graph_steps": 0}, "graph_steps must be 1 or more"),
        ({"shared_concepts": "maybe"}, "shared_concepts is 'maybe'"),
    ],
)
def test_a_bad_setting_is_named(changes, message):
    with pytest.raises(SettingsError, match=message):
        load_recipe(Recipe, None, changes)


def test_a_manifest_may_leave_the_settings_out_but_not_misstate_them(tmp_path):
    shipped = Checkpoint.open()
    manifest = json.loads(shipped.file("manifest.json").read_text())
    required = ("preset", "width", "schema_layers", "max_pieces", "parser")
    manifest["architecture"] = {name: manifest["architecture"][name] for name in required}
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))
    assert Checkpoint.open(tmp_path).architecture == replace(shipped.architecture, exits=0)
    manifest["architecture"]["sentence_graph"] = "lstm"
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(ModelError, match=r"manifest\.json: sentence_graph must be one of"):
        Checkpoint.open(tmp_path)
