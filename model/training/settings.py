"""What a training run is given. The presets hold the values; docs/training.md explains each."""

import hashlib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from pathlib import Path

from tidings.model.checkpoint import Architecture
from tidings.model.errors import ModelError

_CHOICES = {"preset": ("stream", "thesis"), "backend": ("dense", "dgl"), "keep": ("best", "last")}
_FREE_TO_CHANGE = ("loaders", "save_seconds")  # between a run and its resumption
_AT_LEAST = {
    "batch_size": 1,
    "width": 2,
    "graph_steps": 1,
    "max_pieces": 16,
    "labelled_repeats": 1,
}


@dataclass(frozen=True)
class Recipe:
    preset: str
    encoder: str
    width: int
    schema_layers: int
    max_pieces: int
    epochs: int
    batch_size: int
    learning_rate: float
    encoder_learning_rate: float
    weight_decay: float
    warmup: float
    decay: bool
    clip: float
    sentence_loss_weight: float
    keep: str
    int8: bool
    name: str = "model"
    seed: int = 1
    parser: str = "en_core_web_sm"
    sentence_graph: str = Architecture.sentence_graph
    graph_steps: int = Architecture.graph_steps
    shared_concepts: bool = Architecture.shared_concepts
    zero_shot_classifier: bool = Architecture.zero_shot_classifier
    arcs: str = Architecture.arcs
    exits: int = Architecture.exits
    backend: str = "dense"
    encoder_layers: int | None = None
    encoder_feed_forward: int | None = None
    encoder_dropout: float | None = None
    train_embeddings: bool = True
    bfloat16: bool = False
    range_penalty: float = 0.0
    first_stage_epochs: int = 0
    first_stage_recall: float = 0.99
    swaps: float = 0.0
    labelled_repeats: int = 1
    eventless_share: float = 1.0
    unseen_bias: float | None = None
    export: bool = True
    loaders: int = 0
    save_seconds: float = 120.0

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if getattr(self, name) not in choices:
                raise ModelError(f"{name} must be {' or '.join(choices)}, not {getattr(self, name)!r}")
        for name, value in vars(self).items():
            least = _AT_LEAST.get(name, 0)
            if type(value) in (int, float) and name != "unseen_bias" and value < least:
                raise ModelError(f"{name} must be {least} or more, not {value}")
        if max(self.first_stage_recall, self.eventless_share) > 1 or self.warmup >= 1:
            raise ModelError("first_stage_recall and eventless_share must be at most 1, and warmup below 1")
        if self.preset == "thesis" and (self.swaps or self.first_stage_epochs):
            raise ModelError("swaps and first_stage_epochs are for the stream preset only")
        if not self.epochs and not self.first_stage_epochs:
            raise ModelError("epochs must be 1 or more, unless first_stage_epochs is")
        self.architecture()  # it checks its own settings

    def architecture(self) -> Architecture:
        return Architecture(**{field.name: getattr(self, field.name) for field in fields(Architecture)})


@dataclass(frozen=True)
class Inputs:
    ontology: Path | None  # None is that of `start_from`
    train: tuple[Path, ...]
    dev: Path
    taught: tuple[Path, ...] = ()  # labelled by a teacher, with `tidings label`
    screening: tuple[Path, ...] = ()  # likewise, but for the first stage alone
    hold_out: Path | None = None  # types left out of training and dev
    tune_on: Path | None = None  # types left out of training only, to tune the bias
    ordinary_posts: Path | None = None  # unlabelled, to set the first stage on instead of dev
    start_from: Path | None = None
    parse_cache: Path | None = None


def describe_run(recipe: Recipe, files: Mapping[str, Path | tuple[Path, ...] | None]) -> dict[str, object]:
    """The settings and the data's hashes. Files lose their folders, since a checkpoint gets shared."""
    record = {name: value for name, value in asdict(recipe).items() if name not in _FREE_TO_CHANGE}
    if Path(recipe.encoder).is_absolute():
        record["encoder"] = Path(recipe.encoder).name
    for name, given in files.items():
        paths = (given,) if isinstance(given, Path) else given or ()
        record[name] = {path.name: digest(path) for path in paths}
    return record


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]
