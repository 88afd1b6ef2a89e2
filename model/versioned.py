"""JSON files that carry a format version, and that appear whole or not at all."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tidings.model.errors import ModelError


@contextmanager
def reading_versioned(path: Path, version: int) -> Iterator[dict[str, Any]]:
    """Yields the other fields. A fault in them, found here or by the caller, is blamed on the file."""
    try:
        fields = dict(json.loads(path.read_text("utf-8")))
        if (found := fields.pop("format")) != version:
            raise ModelError(f"format is {found!r}, but this version reads format {version}")
        yield fields
    except KeyError as error:
        raise ModelError(f"{path}: the key {error} is missing") from error
    except (OSError, TypeError, ValueError) as error:
        raise ModelError(f"{path}: {error}") from error


def write_versioned(path: Path, version: int, fields: dict[str, Any], indent: int | None = 1) -> None:
    partial = path.with_name(f".{path.name}.partial")
    partial.write_text(json.dumps({"format": version} | fields, indent=indent) + "\n", "utf-8")
    partial.replace(path)
