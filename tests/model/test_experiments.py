import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from typer.testing import CliRunner

from tidings.config.settings import SettingsError
from tidings.config.training import load_recipe
from tidings.model import ModelError
from tidings.model.experiments import bootstrap, nli, protocol
from tidings.model.experiments.baselines import BASELINES, Labels
from tidings.model.experiments.catalogue import EXPERIMENTS, select
from tidings.model.experiments.encoder import Pretrained, TopLayers
from tidings.model.experiments.records import Record
from tidings.model.experiments.report import fill_page, gather
from tidings.model.experiments.settings import Sampling
from tidings.model.experiments.systems import Parts, StreamSystem
from tidings.model.experiments.task import Dataset, Task, label
from tidings.model.text import pad
from tidings.model.training.settings import Recipe
from tidings.workers.cli import app
from tidings.workers.training_progress import TrainingReporter

UNSEEN = ("CREW STRIKE", "FIRM SELL FISH", "PORT SELL COAL")


@pytest.fixture(scope="module")
def data(toy, tmp_path_factory):
    folder = tmp_path_factory.mktemp("harbour")
    for split in ("train", "dev", "test"):
        shutil.copy(toy.folder / f"{split}.jsonl", folder)
    shutil.copy(toy.inputs.ontology, folder / "ontology.toml")
    (folder / "unseen-types.txt").write_text("\n".join(UNSEEN))
    return folder


@pytest.fixture(scope="module")
def run(toy, data):
    def run_into(out, *names, **changes):
        settings = toy.settings | {"epochs": 1, "train_posts": 96, "learning_rates": 0.01, "tuned_layers": 1}
        settings |= changes
        del settings["learning_rate"]
        flags = [f"--set={name}={value}" for name, value in settings.items()]
        try:
            command("run", *names, "--data", data, "--out", out, *flags)
        finally:
            torch.set_flush_denormal(False)
        return gather(out)

    return run_into


@pytest.fixture(scope="module")
def harbour(run, tmp_path_factory):
    out = tmp_path_factory.mktemp("runs") / "harbour"
    run(out, "frozen/stream", "frozen/cgmn", "cgmn", "keywords", "stream/no-zsc", "share/0.25", epochs=16)
    return out


def command(*arguments):
    result = CliRunner().invoke(app, ["experiment", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.mark.parametrize("sampling", [Sampling(60), Sampling(60, 0.25)])
def test_nothing_unseen_is_trained_on(data, sampling):
    task = Task.draw(Dataset.read(data, data / "ontology.toml"), sampling)
    assert len(task.train) == 60
    assert not {event.type for post in task.train for event in post.events} & set(task.unseen_types)
    assert set(map(label, task.train)) == set(task.seen_types)
    assert len(task.seen_types) == (5 if sampling.withheld_share else 6)
    ids = [post.id for post in task.train + task.dev + task.test]
    assert len(ids) == len(set(ids))
    assert sum(id_.startswith("train") for id_ in ids) == 60


def test_a_task_needs_unseen_posts(data):
    dataset = replace(Dataset.read(data, data / "ontology.toml"), unseen_types=[])
    with pytest.raises(ModelError, match=r"dev\.jsonl has no post .* an unseen one"):
        Task.draw(dataset, Sampling())


def test_the_protocol_on_a_worked_example():
    scores = np.array([[9, 0, 1, 0], [0, 5, 0, 1], [5, 0, 3, 0], [0, 4, 2, 1]], float)
    gold = np.arange(4)
    found = protocol.figures(protocol.answer(scores, gold, seen=2, bias=0))
    assert (found["conventional seen accuracy"], found["conventional unseen accuracy"]) == (100, 50)
    assert (found["generalised unseen accuracy"], found["generalised overall accuracy"]) == (0, 50)
    assert (found["generalised seen precision"], found["generalised seen recall"]) == (50, 100)
    bias, answers = protocol.calibrated(scores, gold, seen=2)
    assert 2 < bias <= 4
    assert answers.generalised.tolist() == [0, 1, 2, 2]
    assert protocol.calibrated(1000 * scores, gold, seen=2)[1].merit() == answers.merit() == 75
    uneven = protocol.answer(scores[1:], gold[1:], seen=2, bias=0)
    assert 100 * uneven.merits().mean() == pytest.approx(uneven.merit())


def test_errors_of_selection_use_only_concepts_that_the_post_has(data):
    task = Task.draw(Dataset.read(data, data / "ontology.toml"), Sampling())
    post = next(p for p in task.test if label(p) == "PORT SELL COAL" and len(p.events) == 1)
    task = replace(task, seen_types=("SELL COAL", "PORT SELL FISH"), unseen_types=("PORT SELL COAL",))
    given = np.array([0, 1, 1, 2])
    answers = protocol.Answers(np.full(4, 2), given, given, 2)
    assert protocol.errors(task, [post] * 4, answers) == {"selection errors": 1, "detection errors": 2}


def test_intervals_match_theory_and_margins_are_paired():
    right = np.arange(400) < 200
    assert bootstrap.accuracy(right) == pytest.approx((50, 45.1, 54.9), abs=0.5)
    assert bootstrap.margin(right, np.arange(400) < 180) == pytest.approx((5, 2.9, 7.1), abs=0.5)


@pytest.mark.parametrize("tuned", [0, 1])
def test_kept_states_give_what_the_whole_encoder_gives(toy, tmp_path, tuned):
    recipe = load_recipe(Recipe, None, toy.settings)
    ids, present = map(torch.from_numpy, pad([[2, 7, 8, 9, 10, 3], [2, 11, 3]]))
    first, second = Pretrained(recipe, tmp_path), Pretrained(recipe, tmp_path)
    whole = first.model(input_ids=ids, attention_mask=present).last_hidden_state
    second.model = None  # so it has only the file to go by
    for pretrained in (first, second):
        states = TopLayers(pretrained, tuned)(ids, present).last_hidden_state
        assert torch.allclose(states[present], whole[present], atol=5e-3)


@pytest.mark.parametrize("name", BASELINES)
def test_a_baseline_learns_and_ignores_padding(name):
    torch.manual_seed(0)
    concepts, roles = (
        torch.randn(6, 16),
        torch.tensor([[3, 1, 0], [4, 1, 5], [3, 2, 5], [0, 2, 4], [4, 2, 0]]),
    )
    head = BASELINES[name](Labels(concepts[roles].mean(1), concepts, roles), 32)
    states, present = torch.randn(4, 5, 16), torch.arange(5) < torch.tensor([[5], [4], [3], [2]])
    optimizer = torch.optim.Adam(head.parameters(), 0.01)
    for _ in range(40):
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(head(states, present, 4), torch.arange(4)).backward()
        optimizer.step()
    scores = head.eval()(states, present, 5)
    assert scores[:, :4].argmax(1).tolist() == [0, 1, 2, 3]
    torch.testing.assert_close(head(states[3:, :2], present[3:, :2], 5), scores[3:], atol=1e-4, rtol=0)


def test_composing_only_the_types_in_play_leaves_the_loss_as_it_is(toy, data, tmp_path):
    task = Task.draw(Dataset.read(data, data / "ontology.toml"), Sampling(60))
    recipe = load_recipe(Recipe, None, toy.settings)
    pretrained = Pretrained(recipe, tmp_path)
    system = StreamSystem(Parts(task, recipe, TopLayers(pretrained, 0), pretrained.splitter(32), {}))
    system.network.dropout.p = 0
    targets = system.targets([post for post in task.dev if label(post) != "CREW STRIKE"])
    lean = system.losses(targets)
    assert not system.network.compose().any(1).all()
    system.network.eval()
    torch.testing.assert_close(lean, system.losses(targets))


def test_nli_is_scored_on_a_sample_of_unseen_posts(run, tmp_path, monkeypatch):
    def judge(premise, hypotheses):
        return np.array(
            [9.0 * (("strike" in h) != ("sold" in premise or "traded" in premise)) for h in hypotheses]
        )

    monkeypatch.setattr(nli, "PretrainedJudge", lambda _: judge)
    record = run(tmp_path, "nli", "keywords", nli_posts=9)["nli"]
    given, gold = ([record.types[c] for c in record.answers[key]] for key in ("conventional", "gold"))
    assert len(gold) == 9
    assert "CREW STRIKE" in given
    assert {*given, *gold} <= set(UNSEEN)
    assert "| 9 | 100.0 |" in command("report", tmp_path)


def test_names_and_groups():
    assert [e.name for e in select(["no-gat", "cgmn", "cgmn/no-gat"])] == [
        "cgmn/no-gat",
        "stream/no-gat",
        "cgmn",
    ]
    assert all(f"\n{name} " in command("list") for name in ("zstc-e", "stream/s-lstm", "lambda/0.1"))
    assert len(select(["all"])) == len(EXPERIMENTS)
    with pytest.raises(ModelError, match="nearest: no-gat"):
        select(["nogat"])


@pytest.mark.xdist_group("experiments")
def test_both_presets_learn_and_composing_reaches_unseen_types(harbour):
    records = gather(harbour)
    for name in ("frozen/stream", "cgmn", "keywords"):
        assert records[name].test["conventional seen accuracy"] > 60, name
    assert records["frozen/stream"].test["conventional unseen accuracy"] > 80
    assert records["frozen/stream"].test["generalised unseen accuracy"] > 50
    assert records["stream/no-zsc"].test["conventional unseen accuracy"] < 60
    assert records["cgmn"].test["tagger F1"] > 80
    assert records["cgmn"].dev["merit"] == max(records["cgmn"].merit_by_epoch)


@pytest.mark.xdist_group("experiments")
def test_the_report_is_made_from_the_records(harbour, tmp_path):
    page = tmp_path / "page.md"
    kept = "<!-- table: elsewhere comparison -->\n| kept |\n"
    page.write_text(f"Before\n<!-- table: harbour comparison beside ACE-2005 -->\n| stale |\n\nAfter\n{kept}")
    command("report", harbour, "--page", page, "--plots", tmp_path)
    text = page.read_text()
    accuracy = gather(harbour)["cgmn"].test["conventional unseen accuracy"]
    assert f"| `cgmn` | {accuracy:.1f} (" in text
    assert "*25.9 / 36.2*" in text
    assert "stale" not in text
    assert text.endswith(f"|\n\nAfter\n{kept}")
    assert "SELL" in (tmp_path / "harbour-types.svg").read_text()
    assert "share of types unseen" in (tmp_path / "harbour-sweeps.svg").read_text()
    assert "| `stream/no-zsc` | -" in command("report", harbour)

    page.write_text("\n<!-- table: harbour nothing -->\n")
    with pytest.raises(ModelError, match="line 2: 'nothing' is not one of"):
        fill_page(page, {})


def test_a_stopped_run_resumes_to_the_same_record(run, tmp_path, monkeypatch):
    settings = {"epochs": 3, "save_seconds": 0}
    whole = run(tmp_path / "whole", "frozen/tmn", **settings)["frozen/tmn"]
    notes = []

    def note(_, message):
        notes.append(message)
        if message.startswith("Epoch 2") and len(notes) < 4:
            raise InterruptedError

    monkeypatch.setattr(TrainingReporter, "note", note)
    with pytest.raises(InterruptedError):
        run(tmp_path / "stopped", "frozen/tmn", **settings)
    resumed = run(tmp_path / "stopped", "frozen/tmn", **settings)["frozen/tmn"]
    assert any(message.startswith("Resuming") for message in notes)
    assert replace(resumed, cpu_seconds={}) == replace(whole, cpu_seconds={})

    notes.clear()
    run(tmp_path / "stopped", "frozen/tmn", **settings)
    assert not notes
    with pytest.raises(ModelError, match="differs in epochs"):
        run(tmp_path / "stopped", "frozen/tmn", epochs=4)


def test_the_rate_is_chosen_on_dev(run, tmp_path):
    record = run(tmp_path, "zstc-e", learning_rates="1e-9,0.01,2e-9", epochs=2)["zstc-e"]
    assert (record.settings["learning_rate"], record.settings["tuned_layers"]) == (0.01, 1)
    assert set(record.data) == {"train.jsonl", "dev.jsonl", "test.jsonl", "unseen-types.txt", "ontology.toml"}


def test_runs_on_different_posts_are_not_compared(run, tmp_path):
    run(tmp_path, "keywords", train_posts=50)
    with pytest.raises(ModelError, match="met different posts"):
        run(tmp_path, "frozen/bert")


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"tuned_layer": 1}, "nearest: tuned_layers"),
        ({"learning_rates": "fast"}, "learning_rates is 'fast'"),
        ({"withheld_share": 1}, "withheld_share from 0"),
        ({"preset": "stream"}, "its own preset"),
    ],
)
def test_wrong_settings_are_refused_before_any_run(run, tmp_path, changes, complaint):
    with pytest.raises(SettingsError, match=complaint):
        run(tmp_path / "out", "bert", **changes)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("text", "complaint"), [("{", "Expecting"), (json.dumps({"format": 9}), "format is 9")]
)
def test_a_damaged_record_is_named(tmp_path, text, complaint):
    Record.path(tmp_path, "cgmn/no-gat").write_text(text)
    with pytest.raises(ModelError, match=rf"cgmn\.no-gat\.json: .*{complaint}"):
        gather(tmp_path)
