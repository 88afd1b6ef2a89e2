"""Opens a command's files, and tells the user what was skipped, assumed or set aside."""

from collections.abc import Generator, Iterable, Sequence

from tidings.config.settings import Settings
from tidings.pipeline.records import SetAside
from tidings.pipeline.sources import folders
from tidings.pipeline.sources.batches import Batch, read_batches
from tidings.pipeline.sources.files import PostFile
from tidings.pipeline.sources.limits import Limits
from tidings.pipeline.sources.options import ReadOptions
from tidings.workers.terminal import counted, excerpt, say


def limits_from(settings: Settings) -> Limits:
    return Limits(settings.max_post_chars, settings.max_record_chars, settings.max_expansion)


def open_quietly(names: Sequence[str], settings: Settings) -> folders.Opened:
    """For a worker, which tells of the skipped files in its log."""
    options = ReadOptions(
        text_column=settings.text_column,
        id_column=settings.id_column,
        date_column=settings.date_column,
        author_column=settings.author_column,
        date_order=settings.date_order,
        encoding=settings.encoding,
        sheet=settings.sheet,
        format=settings.format,
    )
    return folders.open_files(names, limits_from(settings), options)


def open_files(names: Sequence[str], settings: Settings) -> list[PostFile]:
    files, skipped = open_quietly(names, settings)
    for reason in skipped:
        say(f"Skipped {reason}")
    return files


def file_batches(
    files: Iterable[PostFile], size: int, *, deletions: bool = False
) -> Generator[Batch, None, None]:
    """Says each file's report at its end, or when closed before that."""
    for file in files:
        try:
            yield from read_batches(file, size, deletions=deletions)
        finally:
            for message in file.report.messages():
                say(message)


class SetAsideReport:
    def __init__(self, most_shown: int | None = None) -> None:
        self.count = 0
        self._most_shown = most_shown

    def add(self, records: Iterable[SetAside]) -> None:
        for record in records:
            self.count += 1
            if self._most_shown is None or self.count <= self._most_shown:
                say(f"Set aside {record}" + (f" | {excerpt(record.raw)}" if record.raw else ""))

    def say_total(self) -> None:
        if self.count:
            say(f"{counted(self.count, 'record')} set aside.")


def say_other_language(posts: int) -> None:
    if posts:
        say(f"Skipped {counted(posts, 'post')} marked as another language (--detect-languages).")
