"""One set of tests for the registry in SQLite and in Redis."""

import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from hypothesis import given
from services import wait_for
from strategies import noise

from tidings.pipeline import StateError
from tidings.pipeline.redis.server import RedisServer
from tidings.pipeline.registry.redis_log import RedisLog
from tidings.pipeline.registry.registry import Registry
from tidings.pipeline.registry.revisions import Rule, decode_revision
from tidings.pipeline.registry.sqlite_log import SqliteLog
from tidings.pipeline.registry.watch import watching


def in_redis(redis) -> RedisLog:
    return RedisLog(RedisServer(redis.url, "test"))


@pytest.fixture(params=["sqlite", "redis"])
def new_log(request, tmp_path):
    if request.param == "sqlite":
        return lambda: SqliteLog(tmp_path)
    redis = request.getfixturevalue("redis")
    return lambda: in_redis(redis)


def add(registry: Registry, name: str) -> int:
    return registry.edit(f"add {name}", lambda rules: rules | {name: Rule()})[1].version


def test_each_change_is_a_version_that_can_be_looked_up(new_log):
    with closing(Registry(new_log(), ["A"])) as registry:
        assert (registry.peek().version, list(registry.history())) == (0, [])
        assert [add(registry, name) for name in "BBC"] == [2, 2, 3]
        assert ["".join(revision.types) for revision in registry.history()] == ["A", "AB", "ABC"]
        assert registry.revision(2).change == "add B"


def test_an_emptied_registry_is_not_filled_again(new_log):
    with closing(Registry(new_log(), ["A"])) as registry:
        registry.edit("empty", lambda _: {})
    with closing(Registry(new_log(), ["A"])) as registry:
        assert registry.current().types == {}


def test_concurrent_edits_of_a_new_registry_all_count(new_log):
    def add_alone(name):
        with closing(Registry(new_log(), ["A"])) as registry:
            return add(registry, name)

    with ThreadPoolExecutor(8) as pool:
        assert sorted(pool.map(add_alone, "BCDEFGHI")) == list(range(2, 10))
    with closing(Registry(new_log(), [])) as registry:
        assert "".join(registry.current().types) == "ABCDEFGHI"


def test_an_edit_is_made_again_on_top_of_one_that_came_between(new_log):
    with closing(Registry(new_log(), ["A"])) as slow, closing(Registry(new_log(), ["A"])) as quick:
        _, after = slow.edit("add B", lambda rules: add(quick, "C") and rules | {"B": Rule()})
    assert (after.version, "".join(after.types)) == (3, "ABC")


def test_a_newer_document_is_refused(new_log):
    with closing(new_log()) as log:
        log.append(1, b'{"schema": 2, "types": []}', after=0)
        with pytest.raises(StateError, match="upgrade Tidings"):
            Registry(log, []).current()


def test_a_watcher_puts_back_a_registry_that_redis_has_lost(redis):
    redis.client.config_set("appendonly", "no")
    with (
        closing(Registry(in_redis(redis), ["A"])) as editor,
        watching(Registry(in_redis(redis), ["A"])) as latest,
    ):
        add(editor, "B")
        wait_for(lambda: latest().version == 2)
        redis.stop(signal.SIGKILL)
        assert "".join(latest().types) == "AB"
        redis.start()
        wait_for(lambda: redis.client.exists("test:registry"))
    restored = Registry(in_redis(redis), ["A"]).current()
    assert (restored.version, "".join(restored.types)) == (2, "AB")


@given(noise)
def test_a_damaged_document_is_refused_in_words(data):
    with pytest.raises(StateError):
        decode_revision(b'{"schema":1,"types":{"A":{"threshold":2' + data, "here")


def test_thousands_of_types_are_stored_small_and_fetched_only_when_they_change(new_log, monkeypatch):
    names = [f"ACTOR{a} VERB{v} THING{t}" for a in range(30) for v in range(4) for t in range(30)]
    with closing(Registry(log := new_log(), names)) as registry, closing(Registry(new_log(), [])) as other:
        first = registry.current()
        assert len(log.latest()) < 5 * len(names)
        with monkeypatch.context() as patched:
            patched.setattr(log, "latest", None)
            assert registry.current() is first
        add(other, "B")
        assert set(registry.current().types) == {*names, "B"}


def test_a_version_that_redis_lost_and_numbered_again_is_noticed(redis):
    reader, editor = Registry(in_redis(redis), ["A"]), Registry(in_redis(redis), ["A"])
    add(reader, "B")
    assert "".join(reader.current().types) == "AB"
    redis.client.zpopmax("test:registry")
    assert add(editor, "C") == 2
    assert "".join(reader.current().types) == "AC"
