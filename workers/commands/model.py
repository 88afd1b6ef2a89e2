"""`tidings model`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument

from tidings.workers.commands import flags, options
from tidings.workers.terminal import counted, emit, printable, say

if TYPE_CHECKING:
    from tidings.model import Checkpoint
    from tidings.pipeline.registry.revisions import Revision

app = typer.Typer(help="Switch `run` and the workers to another checkpoint, or back.", no_args_is_help=True)


@app.command()
@flags.added(flags.REGISTRY)
def use(
    context: typer.Context,
    folder: Annotated[
        Path, Argument(metavar="DIR|shipped", help="A checkpoint, at a path that every worker has.")
    ],
) -> None:
    """Switch to a checkpoint. Whatever is running loads it beside the old one, and loses no post."""
    from tidings.model import Checkpoint
    from tidings.pipeline.inference import Inference
    from tidings.pipeline.registry.models import use_model
    from tidings.workers.commands.registries import open_registry
    from tidings.workers.models import load_detector

    checkpoint = Checkpoint.open(options.checkpoint_folder(folder))
    with open_registry(context) as opened:
        detector = load_detector(checkpoint, opened.settings)
        Inference(detector, threshold=None, include_not_actual=False).warm_up()
        before, after = use_model(opened.registry, checkpoint)
        say(f"The model is {checkpoint.name}; `tidings model back` undoes a switch.")
        opened.report(before, after)
    _say_misfits(checkpoint, after)


@app.command()
@flags.added(flags.REGISTRY)
def back(context: typer.Context) -> None:
    """Undo the last switch. Again, it undoes the one before."""
    from tidings.pipeline.registry.models import checkpoint_in_use, go_back
    from tidings.workers.commands.registries import open_registry

    with open_registry(context) as opened:
        before, after = go_back(opened.registry)
        say(
            f"The model is {after.models[-1].name if after.models else 'the one that each was started with'}."
        )
        opened.report(before, after)
    _say_misfits(checkpoint_in_use(after, opened.own), after)


@app.command("list")
@flags.added(flags.REGISTRY)
def list_models(context: typer.Context, as_json: options.Json = False) -> None:
    """Print the model that is asked for, and then those that `back` would return to."""
    from tidings.pipeline.records import to_json
    from tidings.workers.commands.registries import open_registry

    with open_registry(context) as opened:
        models = [(choice.name, choice.folder, True) for choice in reversed(opened.registry.peek().models)]
    models.append((opened.own.name, str(opened.settings.model) if opened.settings.model else None, False))
    for place, (name, folder, in_registry) in enumerate(models):
        record = {"name": name, "folder": folder, "current": not place, "in_registry": in_registry}
        note = "" if in_registry else "  (or whichever a process was started with)"
        line = f"{' ' if place else '*'} {name}  {folder or 'shipped'}{note}"
        emit([to_json(record) if as_json else printable(line).encode()])


def _say_misfits(checkpoint: "Checkpoint", revision: "Revision") -> None:
    from tidings.pipeline.registry.vocabulary import Vocabulary

    vocabulary = Vocabulary.of(checkpoint, revision.concepts)
    for name, reason in vocabulary.refused.items():
        say(f"It skips the taught concept {name}: {reason}.")
    if lost := revision.types.keys() - vocabulary.ontology.types.keys():
        say(f"It cannot compose {counted(len(lost), 'registered type')}, such as {min(lost)}.")
    if own := sum(rule.threshold is not None for rule in revision.types.values()):
        say(f"Check the thresholds that were set for {counted(own, 'type')}: its scores may differ.")
