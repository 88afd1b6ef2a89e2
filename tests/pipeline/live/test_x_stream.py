import time

import pytest
from reading import LIMITS
from servers import DROP, QUICK, STALL, STREAM, TOKEN, Heard, Reply

from tidings.pipeline.records import SetAside
from tidings.pipeline.sources.limits import Limits
from tidings.pipeline.sources.live.backoff import Backoff, Waits, wait_asked
from tidings.pipeline.sources.live.batches import live_batches
from tidings.pipeline.sources.live.source import Gap, Idle, Notice, SourceError
from tidings.pipeline.sources.live.x_api import XAccess
from tidings.pipeline.sources.live.x_stream import StreamOptions, XStream


def post(text: str) -> dict:
    """Its rule has no tag, which ends a stream in plain tweepy."""
    return {"data": {"id": "1500000000000000001", "text": text}, "matching_rules": [{"id": "1"}]}


def stream(x, *steps, cursor=None, token=TOKEN, timeout=30, limits=LIMITS, rules=("masks",), **options):
    x.script[STREAM].extend(steps)
    return XStream(XAccess(x.url, token, timeout, QUICK), StreamOptions(rules, **options), limits, cursor)


def test_nothing_is_lost_and_every_outage_is_reported(x):
    farewell = {
        "errors": [{"title": "operational-disconnect", "detail": "This stream has been disconnected"}]
    }
    source = stream(
        x,
        [post("a"), b"\r\n", b"{oops\r\n", b"[1]\r\n", b'{"data": {"id": "2", "te', b'xt": "b"}}\r\n'],
        [post("c"), b'{"data": {"id": "3", "text": "cu', DROP],
        Reply(503, b"<html>Over capacity</html>"),
        Reply(500, [1]),
        DROP,
        Reply(429, {"title": "ConnectionException", "connection_issue": "TooManyConnections"}),
        [post("d"), farewell],
        [post("e") | {"errors": [{"title": "Not Found Error"}]}],
    )
    heard = Heard(source)
    assert heard.texts == list("abcde")
    assert [record.raw[:8] for record in heard.of(SetAside)] == ["{oops", "[1]", '{"data":']
    closed, dropped, told = heard.of(Gap)
    assert "closed" in closed.reason and "failed" in dropped.reason and "operational" in told.reason
    assert closed.start <= closed.end <= dropped.start < dropped.end
    for failure in ("503 (<html>Over capacity", "500", "429 (ConnectionException", "operational-disconnect"):
        assert failure in heard.said(Notice)
    assert "401" in heard.error
    assert "note_tweet" in x.queries[STREAM][0]["tweet.fields"]


def test_a_stall_is_noticed_while_the_caller_gets_ticks(x):
    heard = Heard(stream(x, [post("a"), STALL], [post("b")], timeout=3))
    assert heard.texts == ["a", "b"]
    assert "nothing came for 3 s" in heard.said(Gap)
    assert heard.of(Idle)


def test_a_line_over_the_limit_costs_only_itself(x):
    heard = Heard(stream(x, [post("a" * 300_000), post("b")], limits=Limits(100, 1000)))
    assert (heard.texts, "--max-record-chars" in heard.said(SetAside)) == (["b"], True)


@pytest.mark.parametrize(
    ("reply", "advice"),
    [
        (Reply(401), "bearer token"),
        (Reply(402, {"title": "CreditsDepleted"}), "credit"),
        (Reply(403, {"title": "Client Forbidden", "detail": "Not enrolled"}), "Not enrolled"),
        (Reply(429, {"title": "UsageCapExceeded"}), "cap on posts"),
        (Reply(302, headers={"Location": "/elsewhere"}), "302"),
    ],
)
def test_a_refusal_stops_it_at_once(x, reply, advice):
    assert advice in Heard(stream(x, reply, [post("never")])).error
    assert len(x.queries[STREAM]) == 1


def test_a_wrong_token_is_named_but_never_shown(x):
    error = Heard(stream(x, token="wrong-secret")).error
    assert "TIDINGS_X_BEARER_TOKEN" in error
    assert "wrong-secret" not in error + repr(XAccess(x.url, "wrong-secret"))
    with pytest.raises(SourceError, match="token is missing"):
        stream(x, token=" ")


def test_a_rate_limit_is_waited_out_until_asked_to_stop(x):
    source = stream(x, Reply(429, headers={"Retry-After": 600}), [post("never")])
    heard = Heard(source, stop_when=lambda heard: "429" in heard.said(Notice))
    assert "trying again in 600.0 s" in heard.said(Notice)
    assert (heard.error, len(x.queries[STREAM])) == ("", 1)


def test_waits_double_up_to_a_limit_and_follow_the_headers(monkeypatch):
    waits = Waits(Backoff())
    assert [waits.after("server") for _ in range(8)] == [5, 10, 20, 40, 80, 160, 320, 320]
    waits.connection_ended(lasted=1)
    assert waits.after("server") == 320
    waits.connection_ended(lasted=61)
    assert (waits.after("server"), waits.after("rate limit"), waits.after("rate limit", asked=7)) == (
        5,
        60,
        7,
    )
    monkeypatch.setattr(time, "time", lambda: 1000)
    assert wait_asked({"x-rate-limit-reset": "1300", "x-rate-limit-remaining": "0"}.get) == 301
    assert wait_asked({"x-rate-limit-reset": "1300", "x-rate-limit-remaining": "49"}.get) is None


@pytest.mark.parametrize(
    ("remove", "left"), [(False, {"masks", "gowns", "theirs"}), (True, {"masks", "gowns"})]
)
def test_rules_are_kept_in_step(x, remove, left):
    x.rules = [{"id": "1", "value": "masks", "tag": "tidings"}, {"id": "2", "value": "old", "tag": "tidings"}]
    x.rules += [{"id": "3", "value": "theirs"}]
    heard = Heard(stream(x, rules=["masks", "gowns"], remove_other_rules=remove))
    assert sorted(rule["value"] for rule in x.rules) == sorted(left)
    assert "theirs" in heard.said(Notice)


def test_a_refused_rule_stops_it_and_leaves_the_old_ones(x):
    x.rules = [{"id": "1", "value": "old", "tag": "tidings"}]
    assert "(masks: Unbalanced parenthesis" in Heard(stream(x, rules=["(masks"])).error
    assert (len(x.rules), x.queries[STREAM]) == (1, [])


def test_rules_that_vanish_are_put_back_once(x):
    heard = Heard(stream(x, [post("a")], Reply(409), [post("b")], Reply(409), Reply(409)))
    assert (heard.texts, "409" in heard.error, len(x.queries[f"{STREAM}/rules"])) == (["a", "b"], True, 3)


def test_the_cap_ends_it_and_the_next_run_reports_the_time_between(x):
    first = stream(x, [post("a"), post("b"), post("c"), STALL], max_posts=2)
    heard = Heard(first)
    assert (heard.texts, heard.error, heard.of(Gap)) == (["a", "b"], "", [])
    assert "--max-posts" in heard.said(Notice)
    (gap,) = Heard(stream(x, [post("d")], cursor=first.cursor)).of(Gap)
    assert gap.start.isoformat() == first.cursor


def test_a_stop_ends_a_quiet_stream_without_a_failure(x):
    heard = Heard(stream(x, [post("a"), post("b"), STALL]), stop_when=lambda heard: len(heard.texts) == 2)
    assert (heard.error, len(x.queries[STREAM]), "trying again" in heard.said(Notice)) == ("", 1, False)


def test_batches_hand_over_everything_before_a_failure(x):
    batches = []
    with pytest.raises(SourceError, match="401"):
        batches.extend(live_batches(stream(x, [post(text) for text in "abc"]), 2))
    assert [entry.post.text for batch in batches for entry in batch.entries] == list("abc")
    assert batches[-1].cursor
