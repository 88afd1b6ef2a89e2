"""Opens a command's files, and tells the user about the records that are set aside."""

from collections.abc import Iterable, Sequence

from tidings.config.settings import Settings
from tidings.pipeline.records import SetAside
from tidings.pipeline.sources.files import PostFile
from tidings.pipeline.sources.limits import Limits
from tidings.workers.terminal import counted, excerpt, say


def open_files(names: Sequence[str], settings: Settings) -> list[PostFile]:
    limits = Limits(settings.max_post_chars, settings.max_record_chars)
    return [PostFile(name, limits) for name in names]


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
