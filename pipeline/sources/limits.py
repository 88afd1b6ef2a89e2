"""How large a record may be."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Limits:
    max_post_chars: int  # the text alone; it bounds the model's time
    max_record_chars: int  # a whole line or row; it bounds the reader's memory
