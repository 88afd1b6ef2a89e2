"""What an experiment is given, beside its training recipe. docs/experiments.md explains each."""

from dataclasses import dataclass

from tidings.model.errors import ModelError


@dataclass(frozen=True)
class Sampling:
    """Which posts a run meets."""

    train_posts: int = 1200
    withheld_share: float = 0.0  # of the seen types, to be made unseen too

    def __post_init__(self) -> None:
        if self.train_posts < 1 or not 0 <= self.withheld_share < 1:
            raise ModelError("train_posts must be 1 or more, and withheld_share from 0 to below 1")


@dataclass(frozen=True)
class Effort:
    """How much computing each system is given."""

    tuned_layers: int = 3  # of the encoder, from the top
    learning_rates: tuple[float, ...] = (1e-3, 3e-3, 1e-2)
    nli_posts: int = 40

    def __post_init__(self) -> None:
        if self.tuned_layers < 0 or self.nli_posts < 1 or min(self.learning_rates, default=0) <= 0:
            raise ModelError("tuned_layers must be 0 or more, and nli_posts and each learning rate above 0")
