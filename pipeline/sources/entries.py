"""A post together with its place in the input."""

import msgspec

from tidings.pipeline.records import Post, SetAside, to_json


class Entry(msgspec.Struct, frozen=True, gc=False):
    """A post, and where it was read, in case a later stage has to set it aside."""

    post: Post
    file: str
    line: int

    def set_aside(self, reason: str) -> SetAside:
        return SetAside(file=self.file, line=self.line, reason=reason, raw=to_json(self.post).decode())
