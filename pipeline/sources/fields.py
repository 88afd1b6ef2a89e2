"""Makes the strings of a record fit to store."""

import html
import re
import unicodedata
from html.entities import html5

from tidings.pipeline.errors import BadRecord

# The semicolon is required: html.unescape alone would turn a link's `&copy=1` into `©=1`.
_ENTITY = re.compile(r"&(#[0-9]{1,7};|#[xX][0-9a-fA-F]{1,6};|[A-Za-z][A-Za-z0-9]{1,31};)")
_SURROGATE = re.compile("[\ud800-\udfff]")
_BYTES_LITERAL = re.compile(r"""b'(?:[^'\\]|\\.)*+'|b"(?:[^"\\]|\\.)*+\"""")
_BYTE_ESCAPE = re.compile(rb"\\(?:x([0-9a-f]{2})|(.))")
_ESCAPED_CONTROLS = {b"n": b"\n", b"r": b"\r", b"t": b"\t"}


def has_surrogates(text: str) -> bool:
    try:
        text.encode()  # several times as fast as a search
    except UnicodeEncodeError:
        return True
    return False


def replace_surrogates(text: str) -> str:
    """Half an emoji cannot be stored as UTF-8. One character replaces it, so offsets stay true."""
    return _SURROGATE.sub("\ufffd", text) if has_surrogates(text) else text


def storable(value: object) -> str | None:
    """None for a blank, and for the objects that some tools keep under a field's name."""
    if not isinstance(value, str):
        return None
    if "\0" in value or (not value.isascii() and has_surrogates(value)):
        value = replace_surrogates(value.replace("\0", ""))
    return value if value and not value.isspace() else None


def post_text(text: str, *, has_entities: bool, max_chars: int) -> str:
    if has_entities and "&" in text:
        text = _ENTITY.sub(_decode_entity, text)
    if not text or text.isspace():
        raise BadRecord("its text is empty or blank")
    if len(text) > max_chars:
        raise BadRecord(
            f"its text has {len(text):,} characters; the limit is {max_chars:,} (--max-post-chars)"
        )
    return text


def from_bytes_literal(text: str) -> str | None:
    """Many collecting scripts wrote `text.encode()` to CSV, which Python 3 spells b'caf\\xc3\\xa9'."""
    if not (text.isascii() and _BYTES_LITERAL.fullmatch(text)):
        return None
    content = _BYTE_ESCAPE.sub(
        lambda match: bytes([int(match[1], 16)]) if match[1] else _ESCAPED_CONTROLS.get(match[2], match[2]),
        text[2:-1].encode(),
    )
    return storable(content.decode("utf-8", "replace"))


def language_tag(given: str) -> str | None:
    """`EN` and ` en ` are `en`; a region keeps its capitals."""
    language, dash, region = unicodedata.normalize("NFKC", given).strip(" .").partition("-")
    return storable(language.lower() + dash + region)


def _decode_entity(match: re.Match[str]) -> str:
    return html.unescape(match[0]) if match[1].startswith("#") else html5.get(match[1], match[0])
