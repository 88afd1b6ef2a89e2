"""A registry's versions in Redis: a sorted set of documents, scored by version."""

from tidings.pipeline.redis.server import RedisServer

_APPEND = """
local latest = redis.call('ZRANGE', KEYS[1], -1, -1, 'WITHSCORES')[2] or 0
if tonumber(latest) ~= tonumber(ARGV[1]) then return 0 end
redis.call('SET', KEYS[2], redis.sha1hex(ARGV[3]))
return redis.call('ZADD', KEYS[1], ARGV[2], ARGV[3])
"""


class RedisLog:
    def __init__(self, server: RedisServer) -> None:
        self._server = server
        self._key = server.key("registry")
        self._digest_key = server.key("registry", "digest")
        self.location = f"{self._key} at {server.location}"

    def close(self) -> None:
        self._server.close()

    def stamp(self) -> object:
        # With a digest: a Redis that lost its last second can give one number to two documents.
        with self._server.use() as client:
            return client.pipeline(transaction=False).zcard(self._key).get(self._digest_key).execute()

    def latest(self) -> bytes | None:
        with self._server.use() as client:
            return next(iter(client.zrange(self._key, -1, -1)), None)

    def get(self, version: int) -> bytes | None:
        with self._server.use() as client:
            return next(iter(client.zrangebyscore(self._key, version, version)), None)

    def append(self, version: int, document: bytes, *, after: int) -> bool:
        with self._server.use() as client:
            return bool(client.eval(_APPEND, 2, self._key, self._digest_key, after, version, document))
