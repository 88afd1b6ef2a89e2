"""Every experiment, by name."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from tidings.model.errors import ModelError
from tidings.model.ontology import nearest

BASELINES = {
    "bert": "an ordinary classifier",
    "bert-m": "the cosine between a post and a type's name",
    "tmn": "small modules, gated by a type's concepts",
    "zs-gcn": "a GCN over the labels' words predicts the weights",
    "zstc-e": "a post and a type's name, judged as a pair",
}
PRESETS = {"cgmn": "thesis", "stream": "stream"}
TRAINED = BASELINES | {system: f"the {preset} preset" for system, preset in PRESETS.items()}
ENCODERS = ("gcn", "syntactic-gcn", "grn", "s-lstm")

_ABLATIONS: dict[str, tuple[str, dict[str, object]]] = {
    "no-uace": ("the sentence graph reads the encoder's states", {"shared_concepts": False}),
    "no-gat": ("no sentence graph", {"sentence_graph": "none"}),
    "no-gcn": ("a type is the mean of its concepts", {"schema_layers": 0}),
    "no-zsc": ("the ordinary classifier scores", {"zero_shot_classifier": False}),
}
_STREAM_ABLATIONS: dict[str, tuple[str, dict[str, object]]] = {
    "spacy-arcs": ("spaCy's arcs in place of its own", {"arcs": "parser"}),
    "no-swaps": ("no training posts with swapped participants", {"swaps": 0}),
    "reseeded": ("another seed, to show what chance alone moves", {"seed": 2}),
}
# The value that `frozen/cgmn` has is left out of each.
SWEEPS: dict[str, tuple[str, tuple[float, ...]]] = {
    "lambda": ("sentence_loss_weight", (0.1, 0.5, 1, 2)),
    "layers": ("schema_layers", (2, 3, 4, 5)),
    "share": ("withheld_share", (0.25, 0.5, 0.75)),
}


@dataclass(frozen=True)
class Experiment:
    name: str
    group: str
    system: str
    about: str
    changes: Mapping[str, object] = field(default_factory=dict)
    published: bool = False  # it keeps the preset's own encoder, schedule and learning rate


def _experiments() -> Iterator[Experiment]:
    frozen: dict[str, object] = {"tuned_layers": 0}
    for system, about in TRAINED.items():
        yield Experiment(system, "comparison", system, about)
    yield Experiment("keywords", "comparison", "keywords", "a lexicon drawn from the training spans")
    yield Experiment("nli", "large", "nli", "bart-large-mnli, untrained, on a sample of posts")
    yield Experiment("bert-base", "large", "cgmn", "cgmn as published, frozen", frozen, published=True)
    for system in TRAINED:
        yield Experiment(f"frozen/{system}", "frozen", system, "the same, with no layer tuned", frozen)
    for system in PRESETS:
        for name, (about, changes) in (
            _ABLATIONS | (_STREAM_ABLATIONS if system == "stream" else {})
        ).items():
            yield Experiment(f"{system}/{name}", "ablations", system, about, frozen | changes)
    for system in PRESETS:
        for name in ENCODERS:
            changes = frozen | {"sentence_graph": name}
            yield Experiment(f"{system}/{name}", "encoders", system, f"{name} in place of the GAT", changes)
    for sweep, (setting, values) in SWEEPS.items():
        for value in values:
            about = f"cgmn with {setting}={value}"
            yield Experiment(f"{sweep}/{value}", "sweeps", "cgmn", about, frozen | {setting: value})


EXPERIMENTS = {experiment.name: experiment for experiment in _experiments()}


def select(names: Iterable[str]) -> list[Experiment]:
    """Each name is an experiment's, or else a group's, or either half of names such as `cgmn/no-gat`."""
    aliases: dict[str, list[Experiment]] = {"all": list(EXPERIMENTS.values())}
    for experiment in EXPERIMENTS.values():
        for alias in {experiment.group, *experiment.name.split("/")}:
            aliases.setdefault(alias, []).append(experiment)
    aliases |= {name: [experiment] for name, experiment in EXPERIMENTS.items()}
    chosen: dict[str, Experiment] = {}
    for name in names:
        if name not in aliases:
            raise ModelError(f"no experiment or group {name!r}; nearest: {nearest(name, aliases)}")
        chosen |= {experiment.name: experiment for experiment in aliases[name]}
    return list(chosen.values())
