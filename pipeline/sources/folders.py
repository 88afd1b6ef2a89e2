"""Opens the files that a user names, and those in the folders that they name."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from tidings.pipeline.errors import InputError
from tidings.pipeline.sources.files import STANDARD_INPUT, PostFile
from tidings.pipeline.sources.formats.members import is_clutter, worth_reading
from tidings.pipeline.sources.limits import Limits
from tidings.pipeline.sources.options import ReadOptions


class Opened(NamedTuple):
    files: list[PostFile]
    skipped: list[str]  # for each file in a folder that holds no posts, its name and the reason


def open_files(paths: Iterable[str | Path], limits: Limits, options: ReadOptions | None = None) -> Opened:
    """A named file that cannot be read is an error, as is a folder without a single file of posts."""
    opened = Opened([], [])
    for path in paths:
        if not is_folder(path):
            opened.files.append(PostFile(path, limits, options))
            continue
        files, skipped = [], []
        for found in files_in(Path(path)):
            try:
                files.append(PostFile(found, limits, options, named=False))
            except InputError as error:
                skipped.append(str(error))
        if not files:
            example = f"; for example, {skipped[0]}" if skipped else ""
            raise InputError(f"{path}: no file in this folder holds posts{example}")
        opened.files.extend(files)
        opened.skipped.extend(skipped)
    return opened


def is_folder(path: str | Path) -> bool:
    return str(path) != STANDARD_INPUT and os.path.isdir(path)  # noqa: PTH112 - Path.is_dir can raise


def files_in(folder: Path) -> list[Path]:
    """At any depth and in the order of their names, without hidden files, READMEs, licences and media."""
    names = sorted(path.relative_to(folder).as_posix() for path in _walk(folder))
    return [folder / name for name in worth_reading(names)]


def _walk(folder: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename}: {error.strerror}") from error

    for parent, subfolders, names in os.walk(folder, onerror=refuse):
        subfolders[:] = [name for name in subfolders if not is_clutter(name)]
        yield from (path for name in names if (path := Path(parent, name)).is_file())
