"""Settings, each from a flag, a TIDINGS_* variable, a TOML file or the defaults, in that order."""

import difflib
import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, PositiveInt, ValidationError
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsConfigDict

_DEFAULTS_FILE = Path(__file__).with_name("defaults.toml")
_USUAL_FILE = Path("tidings.toml")

Folder = Annotated[Path, AfterValidator(Path.expanduser)]


class SettingsError(ValueError):
    """A setting that cannot be used. The message is one line, and says where the value came from."""


class Settings(BaseSettings):
    """Make one with `load_settings`, which adds the settings file and the defaults."""

    model_config = SettingsConfigDict(env_prefix="TIDINGS_", env_ignore_empty=True, frozen=True)

    state: Folder

    model: Folder | None = None
    threads: PositiveInt | None = None
    device: Literal["auto", "cpu", "cuda"]
    threshold: Annotated[float, Field(ge=0, le=1)] | None = None
    all_types: bool
    include_not_actual: bool
    batch_size: PositiveInt

    max_post_chars: PositiveInt
    max_record_chars: Annotated[int, Field(gt=0, lt=2**31)]

    events_per_file: PositiveInt
    publish_seconds: Annotated[float, Field(ge=0)]


def default_values() -> dict[str, Any]:
    return _read_toml(_DEFAULTS_FILE)


def load_settings(config: Path | None = None, **flags: Any) -> Settings:
    """Merge the four sources. A flag that is None was not given."""
    file = config or _settings_file()
    layers: list[tuple[Mapping[str, Any], str]] = [
        (default_values(), "default"),
        (_read_toml(file) if file else {}, "file"),
        (EnvSettingsSource(Settings)(), "variable"),
        ({name: value for name, value in flags.items() if value is not None}, "flag"),
    ]
    values = {name: value for layer, _ in layers for name, value in layer.items()}
    origins = {name: origin for layer, origin in layers for name in layer}
    try:
        return Settings(**values)
    except ValidationError as error:
        problems = (
            f"{_spelling(name, origins[name], file)} is {values[name]!r}: {problem['msg'].lower()}"
            for problem in error.errors()
            for name in [str(problem["loc"][0])]
        )
        raise SettingsError("; ".join(problems)) from error


def _settings_file() -> Path | None:
    if named := os.environ.get("TIDINGS_CONFIG"):
        return Path(named)
    return _USUAL_FILE if _USUAL_FILE.is_file() else None


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        values = tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise SettingsError(f"{path}: {error.strerror}") from error
    except ValueError as error:
        raise SettingsError(f"{path}: not TOML: {error}") from error
    for name in values:
        if name not in Settings.model_fields:
            nearest = difflib.get_close_matches(name, Settings.model_fields, n=3, cutoff=0)
            raise SettingsError(f"{path}: unknown setting {name!r}; nearest: {', '.join(nearest)}")
    return values


def _spelling(name: str, origin: str, file: Path | None) -> str:
    """The setting's name as the user wrote it."""
    if origin == "flag":
        return f"--{name.replace('_', '-')}"
    return f"TIDINGS_{name.upper()}" if origin == "variable" else f"{name} in {file}"
