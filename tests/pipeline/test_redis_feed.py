"""Events into Redis, and out of it to subscribers."""

import itertools
import json
import os
import signal
import threading
import time

import pytest
from msgspec.structs import replace
from samples import as_jsonl, events, posts, stored_events, write_jsonl

from tidings.config.settings import load_settings
from tidings.pipeline import Deletion, StateError, subscribe
from tidings.pipeline.errors import Overtaken, Unavailable
from tidings.pipeline.redis.feed import Feed
from tidings.pipeline.redis.server import RedisServer
from tidings.pipeline.sinks.redis_sink import RedisSink

pytestmark = pytest.mark.usefixtures("workdir")


def feed(redis, **changes) -> Feed:
    return Feed(RedisServer(redis.url, "tidings"), load_settings(**changes))


def numbers(subscription) -> list[int]:
    return [int(event.post_id) for event in subscription]


def test_any_client_finds_each_event_once_on_a_stream_and_a_channel_for_its_predicate(redis):
    with redis.client.pubsub() as channel:
        channel.subscribe("tidings:events:DONATE")
        assert channel.get_message(timeout=60)["type"] == "subscribe"
        assert [feed(redis).deliver(events(3) * 2) for _ in range(2)] == [3, 0]
        assert json.loads(channel.get_message(timeout=60)["data"])["post_id"] == "1"
    ((_, fields),) = redis.client.xrange("tidings:events:DONATE")
    assert (fields[b"type"], json.loads(fields[b"event"])["post_id"]) == (b"COMPANY DONATE", "1")
    assert redis.client.xlen("tidings:events") == 3


def test_streams_and_ids_are_bounded(redis):
    bounded = feed(redis, stream_length=100, dedupe_ids=500)
    for start in range(0, 5000, 100):
        bounded.deliver(events(100, start))
    assert redis.client.zcard("tidings:seen") == 500
    assert 100 <= redis.client.xlen("tidings:events") < 200
    assert redis.client.xlen("tidings:events:CLOSE") < 500
    assert redis.client.zcard("tidings:holders") == 2 * redis.client.xlen("tidings:events")


def test_subscribers_hear_once_of_each_deletion_that_can_concern_them(redis):
    short, heard = feed(redis, stream_length=6), []
    short.deliver(events(8))
    subscription = subscribe("* DONATE", redis=redis.url, until_idle=0, on_deletion=heard.append)
    trimmed, held, eventless = (Deletion.of_post(post_id) for post_id in ("0", "7", "99"))
    for _ in range(2):
        short.deliver([], deletions=[trimmed, held, eventless])
    assert (short.deliver(events(2, 99)), numbers(subscription)) == (1, [])
    assert heard == [trimmed, replace(held, events=(events(1, 7)[0].id,))]
    assert [[deletion.covers(event) for event in events(8)].index(True) for deletion in heard] == [0, 7]


def test_an_authors_late_post_takes_its_reposts_and_their_bytes_from_redis(redis):
    redis.client.config_set("stream-node-max-entries", 1)
    redis.client.config_set("rdbcompression", "no")
    original, other, repost = events(3)
    original, repost = replace(original, author="ana"), replace(repost, repost_of="0")
    feed(redis).deliver([repost, replace(other, text="stays")], deletions=[Deletion.of_author("ana")])
    assert b"it did" in redis.client.dump("tidings:events")
    assert feed(redis).deliver([original]) == 0
    stored = b"".join(map(redis.client.dump, redis.client.keys()))
    assert b"stays" in stored and b"it did" not in stored


def test_the_memory_of_notices_is_bounded(redis):
    one_bucket = [Deletion(mark=f"0000{number:014}".ljust(32, "0")) for number in range(100)]
    feed(redis, deletion_ids=10 * 65_536).deliver([], deletions=one_bucket)
    assert redis.client.hstrlen("tidings:forgotten:noticed", "0000") == 10 * 14


def test_retention_empties_every_stream(redis):
    feed(redis).deliver(events(2100))
    feed(redis, keep_days=1).expire()
    assert redis.client.xlen("tidings:events") == 2100
    time.sleep(0.01)
    feed(redis, keep_days=1e-9).expire()
    assert [redis.client.xlen(f"tidings:events{end}") for end in ("", ":CLOSE", ":DONATE")] == [0, 0, 0]
    assert not redis.client.exists("tidings:holders")


def test_a_repeat_after_the_window_is_new(redis):
    assert feed(redis).deliver(events(2)) == 2
    redis.client.zincrby("tidings:seen", -8 * 86_400, events(1)[0].id)
    assert feed(redis).deliver(events(2)) == 1


def test_a_stale_sink_and_a_full_redis_change_nothing(redis):
    stale, successor = (RedisSink(RedisServer(redis.url, "tidings"), load_settings()) for _ in range(2))
    assert stale.resume("topic", [0]) == successor.resume("topic", [0]) == {}
    successor.write({0: events(2)}, {0: 2})
    with pytest.raises(Overtaken):
        stale.write({0: events(1, 7)}, {0: 1})
    redis.client.config_set("maxmemory", 1)
    with pytest.raises(Unavailable, match="maxmemory"):
        successor.write({0: events(2, 2)}, {0: 4})
    assert (stale.resume("topic", [0]), redis.client.xlen("tidings:events")) == ({0: 2}, 2)


def test_a_batch_torn_by_a_power_cut_does_not_come_back_at_a_later_restart(redis):
    lasting = feed(redis)
    lasting.deliver(events(5))
    lasting.deliver(events(20, 5))
    redis.cut_power(lost_bytes=10_000)
    redis.start()
    assert lasting.deliver(events(20, 5)) == 20
    redis.cut_power(lost_bytes=0)
    redis.start()
    assert numbers(subscribe(redis=redis.url, from_start=True, until_idle=0)) == list(range(25))
    assert redis.client.xlen("tidings:events") == 25


def test_a_user_who_may_not_rewrite_the_file_can_still_deliver(redis):
    redis.client.execute_command("ACL", "SETUSER", "default", "-@admin", "-@dangerous")
    assert feed(redis).deliver(events(2)) == 2


def test_a_newer_layout_is_refused(redis):
    redis.client.set("tidings:format", 2)
    with pytest.raises(StateError, match="upgrade Tidings"):
        feed(redis)


def test_a_subscription_starts_when_it_is_made_or_from_the_start(redis):
    feed(redis).deliver(events(2))
    from_now = subscribe("* donate *", redis=redis.url, limit=2)
    redis.client.xadd("tidings:events", {"event": "broken"})
    redis.client.xadd("tidings:events", {"other": "a kind of entry from the future"})
    feed(redis).deliver(events(4, 2))
    assert numbers(from_now) == [3, 5]
    assert numbers(subscribe("SCHOOL CLOSE", redis=redis.url, from_start=True, until_idle=0)) == [0, 2, 4]


def test_a_group_resumes_and_gets_again_only_what_it_had_not_finished(redis):
    def group(name="mine", **options):
        return subscribe(redis=redis.url, group=name, from_start=True, **options)

    feed(redis).deliver(events(6))
    assert numbers(group(limit=2)) == [0, 1]
    interrupted = group()
    assert numbers(itertools.islice(interrupted, 2)) == [2, 3]
    interrupted.close()
    assert numbers(group(until_idle=0)) == [3, 4, 5]
    assert numbers(group(until_idle=0)) == []
    assert numbers(group("another", limit=1)) == [0]


@pytest.mark.parametrize("group", [None, "mine"])
def test_a_subscriber_outlives_redis_and_skips_what_is_sent_again(redis, group):
    subscription = subscribe(redis=redis.url, group=group, limit=4)
    redis.client.config_set("appendonly", "no")
    feed(redis).deliver(events(2))
    assert numbers(itertools.islice(subscription, 2)) == [0, 1]
    redis.stop(signal.SIGKILL)

    def come_back():
        redis.start()
        feed(redis).deliver(events(4))

    restart = threading.Timer(0.3, come_back)
    restart.start()
    assert numbers(subscription) == [2, 3]
    restart.join()


def test_the_command_warns_of_a_gap_and_of_a_pattern_that_matches_no_type(cli, redis):
    cli("types", "add", "COMPANY CLOSE", "--redis", redis.url)
    command = ("subscribe", "--redis", redis.url, "--group", "mine", "--from-start", "--until-idle", "0")
    feed(redis).deliver(events(1))
    assert "missed" not in cli(*command).err
    feed(redis).deliver(events(3, 1))
    redis.client.xtrim("tidings:events", 1, approximate=False)
    result = cli(*command)
    assert (len(result.records), "may have missed" in result.err) == (1, True)
    assert "No enabled type matches" in cli(*command, "* DONAET *").err


def test_a_run_feeds_redis_once_through_a_crash_and_an_outage(cli, spawn, redis):
    file, fault = write_jsonl("posts.jsonl", posts(20)), "after tidings.pipeline.redis.feed:Feed.deliver 2"
    flags = ("--redis", redis.url, "--batch-size", "4")
    assert spawn("run", file, *flags, env=os.environ | {"FAULT": fault}).wait() == -signal.SIGKILL
    process = spawn("run", "-", *flags)
    process.stdin.write(as_jsonl([*posts(12), "broken"]))
    process.stdin.flush()
    assert "Set aside" in process.stderr.readline()
    redis.stop()
    process.stdin.write(as_jsonl(posts(8, start=12)))
    process.stdin.flush()
    assert "waiting for it" in process.stderr.readline()
    redis.start()
    process.communicate()
    published = [json.loads(fields[b"event"])["id"] for _, fields in redis.client.xrange("tidings:events")]
    assert (len(published), published) == (20, [event["id"] for event in stored_events()])
