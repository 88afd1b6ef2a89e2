"""From a user's corrections to a tuned checkpoint, on the toy domain."""

from pathlib import Path

from tidings.model import Checkpoint
from tidings.model.network.storage import load_network
from tidings.model.runtimes.loading import load_splitter, torch_runtime


def test_training_on_corrections_lowers_what_was_wrong_and_keeps_the_rest(toy, toy_stream, real_cli):
    model, few, dev = ("--model", str(toy_stream.folder)), toy.folder / "few.jsonl", toy.folder / "dev.jsonl"
    real_cli("run", str(few), *model)
    events = real_cli("events", "--json").records
    wrong = [event for event in events if event["type"] == events[0]["type"]]
    real_cli("corrections", "wrong", *(event["id"] for event in wrong))
    real_cli("corrections", "right", next(event["id"] for event in events if event not in wrong))
    Path("corrected.jsonl").write_text(real_cli("corrections", "export", *model).out)
    flags = "--from", model[1], "--dev", str(dev), "--set", "labelled_repeats=8", "--threads", "1"
    # The toy model is far surer of itself than a real one, so it needs larger steps.
    firmly = "--set", "learning_rate=3e-3", "--set", "encoder_learning_rate=3e-3", "--set", "keep=last"
    result = real_cli("train", "corrected.jsonl", *flags, *firmly, "--set", "export=false", "--out", "tuned")
    assert result.code == 0, result.err

    def raw_score(checkpoint: Checkpoint) -> float:
        splitter = load_splitter(checkpoint)
        runtime = torch_runtime(checkpoint, splitter, load_network(checkpoint, splitter.marker_ids))
        found = runtime.detect([event["text"] for event in wrong], 0.01, actual_only=True)
        scores = [event.score for some in found for event in some if event.type == wrong[0]["type"]]
        return sum(map(checkpoint.calibration.raw, scores))

    tuned = Checkpoint.open("tuned")
    assert raw_score(tuned) < raw_score(toy_stream)
    assert set(tuned.seen_types) >= set(toy_stream.seen_types)
    assert tuned.training["dev_f1_by_epoch"][-1] > 50  # dev still counts the unlearned type as right
