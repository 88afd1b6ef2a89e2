"""A folder of files that appear whole, and that nobody can overwrite."""

import os
import time
import uuid
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import IO, Protocol

from tidings.config.settings import Settings, SettingsError
from tidings.pipeline.parquet import EVENTS_FOLDER
from tidings.pipeline.state.durable import sync_folder

_DRAFT_SUFFIX = ".draft"
_ABANDONED_SECONDS = 3600


class Folder(Protocol):
    location: str

    def listing(self, prefix: str = "") -> dict[str, float]:
        """Each file whose name starts so, with when it was written."""

    def open(self, name: str) -> AbstractContextManager[IO[bytes]]:
        """Raises FileNotFoundError."""

    def create(self, name: str, write: Callable[[IO[bytes]], None]) -> bool:
        """False if the name is taken. Of two that try at once, one wins."""

    def rename(self, name: str, new_name: str) -> None:
        """Does nothing if someone else has done it."""

    def delete(self, name: str) -> None: ...

    def within(self, name: str) -> "Folder":
        """A folder inside this one."""


def open_folder(settings: Settings) -> Folder:
    output = settings.output
    if output is None or "://" not in output:
        return LocalFolder(Path(output).expanduser() if output else settings.state / EVENTS_FOLDER)
    if not output.startswith("s3://"):
        raise SettingsError("--output must be a folder or s3://BUCKET/PREFIX")
    try:
        from tidings.pipeline.sinks.s3 import S3Folder
    except ModuleNotFoundError as error:
        raise SettingsError(
            f"S3 needs {error.name}: run `pip install '.[s3]'` in the Tidings source folder"
        ) from error
    return S3Folder(output)


class LocalFolder:
    def __init__(self, path: Path) -> None:
        self.location = str(path)
        self._path = path

    def listing(self, prefix: str = "") -> dict[str, float]:
        found = {}
        for path in self._path.glob(f"{prefix}*"):
            with suppress(FileNotFoundError):
                found[path.name] = path.stat().st_mtime
        return found

    def open(self, name: str) -> IO[bytes]:
        return (self._path / name).open("rb")

    def create(self, name: str, write: Callable[[IO[bytes]], None]) -> bool:
        self._path.mkdir(parents=True, exist_ok=True)
        self._remove_abandoned_drafts()
        draft = self._path / f".{uuid.uuid4().hex}{_DRAFT_SUFFIX}"
        try:
            with draft.open("wb") as file:
                write(file)
                file.flush()
                os.fsync(file.fileno())
            os.link(draft, self._path / name)  # unlike a rename, it never replaces a file
        except FileExistsError:
            return False
        finally:
            draft.unlink(missing_ok=True)
        sync_folder(self._path)
        return True

    def rename(self, name: str, new_name: str) -> None:
        with suppress(FileNotFoundError):
            (self._path / name).replace(self._path / new_name)
        sync_folder(self._path)

    def delete(self, name: str) -> None:
        (self._path / name).unlink(missing_ok=True)
        sync_folder(self._path)

    def within(self, name: str) -> "LocalFolder":
        return LocalFolder(self._path / name)

    def _remove_abandoned_drafts(self) -> None:
        for name, written_at in self.listing(".").items():
            if name.endswith(_DRAFT_SUFFIX) and time.time() - written_at > _ABANDONED_SECONDS:
                self.delete(name)
