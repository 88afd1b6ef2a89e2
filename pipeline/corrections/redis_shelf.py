"""Corrections in Redis, where a team shares them: one hash of documents, and one of their labels."""

from collections.abc import Collection, Iterable

from tidings.pipeline.redis.memory import forgotten_among
from tidings.pipeline.redis.server import RedisServer


class RedisShelf:
    def __init__(self, server: RedisServer) -> None:
        self._server = server
        self._documents, self._labels = server.key("corrections"), server.key("corrections", "labels")
        self.location = f"{self._documents} at {server.location}"

    def close(self) -> None:
        self._server.close()

    def put(self, event_id: str, label: str, document: bytes) -> None:
        with self._server.use() as client, client.pipeline() as both:
            both.hset(self._labels, event_id, label).hset(self._documents, event_id, document).execute()

    def labels(self) -> dict[str, str]:
        return {event_id: label.decode() for event_id, label in self._whole(self._labels).items()}

    def documents(self) -> dict[str, bytes]:
        return self._whole(self._documents)

    def delete(self, event_ids: Collection[str]) -> int:
        if not event_ids:
            return 0
        with self._server.use() as client, client.pipeline() as both:
            return int(both.hdel(self._documents, *event_ids).hdel(self._labels, *event_ids).execute()[0])

    def forgotten_among(self, marks: Iterable[str]) -> set[str]:
        return forgotten_among(self._server, marks)

    def _whole(self, key: str) -> dict[str, bytes]:
        with self._server.use() as client:
            return {field.decode(): value for field, value in client.hscan_iter(key, count=1_000)}
