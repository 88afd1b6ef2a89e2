"""The shipped model on every engine."""

import json

import pytest
import torch

from tidings.model import Checkpoint, Detector
from tidings.model.network.scorer import Scorer
from tidings.model.network.storage import load_network
from tidings.model.runtimes.gpu_engine import GpuEngine
from tidings.model.runtimes.loading import load_splitter, torch_runtime
from tidings.model.runtimes.onnx_engine import OnnxEngine
from tidings.model.runtimes.recent import Recent
from tidings.model.runtimes.stream import StreamRuntime
from tidings.model.text import pad
from tidings.pipeline.sources.files import SAMPLE

TEXTS = ["", "rain " * 90, *(json.loads(line)["text"] for line in SAMPLE.read_bytes().splitlines()[::5])]
LOW = 0.1


@pytest.fixture(scope="module")
def shipped():
    return Checkpoint.open()


@pytest.fixture
def network(shipped):
    return load_network(shipped, load_splitter(shipped).marker_ids)


@pytest.fixture(scope="module")
def reference():
    found = Detector(device="cpu", int8=False, first_stage=False).detect(TEXTS, threshold=LOW)
    assert sum(map(len, found)) > 15
    return found


def batching_runtime(shipped, network, first_stage=False):
    cutoffs = shipped.cutoffs(first_stage=first_stage)
    engine = GpuEngine(network, shipped.calibration.unseen_bias, cutoffs, shipped.architecture.max_pieces)
    return StreamRuntime(shipped, load_splitter(shipped), engine)


def assert_same(found, expected, tolerance=1e-3):
    def parts(results):
        return [[(e.type, e.subject, e.predicate, e.object) for e in events] for events in results]

    assert parts(found) == parts(expected)
    scores = [[event.score for events in results for event in events] for results in (found, expected)]
    assert scores[0] == pytest.approx(scores[1], abs=tolerance)


def test_padded_torch_batches_agree_with_onnx_on_each_post_alone(shipped, network, reference):
    runtime = torch_runtime(shipped, load_splitter(shipped), network)
    assert_same(runtime.detect(TEXTS, LOW, actual_only=True), reference)


def test_fixed_shape_batches_agree_and_drop_what_the_first_stage_drops(shipped, network):
    runtime = batching_runtime(shipped, network, first_stage=True)
    expected = Detector(device="cpu", int8=False).detect(TEXTS, threshold=LOW)
    assert_same(runtime.detect(TEXTS, LOW, actual_only=True), expected)


def test_each_cutoff_alone_drops_the_same_windows_on_both_engines_and_changes_no_other(shipped, network):
    splitter = load_splitter(shipped)
    windows = [splitter.first_window(text).ids for text in TEXTS[2:18]]
    ids, present = map(torch.from_numpy, pad(windows))
    with torch.inference_mode():
        guesses = network.guesses(ids, present, network.read_pieces(ids, present))
    assert len(guesses) == len(shipped.calibration.cutoffs)
    for gate, guess in enumerate(guesses):
        cutoffs = shipped.cutoffs(first_stage=False)
        cutoffs[gate] = float(guess.sort().values[-3:-1].mean())
        passes = (guess >= cutoffs[gate]).numpy()
        for engine in (OnnxEngine(shipped, cutoffs, int8=False), GpuEngine(network, 0, cutoffs, 128)):
            whole, gated = (engine.score(windows, every_window=every)[0] for every in (True, False))
            assert whole[~passes].any()
            assert not gated[~passes].any()
            assert (gated[passes] == whole[passes]).all()


def test_running_out_of_memory_makes_batches_smaller(shipped, network, reference, monkeypatch):
    sizes, forward = [], Scorer.with_guesses

    def cramped(self, ids, present):
        sizes.append(len(ids))
        if len(ids) > 8:
            raise torch.OutOfMemoryError
        return forward(self, ids, present)

    monkeypatch.setattr(Scorer, "with_guesses", cramped)
    assert_same(batching_runtime(shipped, network).detect(TEXTS, LOW, actual_only=True), reference)
    assert sizes[:3] == [64, 8, 8]


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_a_gpu_agrees_to_half_precision(reference):
    found = Detector(device="cuda", first_stage=False).detect(TEXTS, threshold=0)
    for events, expected in zip(found, reference, strict=True):
        scores = {event.type: event.score for event in events}
        assert [scores[event.type] for event in expected] == pytest.approx(
            [e.score for e in expected], abs=0.02
        )


def test_int8_and_the_first_stage_keep_the_confident_events(reference):
    found = Detector(device="cpu").detect(TEXTS)
    confident = {(post, e.type) for post, events in enumerate(reference) for e in events if e.score > 0.8}
    assert confident
    assert confident <= {(post, e.type) for post, events in enumerate(found) for e in events}


def test_threads_change_no_event():
    assert Detector(device="cpu", threads=3).detect(TEXTS) == Detector(device="cpu", threads=1).detect(TEXTS)


def test_a_copy_is_not_scored_again_and_keeps_its_own_offsets(monkeypatch):
    scored, score = [], OnnxEngine.score
    monkeypatch.setattr(
        OnnxEngine,
        "score",
        lambda self, windows, **how: scored.extend(windows) or score(self, windows, **how),
    )
    texts = ["Marlow Foods donated masks", "https://example.org/a  MARLOW FOODS donated masks"]
    detector = Detector(device="cpu", threads=1)
    found = [*detector.detect(texts), *detector.detect(texts)]
    assert len(scored) == 1
    assert [events[0].subject.text for events in found] == ["Marlow Foods", "MARLOW FOODS"] * 2
    assert found[:2] == [Detector(device="cpu", cache=False).detect([text])[0] for text in texts]


def test_the_memory_of_copies_forgets_what_was_used_longest_ago():
    recent = Recent(2)
    recent["a"], recent["b"] = 1, 2
    recent.get("a")
    recent["c"] = 3
    assert [recent.get(key) for key in "abc"] == [1, None, 3]


def test_the_middle_of_a_run_of_handles_is_not_read(shipped):
    text = "@ann @bob @cat @dan @eve donated masks"
    window = load_splitter(shipped).first_window(text)
    assert (
        " ".join(text[start:end] for start, end in window.offsets[1:-1]) == "@ ann @ bob @ eve donated masks"
    )


def test_a_type_is_composed_alike_whichever_others_are_in_the_schema_graph(network):
    chosen = torch.arange(0, len(network.members), 97)
    assert not network.seen[chosen].all()
    torch.testing.assert_close(network.compose(network.members[chosen]), network.compose()[chosen])


@pytest.mark.parametrize(
    "part",
    ["concepts", "attention.transform.weight", "schema.layers.0.transform.weight", "parser.offer.2.weight"],
)
def test_each_part_of_cgmn_is_on_the_path_that_decides(shipped, network, reference, part):
    network.get_parameter(part).data.zero_()
    found = torch_runtime(shipped, load_splitter(shipped), network).detect(TEXTS, LOW, actual_only=True)
    with pytest.raises(AssertionError):
        assert_same(found, reference, tolerance=0.01)
