"""Settings, each from a flag, a TIDINGS_* variable, a TOML file or the defaults, in that order."""

import difflib
import os
import re
import tomllib
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, FilePath, PositiveInt, SecretStr, ValidationError
from pydantic_settings import BaseSettings, EnvSettingsSource, NoDecode, SettingsConfigDict

from tidings.config.addresses import check_address, check_addresses, redis_location, webhook_location

_DEFAULTS_FILE = Path(__file__).with_name("defaults.toml")
_USUAL_FILE = Path("tidings.toml")
_SECRETS = ("redis", "kafka_password", "x_bearer_token", "serve_token", "webhook", "slack_webhook")


def _check_redis(url: SecretStr) -> SecretStr:
    redis_location(url.get_secret_value())
    return url


def _check_token(token: SecretStr) -> SecretStr:
    if not re.fullmatch(r"[!-~]{16,}", token.get_secret_value()):
        raise ValueError("it must be at least 16 ASCII characters, with no spaces")
    return token


def _check_webhook(url: SecretStr) -> SecretStr:
    webhook_location(url.get_secret_value())
    return url


def _check_languages(codes: str) -> str:
    codes = codes.lower().replace(" ", "")
    if not re.fullmatch(r"[a-z]{2,3}(,[a-z]{2,3})*", codes):
        raise ValueError("it must be language codes with commas between, such as en,es, or all")
    return codes


def _as_lines(value: object) -> object:
    return value.splitlines() if isinstance(value, str) else value


Folder = Annotated[Path, AfterValidator(Path.expanduser)]
Name = Annotated[str, Field(pattern=r"^[a-zA-Z0-9][a-zA-Z0-9._-]{0,99}$")]
Amount = Annotated[float, Field(gt=0, le=1_000_000)]
# A variable gives one value a line, since a rule can hold any other separator.
Several = Annotated[tuple[str, ...], NoDecode, BeforeValidator(_as_lines)]
Webhooks = Annotated[
    tuple[Annotated[SecretStr, AfterValidator(_check_webhook)], ...], NoDecode, BeforeValidator(_as_lines)
]


class SettingsError(ValueError):
    """A setting that cannot be used. The message is one line, and says where the value came from."""


class Settings(BaseSettings):
    """Make one with `load_settings`, which adds the settings file and the defaults."""

    model_config = SettingsConfigDict(env_prefix="TIDINGS_", env_ignore_empty=True, frozen=True)

    state: Folder

    model: Folder | None = None
    threads: PositiveInt | None = None
    device: Literal["auto", "cpu", "cuda"]
    first_stage: bool
    int8: bool
    threshold: Annotated[float, Field(ge=0, le=1)] | None = None
    all_types: bool
    include_not_actual: bool
    detect_languages: Annotated[str, AfterValidator(_check_languages)]
    batch_size: PositiveInt

    max_post_chars: PositiveInt
    max_record_chars: Annotated[int, Field(gt=0, lt=2**31)]
    max_expansion: PositiveInt

    text_column: str | None = None
    id_column: str | None = None
    date_column: str | None = None
    author_column: str | None = None
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    encoding: str | None = None
    sheet: str | None = None
    format: Literal["csv", "json", "text"] | None = None

    max_posts: PositiveInt | None = None
    bluesky_url: str | None = None
    keyword: Several = ()
    language: Several = ()
    x_url: str | None = None
    x_bearer_token: SecretStr | None = None
    rule: Several = ()
    remove_other_rules: bool
    search: str | None = None
    poll_seconds: Amount
    lookback_minutes: Amount
    hydrate: Several = ()

    events_per_file: PositiveInt
    publish_seconds: Annotated[float, Field(ge=0)]

    keep_days: Amount | None = None
    keep_text: bool
    deletion_ids: Annotated[int, Field(gt=0, lt=2**32)]

    watch: Several = ()
    alert_reports: PositiveInt
    alert_chance: Annotated[float, Field(gt=0, le=0.01)]
    alert_reports_per_author: PositiveInt
    alert_cool_down_hours: Annotated[float, Field(ge=0, le=10_000)]
    silence_minutes: Annotated[int, Field(ge=1, le=10_080)]
    webhook: Webhooks = ()
    slack_webhook: Webhooks = ()

    prefix: Name
    redis: Annotated[SecretStr, AfterValidator(_check_redis)] | None = None
    kafka: Annotated[str, AfterValidator(check_addresses)] | None = None
    kafka_tls: bool
    kafka_ca_file: FilePath | None = None
    kafka_cert_file: FilePath | None = None
    kafka_key_file: FilePath | None = None
    kafka_sasl: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] | None = None
    kafka_username: str | None = None
    kafka_password: SecretStr | None = None
    partitions: Annotated[int, Field(gt=0, le=1000)]
    replicas: Annotated[int, Field(gt=0, le=1000)] | None = None
    retention_days: Amount

    worker_id: Name | None = None
    session_seconds: Annotated[float, Field(ge=6, le=900)]  # the range that a broker accepts by default
    until_idle: Annotated[float, Field(ge=0, le=1_000_000)] | None = None
    batch_tokens: PositiveInt
    batch_seconds: Amount
    batch_wait_seconds: Annotated[float, Field(ge=0, le=5)]

    output: str | None = None
    dedupe_days: Amount
    dedupe_ids: Annotated[int, Field(gt=0, lt=2**40)]
    stream_length: Annotated[int, Field(gt=0, lt=2**40)]

    serve_host: Annotated[str, Field(pattern=r"^[A-Za-z0-9.:_-]{1,63}(\.[A-Za-z0-9_-]{1,63})*$")]
    serve_port: Annotated[int, Field(ge=0, le=65535)]
    serve_token: Annotated[SecretStr, AfterValidator(_check_token)] | None = None

    listen: Annotated[str, AfterValidator(check_address)] | None = None
    log_format: Literal["auto", "json", "text"]
    log_level: Literal["debug", "info", "warning", "error"]


def default_values() -> dict[str, Any]:
    return _read_settings(_DEFAULTS_FILE)


def load_settings(config: Path | None = None, **flags: Any) -> Settings:
    """Merge the four sources. A flag that is None was not given."""
    file = config or _settings_file()
    layers: list[tuple[Mapping[str, Any], str]] = [
        (default_values(), "default"),
        (_read_settings(file) if file else {}, "file"),
        (EnvSettingsSource(Settings)(), "variable"),
        ({name: value for name, value in flags.items() if value is not None}, "flag"),
    ]
    values = {name: value for layer, _ in layers for name, value in layer.items()}
    origins = {name: origin for layer, origin in layers for name in layer}
    try:
        return Settings(**values)
    except ValidationError as error:
        problems = (
            f"{_spelling(name, origins[name], file)} is {_shown(name, values)}: {_reason(problem['msg'])}"
            for problem in error.errors()
            for name in [str(problem["loc"][0])]
        )
        raise SettingsError("; ".join(problems)) from None  # pydantic's own error quotes secrets


def _shown(name: str, values: Mapping[str, Any]) -> str:
    return "not usable" if name in _SECRETS else repr(values[name])


def _reason(message: str) -> str:
    message = message.removeprefix("Value error, ")
    return message[:1].lower() + message[1:]


def _settings_file() -> Path | None:
    if named := os.environ.get("TIDINGS_CONFIG"):
        return Path(named)
    return _USUAL_FILE if _USUAL_FILE.is_file() else None


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise SettingsError(f"{path}: {error.strerror}") from error
    except ValueError as error:
        raise SettingsError(f"{path}: not TOML: {error}") from error


def refuse_unknown(names: Iterable[str], known: Collection[str], complaint: str) -> None:
    for name in names:
        if name not in known:
            nearest = difflib.get_close_matches(name, known, n=3, cutoff=0)
            raise SettingsError(f"{complaint} {name!r}; nearest: {', '.join(nearest)}")


def _read_settings(path: Path) -> dict[str, Any]:
    values = read_toml(path)
    refuse_unknown(values, Settings.model_fields, f"{path}: unknown setting")
    return values


def _spelling(name: str, origin: str, file: Path | None) -> str:
    """The setting's name as the user wrote it."""
    if origin == "flag":
        return f"--{name.replace('_', '-')}"
    return f"TIDINGS_{name.upper()}" if origin == "variable" else f"{name} in {file}"
