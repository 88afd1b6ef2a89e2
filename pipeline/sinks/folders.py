"""A folder of files that appear whole, and that no new file can overwrite."""

import fcntl
import os
import uuid
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import IO, Protocol

from tidings.config.settings import Settings, SettingsError
from tidings.pipeline.parquet import EVENTS_FOLDER
from tidings.pipeline.state.durable import sync_folder

_DRAFT_SUFFIX = ".draft"

Rewrite = Callable[[IO[bytes], IO[bytes]], bool]  # from the old file to the new; False keeps the old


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

    def rewrite(self, name: str, write: Rewrite) -> None:
        """Replaces a file in one step. Raises FileNotFoundError or Overtaken if someone else was quicker."""

    def rewriting(self, *, wait: bool) -> AbstractContextManager[bool]:
        """To hold while merging or replacing files. False if another has it, and `wait` is false."""

    def within(self, name: str) -> "Folder":
        """A folder inside this one."""

    def local_path(self, name: str) -> Path | None:
        """None unless the folder is on a disk."""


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
        with self._draft() as draft:
            write(draft)
            _sync(draft)
            try:
                os.link(draft.name, self._path / name)  # unlike a rename, it never replaces a file
            except FileExistsError:
                return False
        sync_folder(self._path)
        return True

    def rewrite(self, name: str, write: Rewrite) -> None:
        with self.open(name) as old, self._draft() as draft:
            if write(old, draft):
                _sync(draft)
                os.fchmod(draft.fileno(), os.fstat(old.fileno()).st_mode)
                Path(draft.name).replace(self._path / name)
        sync_folder(self._path)

    @contextmanager
    def rewriting(self, *, wait: bool) -> Iterator[bool]:
        with self._locked(".rewrite.lock", fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB)) as is_ours:
            self._remove_abandoned_drafts()
            yield is_ours

    def rename(self, name: str, new_name: str) -> None:
        with suppress(FileNotFoundError):
            (self._path / name).replace(self._path / new_name)
        sync_folder(self._path)

    def delete(self, name: str) -> None:
        (self._path / name).unlink(missing_ok=True)
        sync_folder(self._path)

    def within(self, name: str) -> "LocalFolder":
        return LocalFolder(self._path / name)

    def local_path(self, name: str) -> Path:
        return self._path / name

    @contextmanager
    def _draft(self) -> Iterator[IO[bytes]]:
        self._remove_abandoned_drafts()
        path = self._path / f".{uuid.uuid4().hex}{_DRAFT_SUFFIX}"
        try:
            with self._locked(".draft.lock", fcntl.LOCK_SH), path.open("wb") as file:
                yield file
        finally:
            path.unlink(missing_ok=True)

    def _remove_abandoned_drafts(self) -> None:
        """What a crash left may hold text that has been forgotten since."""
        with self._locked(".draft.lock", fcntl.LOCK_EX | fcntl.LOCK_NB) as nobody_writes:
            for path in self._path.glob(f".*{_DRAFT_SUFFIX}") if nobody_writes else ():
                path.unlink(missing_ok=True)

    @contextmanager
    def _locked(self, name: str, how: int) -> Iterator[bool]:
        self._path.mkdir(parents=True, exist_ok=True)
        with (self._path / name).open("a+b") as file:
            try:
                fcntl.flock(file, how)
            except BlockingIOError:
                is_ours = False
            else:
                is_ours = True
            yield is_ours


def _sync(file: IO[bytes]) -> None:
    file.flush()
    os.fsync(file.fileno())
