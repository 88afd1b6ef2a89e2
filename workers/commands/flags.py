"""Groups of flags that many commands take only to pass on as settings."""

import inspect
from collections.abc import Callable, Mapping
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from tidings.workers.commands import options

Command = Callable[..., None]
Group = Mapping[str, Any]


def _flag(kind: type, metavar: str | None, help_text: str) -> Any:
    return Annotated[kind | None, Option(metavar=metavar, help=help_text)]


CONFIG: Group = {"config": options.Config}
STATE: Group = {"state": options.State}
_PREFIX: Group = {"prefix": _flag(str, "NAME", "Starts every topic and key. Default: tidings.")}
REDIS: Group = {
    "redis": _flag(str, "URL", "redis://[USER:PASSWORD@]HOST:PORT, or rediss:// for TLS."),
    **_PREFIX,
}
KAFKA: Group = {
    "kafka": _flag(str, "HOST:PORT", "Kafka's brokers, with commas between."),
    **_PREFIX,
    "kafka_tls": _flag(bool, None, "Use TLS."),
    "kafka_ca_file": _flag(Path, "FILE", "Use TLS, and trust this authority."),
    "kafka_cert_file": _flag(Path, "FILE", "Use TLS, with this client certificate."),
    "kafka_key_file": _flag(Path, "FILE", "The client certificate's key."),
    "kafka_sasl": _flag(str, "MECHANISM", "PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512."),
    "kafka_username": _flag(str, "NAME", "The SASL user."),
    "kafka_password": _flag(str, "SECRET", "Better given as TIDINGS_KAFKA_PASSWORD, which `ps` hides."),
}
WORKER: Group = {
    **KAFKA,
    "partitions": _flag(int, "N", "Of a new posts topic: the most `infer` workers that can share it."),
    "replicas": _flag(int, "N", "Of new topics. Default: the broker's own."),
    "retention_days": _flag(float, "DAYS", "How long new topics keep records."),
    "worker_id": _flag(str, "NAME", "Unique and lasting, so that a restart takes over at once."),
    "session_seconds": _flag(float, "S", "How long Kafka waits for a silent worker."),
    "listen": _flag(str, "HOST:PORT", "Serve /metrics, /healthz and /readyz here."),
    "log_format": _flag(str, "auto|json|text", "By default, JSON unless on a terminal."),
    "log_level": _flag(str, "LEVEL", "debug, info, warning or error."),
    **CONFIG,
}
CONSUMER: Group = {"until_idle": _flag(float, "S", "End once caught up and idle for this long."), **WORKER}
DETECTION: Group = {
    "include_not_actual": options.IncludeNotActual,
    "detect_languages": options.DetectLanguages,
    "threshold": options.Threshold,
    "model": options.Model,
    "threads": options.Threads,
    "device": options.Device,
    "first_stage": options.FirstStage,
    "int8": options.Int8,
    "max_post_chars": options.MaxPostChars,
}
LIMITS: Group = {"max_post_chars": options.MaxPostChars, "max_record_chars": options.MaxRecordChars}
_UNPACKING: Group = {"max_expansion": _flag(int, "N", "Refuse a file that unpacks to N times its size.")}
_ID_COLUMN: Group = {"id_column": _flag(str, "NAME", "The column or field with the post's id.")}
READING: Group = {
    "text_column": _flag(str, "NAME", "The column or field with the text: a name, a path or a number."),
    **_ID_COLUMN,
    "date_column": _flag(str, "NAME", "The column or field with the time."),
    "author_column": _flag(str, "NAME", "The column or field with the author."),
    "date_order": _flag(str, "dmy|mdy|ymd", "The order in a date such as 03/04/20."),
    "encoding": _flag(str, "NAME", "The files' encoding, such as cp1251."),
    "sheet": _flag(str, "NAME", "Read only this sheet of a workbook."),
    "format": _flag(str, "csv|json|text", "The format of a text file. Default: told by its content."),
    **LIMITS,
    **_UNPACKING,
}
_MAX_POSTS: Group = {"max_posts": _flag(int, "N", "End after this many posts from a live source.")}
BLUESKY: Group = {
    "keyword": _flag(list[str], "TEXT", "Bluesky: keep posts with a word that starts so. Can be repeated."),
    "language": _flag(list[str], "CODE", "Bluesky: leave out other languages. Can be repeated."),
    "bluesky_url": _flag(str, "URL", "Another Jetstream."),
    **_MAX_POSTS,
}
X: Group = {
    "rule": _flag(list[str], "RULE", "X: read the filtered stream with this rule. Can be repeated."),
    "remove_other_rules": _flag(bool, None, "X: remove the app's rules that Tidings did not add."),
    "search": _flag(str, "QUERY", "X: poll recent search."),
    "poll_seconds": _flag(float, "S", "X: the time between searches."),
    "lookback_minutes": _flag(float, "N", "X: how far back the first search starts."),
    "hydrate": _flag(list[str], "FILE", "X: fetch the posts of a file or folder of ids. Can be repeated."),
    "x_bearer_token": _flag(str, "SECRET", "Better given as TIDINGS_X_BEARER_TOKEN, which `ps` hides."),
    "x_url": _flag(str, "URL", "Another address for X's API."),
    **_MAX_POSTS,
}
ID_FILES: Group = {**_ID_COLUMN, **_UNPACKING}
BATCHING: Group = {
    "batch_tokens": _flag(int, "N", "The most tokens in a batch."),
    "batch_seconds": _flag(float, "S", "Keep batches small enough to take about this long."),
    "batch_wait_seconds": _flag(float, "S", "How long a post may wait for others to fill its batch."),
}
DEDUPE: Group = {
    "dedupe_days": _flag(float, "DAYS", "Drop an event whose id arrived within this time."),
    "dedupe_ids": _flag(int, "N", "The most ids remembered for that."),
}
KEEP_DAYS: Group = {"keep_days": _flag(float, "DAYS", "Remove what was stored longer ago than this.")}
KEEPING: Group = {
    **KEEP_DAYS,
    "deletion_ids": _flag(int, "N", "The most deletions remembered."),
}
TEXT: Group = {"keep_text": _flag(bool, None, "Store events with their posts' text and author.")}
FEED: Group = {**DEDUPE, "stream_length": _flag(int, "N", "About how many events Redis keeps.")}
FOLDER: Group = {
    **STATE,
    "output": _flag(str, "DIR|URI", "A folder or s3://BUCKET/PREFIX. Default: STATE/events."),
}
ALERTING: Group = {
    "watch": _flag(list[str], "'PATTERN in PLACE'", "Alert only for this. Can be repeated. Default: *."),
    "webhook": _flag(list[str], "URL", "Send alerts here as JSON. Better given as TIDINGS_WEBHOOK."),
    "slack_webhook": _flag(list[str], "URL", "The same, in Slack's format; or TIDINGS_SLACK_WEBHOOK."),
    "alert_reports": _flag(int, "N", "The fewest distinct reports in an hour that can alert."),
    "alert_chance": _flag(float, "P", "Alert on a count that is at most this likely."),
    "alert_reports_per_author": _flag(int, "N", "The most reports by one author that count in a window."),
    "alert_cool_down_hours": _flag(float, "N", "How long a rise must be over before it can alert again."),
    "silence_minutes": _flag(int, "N", "The shortest gap in a source that raises an alarm."),
}
REGISTRY: Group = {**STATE, **REDIS, "model": options.Model, **CONFIG}


def added(*groups: Group) -> Callable[[Command], Command]:
    """Gives a command these flags after its own. It reads them with `options.settings_from`."""

    def decorate(command: Command) -> Command:
        signature = inspect.signature(command)
        own = signature.parameters
        extra = {name: kind for group in groups for name, kind in group.items() if name not in own}

        @wraps(command)
        def with_flags(**given: Any) -> None:
            command(**{name: given[name] for name in own})

        more = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
            for name, kind in extra.items()
        ]
        with_flags.__dict__["__signature__"] = signature.replace(parameters=[*own.values(), *more])
        with_flags.__annotations__ = command.__annotations__ | extra
        return with_flags

    return decorate
