"""`tidings train`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from tidings.workers.commands import options
from tidings.workers.terminal import say

Changes = Annotated[
    list[str] | None, Option("--set", metavar="NAME=VALUE", help="Any training setting; repeatable.")
]


def train(
    context: typer.Context,
    files: Annotated[list[Path], Argument(metavar="FILE...", help="Labelled posts, as JSON Lines.")],
    dev: Annotated[Path, Option(metavar="FILE", help="Labelled posts for tuning and calibration.")],
    out: Annotated[Path, Option(metavar="DIR", help="The new checkpoint. A stopped run resumes here.")],
    preset: Annotated[str | None, Option(metavar="stream|thesis", help="Default: stream.")] = None,
    ontology: Annotated[Path | None, Option(metavar="FILE", help="Default: --from's, or COVID's.")] = None,
    encoder: Annotated[str | None, Option(metavar="NAME|DIR", help="A Hugging Face encoder.")] = None,
    epochs: Annotated[int | None, Option(metavar="N", help="Passes over the posts.")] = None,
    seed: Annotated[int | None, Option(metavar="N", help="Fixes every random choice.")] = None,
    recipe: Annotated[Path | None, Option(metavar="FILE", help="TOML that overrides the preset.")] = None,
    changes: Changes = None,
    taught: Annotated[
        list[Path] | None, Option(metavar="FILE", help="Output of `tidings label`; repeatable.")
    ] = None,
    screening: Annotated[
        list[Path] | None, Option(metavar="FILE", help="As --taught, but for the first stage alone.")
    ] = None,
    hold_out: Annotated[
        Path | None, Option(metavar="FILE", help="Types, one a line, to leave out of training and dev.")
    ] = None,
    tune_on: Annotated[
        Path | None, Option(metavar="FILE", help="Types to leave out of training only, to tune the bias.")
    ] = None,
    ordinary_posts: Annotated[
        Path | None, Option(metavar="FILE", help="Unlabelled posts to set the first stage on. Default: dev.")
    ] = None,
    start_from: Annotated[
        Path | None, Option("--from", metavar="DIR|shipped", help="Tune this checkpoint, in small steps.")
    ] = None,
    parse_cache: Annotated[
        Path | None, Option(metavar="FILE", help="Keep spaCy's parses here, for other runs to reuse.")
    ] = None,
    threads: options.Threads = None,
    device: options.Device = None,
    config: options.Config = None,
) -> None:
    """Train a model. Needs the `train` extra."""
    from dataclasses import asdict

    from tidings.config.training import DEFAULT_ONTOLOGY, TUNING_RECIPE, load_recipe
    from tidings.model import Checkpoint
    from tidings.model.errors import needs_extra
    from tidings.model.training.settings import Inputs, Recipe
    from tidings.workers.training_progress import show_training

    settings = options.settings_from(context)
    flags = {"preset": preset, "encoder": encoder, "epochs": epochs, "seed": seed}
    inherited = {}
    if start_from:
        start_from, recipe = options.checkpoint_folder(start_from), recipe or TUNING_RECIPE
        inherited = asdict(Checkpoint.open(start_from).architecture)
    chosen = load_recipe(Recipe, recipe, flags | dict(map(name_and_value, changes or ())), inherited)
    inputs = Inputs(
        ontology if ontology or start_from else DEFAULT_ONTOLOGY,
        tuple(files),
        dev,
        tuple(taught or ()),
        tuple(screening or ()),
        hold_out,
        tune_on,
        ordinary_posts,
        start_from,
        parse_cache,
    )
    with needs_extra("train", "training"):
        import torch

        from tidings.model.training import train as training
    if settings.threads:
        torch.set_num_threads(settings.threads)
    with show_training() as reporter:
        checkpoint = training.train(inputs, chosen, out, settings.device, reporter)
    say(f"Saved {checkpoint.name} in {out}, with threshold {checkpoint.threshold}. Use it with --model {out}")


def train_reader(
    context: typer.Context,
    files: Annotated[list[Path], Argument(metavar="FILE...", help="Posts labelled in the model's ontology.")],
    into: Annotated[Path, Option(metavar="DIR", help="The checkpoint. A stopped run resumes here.")],
    practice: Annotated[
        list[Path], Option(metavar="FILE", help="Posts labelled with many other concepts; repeatable.")
    ],
    dev: Annotated[Path, Option(metavar="FILE", help="Posts labelled with yet others, to calibrate on.")],
    leave_out: Annotated[
        list[str] | None, Option(metavar="CONCEPT", help="Do not train on its posts; repeatable.")
    ] = None,
    changes: Changes = None,
    threads: options.Threads = None,
    device: options.Device = None,
    config: options.Config = None,
) -> None:
    """Give a model the concept reader that `concepts add` needs. Needs the `train` extra."""
    from tidings.config.training import READER_RECIPE, load_recipe
    from tidings.model import Checkpoint
    from tidings.model.errors import needs_extra
    from tidings.model.training.settings import Recipe
    from tidings.workers.training_progress import show_training

    settings = options.settings_from(context)
    checkpoint = Checkpoint.open(into)
    recipe = load_recipe(Recipe, READER_RECIPE, dict(map(name_and_value, changes or ())))
    with needs_extra("train", "training"):
        import torch

        from tidings.model.training import train_reader as training
    if settings.threads:
        torch.set_num_threads(settings.threads)
    inputs = training.ReaderInputs(tuple(files), tuple(practice), dev)
    with show_training() as reporter:
        training.train_reader(checkpoint, inputs, recipe, leave_out or (), settings.device, reporter)
    say(f"{into} can now be taught concepts.")


def name_and_value(change: str) -> tuple[str, str]:
    name, equals, value = change.partition("=")
    if not equals:
        raise typer.BadParameter(f"{change!r} is not NAME=VALUE", param_hint="--set")
    return name.replace("-", "_"), value
