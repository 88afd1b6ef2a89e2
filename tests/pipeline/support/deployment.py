"""One set of topics, keys and files under a prefix of its own, and ways to see what is in them."""

import json
import uuid
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

from kafka import KafkaProducer
from kafka.admin import MemberToRemove
from services import Redis

from tidings.config.settings import Settings, load_settings
from tidings.pipeline.kafka.cluster import Cluster, Kind
from tidings.pipeline.kafka.reading import group_offsets, offset_ranges, read_ranges
from tidings.pipeline.parquet import read_events

_VARYING = ("detected_at", "registry_version")


class Deployment:
    def __init__(self, kafka: str, redis: Redis, state: Path, **more: object) -> None:
        self.prefix = str(more.get("prefix") or f"test-{uuid.uuid4().hex[:12]}")
        self.redis = redis
        self.state = state
        self._values = {"kafka": kafka, "redis": redis.url, "prefix": self.prefix, "state": state, **more}
        self.cluster = Cluster(self.settings())

    @property
    def variables(self) -> dict[str, str]:
        return {f"TIDINGS_{name.upper()}": str(value) for name, value in self._values.items()}

    def settings(self, **more: object) -> Settings:
        return load_settings(**self._values | more)

    def send(self, kind: Kind, values: Iterable[bytes | None]) -> None:
        """As another program would, with no transaction."""
        topic = self.cluster.topics(create=True)[kind]
        with closing(KafkaProducer(bootstrap_servers=self.cluster.address)) as producer:
            for future in [producer.send(topic.name, value, b"key") for value in values]:
                future.get(60)

    def topic(self, kind: Kind) -> list[dict]:
        ranges = offset_ranges(self.cluster, self.cluster.topics(create=True)[kind])
        return [json.loads(record.value) for record in read_ranges(self.cluster, ranges)]

    def lag(self, group: str, kind: Kind) -> int:
        committed = group_offsets(self.cluster, group)
        ranges = offset_ranges(self.cluster, self.cluster.topics(create=True)[kind])
        return sum(offsets.stop - committed.get(partition, 0) for partition, offsets in ranges.items())

    def settled_members(self, group: str) -> int:
        """0 during a rebalance."""
        name = self.cluster.name(group)
        with closing(self.cluster.admin()) as admin:
            described = admin.describe_groups([name])[name]
        return len(described["members"]) if described["group_state"] == "Stable" else 0

    def evict(self, group: str) -> None:
        """Does now what a broker does once its members' sessions have timed out."""
        name = self.cluster.name(group)
        with closing(self.cluster.admin()) as admin:
            members = admin.describe_groups([name])[name]["members"]
            leaving = [MemberToRemove(one["member_id"], one["group_instance_id"]) for one in members]
            admin.remove_group_members(name, leaving)

    def counted_posts(self) -> int:
        return sum(count["posts"] for record in self.topic("counts") for count in record["counts"])

    def in_redis(self, stream: str = "events") -> list[dict]:
        entries = self.redis.client.xrange(f"{self.prefix}:{stream}")
        return [json.loads(fields[b"event"]) for _, fields in entries if b"event" in fields]

    def in_parquet(self) -> list[dict]:
        rows = read_events(self.state / "events").to_pylist()
        return [json.loads(json.dumps(row, default=_as_written)) for row in rows]

    def delete_topics(self) -> None:
        if names := [topic.name for topic in self.cluster.topics(create=False).values()]:
            with closing(self.cluster.admin()) as admin:
                admin.delete_topics(names, raise_errors=False)


def comparable(events: Iterable[dict]) -> list[dict]:
    """In a fixed order, with repeats kept, and without what differs from run to run."""
    return sorted((event | dict.fromkeys(_VARYING) for event in events), key=lambda event: event["id"])


def _as_written(time) -> str:
    return time.isoformat().replace("+00:00", "Z")
