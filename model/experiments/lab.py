"""Runs experiments on one data set. A finished run is never repeated, and a stopped one resumes."""

import json
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from tidings.model.errors import ModelError
from tidings.model.experiments import protocol, untrained
from tidings.model.experiments.catalogue import EXPERIMENTS, TRAINED, Experiment
from tidings.model.experiments.encoder import Pretrained
from tidings.model.experiments.records import Record
from tidings.model.experiments.settings import Effort, Sampling
from tidings.model.experiments.task import Dataset, Task
from tidings.model.experiments.trained import Outcome, train_and_score
from tidings.model.training.loop import Reporter
from tidings.model.training.progress import Progress
from tidings.model.training.settings import Recipe, describe_run


@dataclass(frozen=True)
class Plan:
    sampling: Sampling
    effort: Effort
    recipe: Recipe


class Lab:
    def __init__(
        self, dataset: Dataset, folder: Path, plan: Callable[[Experiment], Plan], reporter: Reporter
    ) -> None:
        self._dataset, self._folder, self._plan, self._reporter = dataset, folder, plan, reporter
        self._cache = folder / "cache"
        self._cache.mkdir(parents=True, exist_ok=True)
        self._encoders: dict[tuple[str, int | None], Pretrained] = {}

    def run(self, experiment: Experiment) -> Record:
        plan = self._plan(experiment)
        if experiment.system in TRAINED and not experiment.published:
            best = self._search(experiment.system)
            plan = _at_rate(plan, best.settings["learning_rate"])
            if self._settings(experiment.system, plan) == best.settings:
                record = replace(best, name=experiment.name)
                if not self._finished(experiment.name, best.settings):
                    record.write(self._folder)
                return record
        return self._run(experiment.name, experiment.system, plan)

    def _search(self, system: str) -> Record:
        """Every system tries the same learning rates on the frozen encoder, and keeps its best on dev."""
        plan = self._plan(EXPERIMENTS[f"frozen/{system}"])
        tries = [
            self._run(f"search/{system}/{r}", system, _at_rate(plan, r)) for r in plan.effort.learning_rates
        ]
        return max(tries, key=lambda record: record.dev["merit"])

    def _run(self, name: str, system: str, plan: Plan) -> Record:
        settings = self._settings(system, plan)
        if record := self._finished(name, settings):
            return record
        task = Task.draw(self._dataset, plan.sampling)
        self._reporter.note(f"Running {name}")
        saved = self._cache / Record.path(self._folder, name).with_suffix(".safetensors").name
        outcome = self._outcome(system, task, plan, Progress(saved, settings | self._dataset.digests))
        record = _judged(name, settings, self._dataset, task, outcome)
        record.write(self._folder)
        saved.unlink(missing_ok=True)
        return record

    def _outcome(self, system: str, task: Task, plan: Plan, progress: Progress) -> Outcome:
        if system not in TRAINED:
            return untrained.nli(task, plan.effort.nli_posts) if system == "nli" else untrained.keywords(task)
        recipe = plan.recipe
        key = recipe.encoder, recipe.encoder_layers
        if key not in self._encoders:
            self._encoders[key] = Pretrained(recipe, self._cache)
        layers, parses = plan.effort.tuned_layers, self._cache / "parses.jsonl"
        return train_and_score(
            system, task, recipe, self._encoders[key], layers, parses, progress, self._reporter
        )

    def _finished(self, name: str, settings: Mapping[str, Any]) -> Record | None:
        record = Record.find(self._folder, name)
        if record:
            # A setting that a later version brought in has no bearing on an earlier run.
            old, new = record.settings | record.data, {**settings, **self._dataset.digests}
            if changed := [key for key in old if key in new and old[key] != new[key]]:
                raise ModelError(
                    f"{Record.path(self._folder, name)} is from a run that differs in {', '.join(changed)}: "
                    "repeat its settings, or choose another folder"
                )
        return record

    @staticmethod
    def _settings(system: str, plan: Plan) -> dict[str, Any]:
        settings = {"system": system} | asdict(plan.sampling)
        if system in TRAINED:
            settings |= {"tuned_layers": plan.effort.tuned_layers} | describe_run(plan.recipe, {})
        elif system == "nli":
            settings["nli_posts"] = plan.effort.nli_posts
        return dict(json.loads(json.dumps(settings)))


def _at_rate(plan: Plan, rate: float) -> Plan:
    return replace(plan, recipe=replace(plan.recipe, learning_rate=rate))


def _judged(name: str, settings: dict[str, Any], dataset: Dataset, task: Task, outcome: Outcome) -> Record:
    seen = len(task.seen_types)
    bias, dev, dev_answers = 0.0, {}, {}
    if outcome.dev is not None:
        bias, on_dev = protocol.calibrated(outcome.dev, task.columns(task.dev), seen)
        dev = {"merit": round(on_dev.merit(), 2)} | protocol.figures(on_dev)
        dev_answers = on_dev.listed()
    places = list(outcome.places or range(len(task.test)))
    posts = [task.test[place] for place in places]
    answers = protocol.answer(outcome.test, task.columns(posts), seen, bias)
    sizes = {"train posts": len(task.train), "seen types": seen, "unseen types": len(task.unseen_types)}
    for split, some in (("dev", task.dev), ("test", posts)):
        of_seen = int(np.sum(task.columns(some) < seen))
        sizes |= {f"{split} posts, seen": of_seen, f"{split} posts, unseen": len(some) - of_seen}
    return Record(
        name,
        settings,
        dataset.digests,
        sizes,
        dev,
        protocol.figures(answers) | protocol.errors(task, posts, answers) | outcome.figures,
        bias,
        list(task.types),
        {"place": places} | answers.listed(),
        dev_answers,
        outcome.cpu_seconds,
        outcome.merit_by_epoch,
        outcome.type_map,
    )
