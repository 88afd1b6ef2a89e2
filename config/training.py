"""Training settings: from a flag, a TIDINGS_TRAIN_* variable, a recipe file or the preset, in that order."""

import dataclasses
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from tidings.config.settings import SettingsError, read_toml, refuse_unknown

DEFAULT_ONTOLOGY = Path(__file__).parent / "ontologies" / "covid.toml"
READER_RECIPE = Path(__file__).parent / "reader.toml"
EXPERIMENTS_RECIPE = Path(__file__).parent / "experiments.toml"
TUNING_RECIPE = Path(__file__).parent / "tuning.toml"
_PRESETS = Path(__file__).parent / "presets"
_PREFIX = "TIDINGS_TRAIN_"

Recipe = TypeVar("Recipe")


def load_recipe(
    shape: type[Recipe],
    file: Path | None,
    flags: Mapping[str, Any],
    inherited: Mapping[str, Any] | None = None,
) -> Recipe:
    """Fill the dataclass `shape`. A flag that is None was not given. `inherited` beats only the preset."""
    variables = {
        key.removeprefix(_PREFIX).lower(): v for key, v in os.environ.items() if key.startswith(_PREFIX)
    }
    values = (read_toml(file) if file else {}) | variables | {k: v for k, v in flags.items() if v is not None}
    values = {**(inherited or {}), **values}
    presets = {path.stem: path for path in sorted(_PRESETS.glob("*.toml"))}
    preset = str(values.get("preset", "stream"))
    if preset not in presets:
        raise SettingsError(f"preset must be {' or '.join(presets)}, not {preset!r}")
    known = [field.name for field in dataclasses.fields(shape)]  # type: ignore[arg-type]
    refuse_unknown(values, known, "unknown training setting")
    return fill(shape, read_toml(presets[preset]) | values)


def fill(shape: type[Recipe], values: Mapping[str, Any]) -> Recipe:
    """The dataclass `shape`, or an error that names each wrong value."""
    try:
        return TypeAdapter(shape).validate_python(values)
    except ValidationError as error:
        problems = (
            f"{p['loc'][0]} is {p['input']!r}: {p['msg'].lower()}" if p["loc"] else str(p["ctx"]["error"])
            for p in error.errors()
        )
        raise SettingsError("; ".join(problems)) from error
