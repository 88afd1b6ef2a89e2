"""Log lines on standard error: plain for a command, structured for a worker, and never with a secret."""

import json
import logging
import re
import sys
from datetime import UTC, datetime
from typing import TYPE_CHECKING
from urllib.parse import parse_qs, unquote, urlsplit

from tidings.workers.terminal import printable, say

if TYPE_CHECKING:
    from tidings.config.settings import Settings

_MASK = "***"
_URL_PASSWORD = re.compile(r"(://[^\s:/@]*:)[^\s/]*(?=@)")


class _Plain(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


class _Structured(logging.Handler):
    def __init__(self, worker: str, settings: "Settings") -> None:
        super().__init__()
        self._context = {"worker": worker} | ({"worker_id": settings.worker_id} if settings.worker_id else {})
        self._secrets = sorted(_secrets(settings), key=len, reverse=True)
        self._as_json = settings.log_format == "json" or (
            settings.log_format == "auto" and not sys.stderr.isatty()
        )

    def emit(self, record: logging.LogRecord) -> None:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        level, message = record.levelname.lower(), self._masked(self.format(record))
        fields = getattr(record, "fields", {})
        if self._as_json:
            line = json.dumps({"time": time, "level": level, **self._context, "message": message, **fields})
        else:
            line = printable(
                " ".join([time, f"{level:7}", message, *(f"{k}={v}" for k, v in fields.items())])
            )
        print(line, file=sys.stderr, flush=True)

    def _masked(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, _MASK)
        return _URL_PASSWORD.sub(rf"\1{_MASK}", text)


def log_plainly() -> None:
    _install(_Plain(), logging.WARNING)


def log_as_worker(worker: str, settings: "Settings") -> None:
    _install(_Structured(worker, settings), logging.getLevelNamesMapping()[settings.log_level.upper()])


def _install(handler: logging.Handler, level: int) -> None:
    ours, kafka = logging.getLogger("tidings"), logging.getLogger("kafka")
    ours.handlers, ours.propagate = [handler], False
    ours.setLevel(level)
    # kafka-python logs every retry. Its own debug lines would hold posts and credentials, so they stay off.
    verbose = level == logging.DEBUG
    kafka.handlers, kafka.propagate = [handler if verbose else logging.NullHandler()], False
    kafka.setLevel(logging.INFO if verbose else logging.WARNING)


def _secrets(settings: "Settings") -> set[str]:
    secrets = {settings.kafka_password.get_secret_value() if settings.kafka_password else ""}
    if settings.redis:
        url = urlsplit(settings.redis.get_secret_value())
        options = parse_qs(url.query)
        secrets |= {url.password or "", unquote(url.password or "")}
        secrets |= {*options.get("password", []), *options.get("ssl_password", [])}
    return secrets - {""}
