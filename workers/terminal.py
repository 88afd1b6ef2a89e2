"""Data goes to standard output, and everything else to standard error."""

import os
import sys
from collections.abc import Iterable

_EXCERPT_CHARS = 120


def printable(text: str) -> str:
    """Spell out control characters, so that a post or a file name cannot drive the terminal."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def say(message: str = "") -> None:
    """Print one line to standard error."""
    print(printable(message), file=sys.stderr, flush=True)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def excerpt(text: str) -> str:
    return text[:_EXCERPT_CHARS] + ("..." if len(text) > _EXCERPT_CHARS else "")


def emit(lines: Iterable[bytes]) -> None:
    write_out(b"".join(line + b"\n" for line in lines))


def write_out(data: bytes) -> None:
    """Write to standard output. When its reader has had enough, as `head` does, end quietly."""
    try:
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        # Python flushes once more at exit, and would complain there.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise SystemExit(0) from None
