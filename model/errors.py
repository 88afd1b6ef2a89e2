"""Errors whose message is one line, fit to show to a user."""

from collections.abc import Iterator
from contextlib import contextmanager


class ModelError(ValueError):
    """A checkpoint, ontology, event type, setting or labelled file that cannot be used."""


@contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    """Turn a failed import of an optional package into the command that installs it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ModelError(
            f"{purpose} needs {error.name}: run `pip install '.[{extra}]'` in the Tidings source folder"
        ) from error
