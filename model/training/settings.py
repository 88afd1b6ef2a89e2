"""What a training run is given. The presets hold the values; docs/training.md explains each."""

from dataclasses import dataclass
from pathlib import Path

from tidings.model.errors import ModelError

_CHOICES = {"preset": ("stream", "thesis"), "backend": ("dense", "dgl"), "keep": ("best", "last")}
_AT_LEAST = {
    "epochs": 1,
    "batch_size": 1,
    "width": 2,
    "schema_layers": 1,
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
    backend: str = "dense"
    encoder_layers: int | None = None
    encoder_feed_forward: int | None = None
    encoder_dropout: float | None = None
    train_embeddings: bool = True
    first_stage_recall: float = 0.99
    swaps: float = 0.0
    labelled_repeats: int = 1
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
        if self.first_stage_recall > 1 or self.warmup >= 1:
            raise ModelError("first_stage_recall must be at most 1, and warmup below 1")
        if self.preset == "thesis" and self.swaps:
            raise ModelError("swaps are for the stream preset only")


@dataclass(frozen=True)
class Inputs:
    ontology: Path
    train: tuple[Path, ...]
    dev: Path
    taught: tuple[Path, ...] = ()  # labelled by a teacher, with `tidings label`
    hold_out: Path | None = None  # types left out of training and dev
    tune_on: Path | None = None  # types left out of training only, to tune the bias
    ordinary_posts: Path | None = None  # unlabelled, to set the first stage on instead of dev
    start_from: Path | None = None
    parse_cache: Path | None = None
