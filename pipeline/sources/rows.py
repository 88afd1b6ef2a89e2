"""What every format, and every live source, makes of its input."""

import msgspec

from tidings.pipeline.sources.shapes.drafts import Record


class Row(msgspec.Struct, frozen=True):
    """A record's fields, or the reason that there are none."""

    file: str
    line: int
    raw: str | None  # None where the format is not text
    content: Record | str
