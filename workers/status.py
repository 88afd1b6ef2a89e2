"""Looks at each part of a deployment, and says what to do about what it finds."""

from collections.abc import Iterator
from contextlib import closing
from typing import Literal

import msgspec

from tidings.config.settings import Settings
from tidings.pipeline.errors import ServiceError, StateError
from tidings.pipeline.kafka.cluster import Cluster, Kind, Topic
from tidings.pipeline.kafka.dead import read_dead
from tidings.pipeline.kafka.reading import group_members, group_offsets, offset_ranges
from tidings.pipeline.parquet import EVENTS_FOLDER, open_events
from tidings.pipeline.redis.server import RedisServer
from tidings.pipeline.registry.redis_log import RedisLog
from tidings.pipeline.registry.registry import Log, Registry
from tidings.pipeline.registry.sqlite_log import SqliteLog
from tidings.pipeline.sinks.folders import open_folder
from tidings.workers.terminal import counted

_GROUPS: dict[str, Kind] = {"infer": "posts", "sink-redis": "events", "sink-parquet": "events"}
_FAR_BEHIND = 10_000
_MANY_FILES = 500
_MOST_DEAD_COUNTED = 1_000


class Finding(msgspec.Struct, frozen=True):
    part: str
    detail: str
    advice: str | None = None
    state: Literal["ok", "warning", "failed"] = "ok"
    figures: dict[str, int] = {}


def survey(settings: Settings) -> Iterator[Finding]:
    """Kafka and Redis are looked at only if their address is set."""
    parts = (
        ("kafka", settings.kafka, _kafka, "Start the broker, or correct --kafka and its TLS and SASL flags."),
        ("redis", settings.redis, _redis, "Start Redis, or correct --redis."),
        ("parquet", True, _parquet, "Check --state or --output, or restore the folder from a backup."),
        ("registry", not settings.redis, _local_registry, "Restore it, or move it away to start afresh."),
    )
    for part, wanted, look, advice in parts:
        try:
            yield from look(settings) if wanted else ()
        except (ServiceError, StateError, OSError) as error:
            yield Finding(part, str(error), advice, "failed")


def _finding(part: str, detail: str, advice: str | None, **figures: int) -> Finding:
    return Finding(part, detail, advice, "warning" if advice else "ok", figures)


def _kafka(settings: Settings) -> Iterator[Finding]:
    cluster = Cluster(settings)
    topics = cluster.topics(create=False)
    advice = None if topics else "Start a worker, which makes the topics, or correct --prefix."
    yield _finding(
        "kafka", f"{cluster.address} answers, with {counted(len(topics), 'topic')} of ours", advice
    )
    for group, source in _GROUPS.items():
        if source in topics:
            yield _group(cluster, group, topics[source])
    if "events" in topics:
        yield from _analysis(cluster, topics["events"])
    if "dead" in topics:
        dead = sum(
            1 for _ in zip(range(_MOST_DEAD_COUNTED), read_dead(cluster, topics["dead"]), strict=False)
        )
        detail = f"{'at least ' if dead == _MOST_DEAD_COUNTED else ''}{counted(dead, 'record')} set aside"
        advice = "`tidings dead list` says why, and `tidings dead retry` sends them again." if dead else None
        yield _finding("dead", detail, advice, records=dead)


def _analysis(cluster: Cluster, topic: Topic) -> Iterator[Finding]:
    """That worker is optional, and joins no group, so only its offsets show it."""
    if committed := group_offsets(cluster, "analyse"):
        ranges = offset_ranges(cluster, topic)
        lag = sum(len(range(max(committed.get(p, 0), r.start), r.stop)) for p, r in ranges.items())
        advice = "If this grows, see that `tidings analyse` runs." if lag > _FAR_BEHIND else None
        yield _finding("analyse", f"{counted(lag, 'offset')} behind {topic.name}", advice, lag=lag)


def _group(cluster: Cluster, group: str, topic: Topic) -> Finding:
    committed, workers = group_offsets(cluster, group), group_members(cluster, group)
    ranges = offset_ranges(cluster, topic)
    lag = sum(len(range(max(committed.get(p, 0), r.start), r.stop)) for p, r in ranges.items())
    expired = sum(max(r.start - committed[p], 0) for p, r in ranges.items() if p in committed)
    advice = None
    if expired:
        advice = f"Kafka dropped {counted(expired, 'offset')} before they were read: raise its retention."
    elif not workers:
        advice = f"Start `tidings {group.replace('-', ' ')}`."
    elif workers > len(ranges):
        advice = f"Only {len(ranges)} can work at once, one for each partition: stop the others."
    elif lag > _FAR_BEHIND and group == "sink-parquet":
        advice = (
            "Events that wait for their file count as lag. If it stays after publish_seconds, add workers."
        )
    elif lag > _FAR_BEHIND:
        advice = f"If this grows, read the workers' logs, or run more of them: up to {len(ranges)}."
    detail = f"{counted(workers, 'worker')}, {counted(lag, 'offset')} behind {topic.name}"
    return _finding(group, detail, advice, workers=workers, lag=lag)


def _redis(settings: Settings) -> Iterator[Finding]:
    with closing(RedisServer.from_settings(settings)) as server:
        stream = server.key("events")
        with server.use() as client:
            events, info = client.xlen(stream), client.info()
            groups = client.xinfo_groups(stream) if events else []
        advice = None
        if info.get("maxmemory") and info.get("maxmemory_policy", "").startswith("allkeys"):
            advice = "Set `maxmemory-policy noeviction`, or Redis may drop the registry and the ids seen."
        elif info.get("maxmemory") and info["used_memory"] > 0.9 * info["maxmemory"]:
            advice = "Redis is nearly full: raise its maxmemory, or lower stream_length and dedupe_ids."
        elif not info.get("aof_enabled"):
            advice = "Set `appendonly yes`, or a restart of Redis can lose the registry."
        yield _finding(
            "redis", f"{server.location} answers, with {counted(events, 'event')}", advice, events=events
        )
        yield from _registry(RedisLog(server))
        for group in groups:
            lag = group["pending"] + (group.get("lag") or 0)
            detail = f"group {group['name'].decode(errors='replace')} is {counted(lag, 'event')} behind"
            advice = (
                "Start it: old events leave the stream unread." if lag > settings.stream_length / 2 else None
            )
            yield _finding("subscriber", detail, advice, lag=lag)


def _local_registry(settings: Settings) -> Iterator[Finding]:
    with closing(SqliteLog(settings.state)) as log:
        yield from _registry(log)


def _registry(log: Log) -> Iterator[Finding]:
    revision = Registry(log, []).peek()
    if revision.version:
        enabled = sum(rule.enabled for rule in revision.types.values())
        detail = f"version {revision.version}, with {counted(enabled, 'type')} enabled, in {log.location}"
        advice = None if enabled else "Nothing is detected until `tidings types add` or `enable`."
        yield _finding("registry", detail, advice, version=revision.version, types=enabled)


def _parquet(settings: Settings) -> Iterator[Finding]:
    folder = open_folder(settings)
    listing = folder.listing()
    names = [name for name in listing if name.endswith(".parquet")]
    if not listing:
        if settings.output or not (settings.kafka or settings.redis):
            start = "Start with `tidings run`, or point --state, --kafka and --redis at a deployment."
            yield _finding("parquet", f"nothing in {folder.location}", start, files=0)
        return
    detail, figures = f"{counted(len(names), 'file')} in {folder.location}", {"files": len(names)}
    if not settings.output:  # counting in S3 would fetch every file
        figures["events"] = sum(_rows(settings, name) for name in names)
        detail = f"{counted(figures['events'], 'event')} in {detail}"
    advice = "Merge them with `tidings compact`." if len(names) > _MANY_FILES else None
    if any(name.endswith(".merged") for name in listing):
        advice = "A merge is unfinished, and hides some events: run `tidings compact`."
    yield _finding("parquet", detail, advice, **figures)


def _rows(settings: Settings, name: str) -> int:
    path = settings.state / EVENTS_FOLDER / name
    with open_events(path, str(path)) as file:
        return int(file.metadata.num_rows)
