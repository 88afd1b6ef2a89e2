"""Reads bytes as a file, and sorts what comes out."""

import tempfile
from pathlib import Path
from typing import NamedTuple

from tidings.pipeline.forgetting.deletions import Deletion
from tidings.pipeline.records import Post, SetAside
from tidings.pipeline.sources.entries import Entry
from tidings.pipeline.sources.files import PostFile
from tidings.pipeline.sources.limits import Limits
from tidings.pipeline.sources.options import ReadOptions

LIMITS = Limits(max_post_chars=30_000, max_record_chars=8_000_000)


class Read(NamedTuple):
    posts: list[Post]
    set_aside: list[SetAside]
    deletions: list[Deletion]
    messages: str

    @property
    def texts(self) -> list[str]:
        return [post.text for post in self.posts]


def read(content: bytes | str, name: str = "input", limits: Limits = LIMITS, **options) -> Read:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_file(PostFile(path, limits, ReadOptions(**options)))


def read_file(file: PostFile) -> Read:
    items = list(file.with_deletions())
    return Read(
        [item.post for item in items if isinstance(item, Entry)],
        [item for item in items if isinstance(item, SetAside)],
        [item for item in items if isinstance(item, Deletion)],
        "\n".join(file.report.messages()),
    )
