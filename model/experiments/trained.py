"""Trains one system on a task, and scores dev and test with its best epoch."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch

from tidings.model.experiments.catalogue import BASELINES
from tidings.model.experiments.encoder import Pretrained, TopLayers
from tidings.model.experiments.protocol import Scores, calibrated, macro
from tidings.model.experiments.systems import Parts, System, ThesisSystem, build_system
from tidings.model.experiments.task import Task
from tidings.model.labels import LabelledPost
from tidings.model.parsing import UNKNOWN
from tidings.model.training.corpus import Corpus
from tidings.model.training.loop import Objective, Reporter, fit
from tidings.model.training.parse_cache import parse_for
from tidings.model.training.pretrained import set_dropout
from tidings.model.training.progress import Progress
from tidings.model.training.settings import Recipe

_BATCH = 32
_PERPLEXITY = 30


@dataclass(frozen=True)
class Outcome:
    dev: Scores | None  # None if there is nothing to choose on dev
    test: Scores
    places: Sequence[int] | None = None  # the test posts that were scored, if not all
    figures: dict[str, float] = field(default_factory=dict)
    cpu_seconds: dict[str, float] = field(default_factory=dict)
    merit_by_epoch: list[float] = field(default_factory=list)
    type_map: list[tuple[str, float, float]] = field(default_factory=list)


class _Split:
    """Posts in batches of like length, read once for all epochs."""

    def __init__(self, system: System, parts: Parts, posts: Sequence[LabelledPost]) -> None:
        self._system = system
        self._order = np.argsort(parts.splitter.lengths([post.text for post in posts]), kind="stable")
        ordered = [posts[place] for place in self._order]
        self.batches = [ordered[start : start + _BATCH] for start in range(0, len(ordered), _BATCH)]
        self.inputs = [system.read([post.text for post in batch]) for batch in self.batches]

    @torch.no_grad()
    def scores(self) -> Scores:
        scores = torch.cat([self._system.scores(inputs) for inputs in self.inputs]).numpy()
        return scores[self._order.argsort()]


def train_and_score(
    name: str,
    task: Task,
    recipe: Recipe,
    pretrained: Pretrained,
    tuned_layers: int,
    parse_cache: Path,
    progress: Progress,
    reporter: Reporter,
) -> Outcome:
    splitter = pretrained.splitter(recipe.max_pieces)
    corpus = Corpus(task.train, [], [], task.dev, [], task.seen_types, task.unseen_types)
    epochs = corpus.epochs(recipe, task.ontology, splitter)
    met = [*epochs, [task.dev, task.test]]
    parses = {} if name in BASELINES else parse_for(recipe.architecture(), task.train, met, parse_cache)
    encoder = TopLayers(pretrained, tuned_layers)
    set_dropout(encoder, recipe)
    texts = {post.text for batches in met for batch in batches for post in batch}
    pretrained.states((splitter.first_window(text).ids for text in texts), encoder.depth)

    torch.manual_seed(recipe.seed)
    parts = Parts(task, recipe, encoder, splitter, parses)
    system = build_system(name, parts)
    dev, test = _Split(system, parts, task.dev), _Split(system, parts, task.test)

    def merit() -> float:
        return calibrated(dev.scores(), task.columns(task.dev), len(task.seen_types))[1].merit()

    objective = Objective(system.targets, system.losses, merit, "mean accuracy")
    started = time.process_time()
    fit(system.network, epochs, objective, recipe, progress, reporter)
    trained = time.process_time()
    scores = test.scores()
    seconds = {"training": round(trained - started, 2), "test": round(time.process_time() - trained, 3)}
    figures = _tagger_figures(system, test) if isinstance(system, ThesisSystem) else {}
    type_map = _type_map(system, recipe.seed) if isinstance(system, ThesisSystem) and tuned_layers else []
    merits = [round(value, 2) for value in progress.dev_f1]
    return Outcome(dev.scores(), scores, None, figures, seconds, merits, type_map)


@torch.no_grad()
def _tagger_figures(system: ThesisSystem, split: _Split) -> dict[str, float]:
    """Macro figures over the concepts of words, NONE aside."""
    gold = torch.cat([system.targets(batch).concepts.flatten() for batch in split.batches]).numpy()
    given = torch.cat([system.network(inputs)[0].argmax(-1).flatten() for inputs in split.inputs]).numpy()
    words = gold != UNKNOWN
    values = macro(gold[words], given[words], np.unique(gold[gold > 0]))
    return {f"tagger {name}": round(value, 2) for name, value in values.items()}


@torch.no_grad()
def _type_map(system: ThesisSystem, seed: int) -> list[tuple[str, float, float]]:
    from sklearn.manifold import TSNE

    weights = system.network.compose().numpy()
    tsne = TSNE(perplexity=min(_PERPLEXITY, (len(weights) - 1) / 3), random_state=seed)
    places = zip(system.network.indices.types, tsne.fit_transform(weights).tolist(), strict=True)
    return [(event_type.predicate, round(x, 2), round(y, 2)) for event_type, (x, y) in places]
