"""A connection to Redis, and the names of the keys in it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, Self

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from tidings.config.addresses import redis_location
from tidings.config.settings import Settings
from tidings.pipeline.errors import InputError, ServiceError, Unavailable

_LOCAL = "redis://localhost:6379"
_TIMEOUT_SECONDS = 4


def _greet(connection: Any) -> None:
    """Has a Redis that has just started write its append-only file anew, before we add to it.

    A power cut can leave half a transaction there. Redis ignores it but keeps it, and at its next start
    runs it as part of whichever transaction was written next, so that those events come twice.
    """
    connection.on_connect()
    with suppress(redis.ResponseError):  # not allowed to, or someone else has just asked
        connection.send_command("INFO", "persistence")
        state = connection.read_response().split()
        if b"loading:1" in state:
            raise redis.BusyLoadingError("it is loading its data")
        if b"aof_enabled:1" in state and b"aof_rewrites:0" in state:
            connection.send_command("BGREWRITEAOF")
            connection.read_response()


class RedisServer:
    def __init__(self, url: str, prefix: str) -> None:
        """Connects at once, so that a wrong address fails before any work starts."""
        self._prefix = prefix
        try:
            self.location = redis_location(url)
            self._client = redis.Redis.from_url(
                url,
                socket_connect_timeout=_TIMEOUT_SECONDS,
                socket_timeout=_TIMEOUT_SECONDS,
                retry=Retry(NoBackoff(), 0),  # callers retry, since they know what is safe to send twice
                protocol=2,  # replies keep one shape, whatever redis-py's default
                redis_connect_func=_greet,
            )
            with self.use() as client:
                client.ping()
        except (ValueError, TypeError) as error:
            raise InputError(f"the Redis URL cannot be used: {error}") from None

    @classmethod
    def from_settings(cls, settings: Settings) -> Self:
        return cls(settings.redis.get_secret_value() if settings.redis else _LOCAL, settings.prefix)

    def close(self) -> None:
        self._client.close()

    def key(self, *parts: str) -> str:
        return ":".join((self._prefix, *parts))

    @contextmanager
    def use(self) -> Iterator[Any]:
        """The client, with errors that name the server. redis-py types each reply as awaitable, hence Any."""
        try:
            yield self._client
        except (redis.AuthenticationError, redis.exceptions.NoPermissionError) as error:
            raise ServiceError(f"Redis at {self.location} refused the user or password: {error}") from error
        except (redis.RedisError, OSError) as error:
            raise Unavailable(f"Redis at {self.location} is not available: {error}") from error
