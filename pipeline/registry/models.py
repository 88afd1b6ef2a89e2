"""Which checkpoint a registry asks for."""

import logging
from pathlib import Path

from msgspec.structs import replace

from tidings.model import Checkpoint, ModelError
from tidings.model.checkpoint import SHIPPED
from tidings.pipeline.errors import InputError
from tidings.pipeline.registry.registry import Registry
from tidings.pipeline.registry.revisions import ModelChoice, Revision

_MOST_REMEMBERED = 20
_log = logging.getLogger(__name__)


def use_model(registry: Registry, checkpoint: Checkpoint) -> tuple[Revision, Revision]:
    # Links are kept as they are, since they may lead elsewhere on a worker's machine.
    folder = None if checkpoint.folder == SHIPPED else str(checkpoint.folder.absolute())
    choice = ModelChoice(name=checkpoint.name, folder=folder)

    def apply(before: Revision) -> Revision:
        if before.models[-1:] == (choice,):
            return before
        return replace(before, models=(*before.models, choice)[-_MOST_REMEMBERED:])

    return registry.revise(f"use the model {choice.name}", apply)


def go_back(registry: Registry) -> tuple[Revision, Revision]:
    """Undoes the last `use_model` that still stands."""

    def apply(before: Revision) -> Revision:
        if not before.models:
            raise InputError(f"{registry.location} names no model, so there is none to go back from")
        return replace(before, models=before.models[:-1])

    return registry.revise("go back to the model before", apply)


def open_choice(choice: ModelChoice) -> Checkpoint:
    checkpoint = Checkpoint.open(choice.folder and Path(choice.folder))
    if choice.folder and checkpoint.name != choice.name:
        raise ModelError(f"{choice.folder} holds {checkpoint.name} instead")
    return checkpoint


def checkpoint_in_use(revision: Revision, own: Checkpoint) -> Checkpoint:
    """The registry's latest choice that this machine has, or else `own`."""
    for choice in reversed(revision.models):
        try:
            return open_choice(choice)
        except ModelError as error:
            _log.warning("The registry's model %s cannot be used here: %s", choice.name, error)
    return own
