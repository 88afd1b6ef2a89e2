"""Asks Redis which marks are forgotten. deliver.lua writes these sets, and describes their layout."""

from collections.abc import Iterable

from tidings.pipeline.redis.server import RedisServer

FORGOTTEN_SETS = ("forgotten:requested", "forgotten:matched", "forgotten:noticed")
_BUCKET, _REST = slice(4), slice(4, 18)


def forgotten_among(server: RedisServer, marks: Iterable[str]) -> set[str]:
    asked, found = list(marks), set[str]()
    with server.use() as client:
        sets = [server.key(name) for name in FORGOTTEN_SETS]
        for name in sets if asked and client.exists(*sets) else ():
            buckets = client.hmget(name, [mark[_BUCKET] for mark in asked])
            found.update(
                m for m, held in zip(asked, buckets, strict=True) if held and m[_REST].encode() in held
            )
    return found
