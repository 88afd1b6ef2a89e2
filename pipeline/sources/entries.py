"""A post together with its place in the input."""

from typing import NamedTuple

from tidings.pipeline.records import Post, SetAside, to_json


class Entry(NamedTuple):
    """A post, and where it was read, in case a later stage has to set it aside."""

    post: Post
    file: str
    line: int

    def set_aside(self, reason: str) -> SetAside:
        return SetAside(file=self.file, line=self.line, reason=reason, raw=to_json(self.post).decode())
