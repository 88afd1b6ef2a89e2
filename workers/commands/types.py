"""`tidings types`."""

from contextlib import closing
from typing import TYPE_CHECKING, Annotated

import typer

from tidings.workers.commands import options
from tidings.workers.terminal import counted, emit, say

if TYPE_CHECKING:
    from pathlib import Path

    from tidings.model import Checkpoint

app = typer.Typer(help="Show or change the event types that are detected.", no_args_is_help=True)

Types = Annotated[
    list[str], typer.Argument(metavar="TYPE", help='Such as "COMPANY DONATE PPE". Quote each of several.')
]


@app.command()
def add(
    context: typer.Context,
    types: Types,
    state: options.State = None,
    model: options.Model = None,
    config: options.Config = None,
) -> None:
    """Register types. A run in progress applies them from its next batch."""
    from tidings.model import Checkpoint
    from tidings.pipeline.registry import Registry

    settings = options.settings_from(context)
    checkpoint = Checkpoint.open(settings.model)
    names = [checkpoint.ontology.parse_type(name).name for name in _names(types)]
    with closing(Registry(settings.state, checkpoint.seen_types)) as registry:
        added = registry.add(names)
        for name in names:
            say(f"Added {name}." if name in added else f"{name} is registered already.")
        if added:
            say(f"The registry in {settings.state} is at version {registry.version()}.")


@app.command()
def remove(
    context: typer.Context,
    types: Types,
    state: options.State = None,
    model: options.Model = None,
    config: options.Config = None,
) -> None:
    """Stop detecting types. Their stored events stay."""
    from tidings.model import Checkpoint, ModelError
    from tidings.model.ontology import nearest
    from tidings.pipeline.registry import Registry

    settings = options.settings_from(context)
    checkpoint = Checkpoint.open(settings.model)
    names = _names(types)
    _, registered = _registered(settings.state, checkpoint)
    for name in names:
        # A registered name is not parsed, so that one left by another model can be removed.
        if name not in registered:
            checkpoint.ontology.parse_type(name)
            hint = f"; nearest: {nearest(name, registered)}" if registered else ""
            raise ModelError(f"{name} is not registered{hint}")
    with closing(Registry(settings.state, checkpoint.seen_types)) as registry:
        for name in registry.remove(names):
            say(f"Removed {name}.")
        say(f"The registry in {settings.state} is at version {registry.version()}.")


@app.command("list")
def list_types(
    context: typer.Context,
    as_json: options.Json = False,
    state: options.State = None,
    model: options.Model = None,
    config: options.Config = None,
) -> None:
    """Print the registered types."""
    from tidings.model import Checkpoint
    from tidings.pipeline.records import to_json

    settings = options.settings_from(context)
    checkpoint = Checkpoint.open(settings.model)
    version, registered = _registered(settings.state, checkpoint)
    names, seen = sorted(registered), set(checkpoint.seen_types)
    if as_json:
        emit(to_json({"type": name, "seen": name in seen, "registry_version": version}) for name in names)
        return
    emit(name.encode() for name in names)
    origin = f"in version {version} of the registry" if version else "seen in training; no registry yet"
    say(f"{counted(len(names), 'type')} {origin} in {settings.state}.")


def _names(arguments: list[str]) -> list[str]:
    """Single words are one type that was not quoted."""
    if all(len(argument.split()) == 1 for argument in arguments):
        arguments = [" ".join(arguments)]
    return list(dict.fromkeys(" ".join(argument.upper().split()) for argument in arguments))


def _registered(state: "Path", checkpoint: "Checkpoint") -> tuple[int, frozenset[str]]:
    """The registry's version and types, or what a new one would hold, without creating it."""
    from tidings.pipeline.registry import NO_REGISTRY, Registry

    if not Registry.exists(state):
        return NO_REGISTRY, frozenset(checkpoint.seen_types)
    with closing(Registry(state, checkpoint.seen_types)) as registry:
        version = registry.version()
        return version, registry.types(version)
