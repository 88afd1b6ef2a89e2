"""How large a record may be."""

from dataclasses import dataclass

MAX_JSON_DEPTH = 100
MAX_PACKING_DEPTH = 4


@dataclass(frozen=True)
class Limits:
    max_post_chars: int  # the text alone; it bounds the model's time
    max_record_chars: int  # a whole line or row; it bounds the reader's memory
    max_expansion: int = 200  # unpacked bytes for each byte of the file

    @property
    def record_too_long(self) -> str:
        return f"the record has over {self.max_record_chars:,} characters (--max-record-chars)"
