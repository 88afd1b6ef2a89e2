"""What a user can say about a file, where its content does not."""

import io
from dataclasses import dataclass
from typing import Literal, get_args

from tidings.pipeline.errors import InputError

DateOrder = Literal["dmy", "mdy", "ymd"]
TextFormat = Literal["csv", "json", "text"]


@dataclass(frozen=True)
class ReadOptions:
    text_column: str | None = None
    id_column: str | None = None
    date_column: str | None = None
    author_column: str | None = None
    date_order: DateOrder | None = None
    encoding: str | None = None
    sheet: str | None = None
    format: TextFormat | None = None

    def __post_init__(self) -> None:
        _check_choice("--date-order", self.date_order, get_args(DateOrder))
        _check_choice("--format", self.format, get_args(TextFormat))
        if self.encoding is not None:
            try:
                io.TextIOWrapper(io.BytesIO(), self.encoding)
            except (LookupError, ValueError):
                raise InputError(
                    f"--encoding is {self.encoding!r}, which is not a text encoding such as utf-8 or cp1251"
                ) from None


def _check_choice(flag: str, value: str | None, choices: tuple[str, ...]) -> None:
    if value is not None and value not in choices:
        raise InputError(f"{flag} is {value!r}; it must be one of {', '.join(choices)}")
