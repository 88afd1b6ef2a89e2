"""Where alerts are sent: Redis and webhooks."""

from collections.abc import Callable
from contextlib import closing
from functools import partial
from typing import NamedTuple

from tidings.config.addresses import redis_location, webhook_location
from tidings.config.settings import Settings
from tidings.pipeline.analysis.alerts import OFF_REDIS, REDIS
from tidings.pipeline.analysis.messages import for_slack
from tidings.pipeline.analysis.records import Alert
from tidings.pipeline.errors import ServiceError
from tidings.pipeline.records import digest, to_json

_TIMEOUT_SECONDS = 5
_BAD_MESSAGE = (400, 413, 415, 422)
_STREAM_LENGTH = 10_000
_PUBLISH = """
if redis.call('HEXISTS', KEYS[2], ARGV[1]) == 1 then return end
local entry = redis.call('XADD', KEYS[1], 'MAXLEN', '~', ARGV[3], '*', 'alert', ARGV[2])
redis.call('HSET', KEYS[2], ARGV[1], entry)
redis.call('PUBLISH', KEYS[1], ARGV[2])"""
_WITHDRAW = """
local entry = redis.call('HGET', KEYS[2], ARGV[1])
if entry then redis.call('XDEL', KEYS[1], entry) end"""


class NotDelivered(Exception):
    """Its message holds no secret."""

    def __init__(self, cause: str, *, wait_seconds: float = 0, is_final: bool = False) -> None:
        super().__init__(cause)
        self.wait_seconds, self.is_final = wait_seconds, is_final


class Target(NamedTuple):
    location: str  # fit to show
    send: Callable[[Alert], None]


def targets_from(settings: Settings) -> dict[str, Target]:
    """By the name that the outbox has for each, which for a webhook is a digest of its URL."""
    targets = {}
    if settings.redis:
        location = f"Redis at {redis_location(settings.redis.get_secret_value())}"
        targets[OFF_REDIS] = Target(location, partial(_on_redis, settings, _WITHDRAW))
        targets[REDIS] = Target(location, partial(_on_redis, settings, _PUBLISH))
    for secret in (*settings.webhook, *settings.slack_webhook):
        url = secret.get_secret_value()
        location = webhook_location(url)
        is_slack = secret in settings.slack_webhook or location == "https://hooks.slack.com"
        targets[digest(url)] = Target(f"the webhook at {location}", partial(_post, url, is_slack))
    return targets


def _on_redis(settings: Settings, script: str, alert: Alert) -> None:
    from tidings.pipeline.redis.server import RedisServer  # slow to import, and most runs do without

    try:
        with closing(RedisServer.from_settings(settings)) as server, server.use() as client:
            keys = server.key("alerts"), server.key("alert-entries")
            client.eval(script, len(keys), *keys, alert.id, to_json(alert), _STREAM_LENGTH)
    except ServiceError as error:
        raise NotDelivered(str(error)) from None


def _post(url: str, is_slack: bool, alert: Alert) -> None:
    import requests

    body = to_json(for_slack(alert) if is_slack else alert)
    headers = {"Content-Type": "application/json", "Idempotency-Key": alert.id}
    try:
        # A redirect could take the posts elsewhere, and the answer's body is of no use.
        with requests.post(
            url, body, headers=headers, timeout=_TIMEOUT_SECONDS, allow_redirects=False, stream=True
        ) as response:
            status, retry_after = response.status_code, response.headers.get("Retry-After", "")
    except (requests.RequestException, ValueError) as error:
        raise NotDelivered(type(error).__name__) from None  # its own message quotes the URL
    if not 200 <= status < 300:
        wait = float(retry_after) if retry_after.isdecimal() else 0
        raise NotDelivered(f"status {status}", wait_seconds=wait, is_final=status in _BAD_MESSAGE)
