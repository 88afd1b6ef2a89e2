"""Files that appear whole or not at all, through a crash or a power cut."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


def hidden(path: Path) -> Path:
    """A name that neither pandas nor a `*.parquet` pattern picks up."""
    return path.with_name(f".{path.name}.tmp")


@contextmanager
def write_hidden(path: Path) -> Iterator[BinaryIO]:
    with hidden(path).open("wb") as file:
        yield file
        file.flush()
        os.fsync(file.fileno())
    sync_folder(path.parent)


def reveal(path: Path) -> None:
    hidden(path).replace(path)
    sync_folder(path.parent)


def sync_folder(folder: Path) -> None:
    if os.name != "posix":  # Windows cannot open a folder
        return
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
