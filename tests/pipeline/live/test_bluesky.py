import pytest
from exports import DID, jetstream
from reading import LIMITS
from servers import DROP, QUICK, STALL, Heard, Reply, fake_jetstream

from tidings.pipeline.forgetting.deletions import Deletion
from tidings.pipeline.records import SetAside
from tidings.pipeline.sources.entries import Entry
from tidings.pipeline.sources.live.bluesky import Bluesky, BlueskyOptions
from tidings.pipeline.sources.live.source import Gap, Notice, SourceError


def at(second: float) -> int:
    return int((1_750_000_000 + second) * 1_000_000)


def post(text: str, second: float, **record) -> dict:
    return jetstream(text, at(second), text=text, **record)


def bluesky(url: str, cursor=None, **options) -> Bluesky:
    return Bluesky(BlueskyOptions(url, backoff=QUICK, **options), LIMITS, cursor)


def test_it_reconnects_with_overlap_and_gives_each_post_once():
    with fake_jetstream(
        [post("a", 1), b"{oops", b"\xff", post("b", 3)],
        Reply(503),
        Reply(429),
        [post("a", 1), post("late", 2), post("b", 3), post("c", 4, createdAt="soon"), DROP],
        [post("c", 4, createdAt="soon"), jetstream("a", at(5), "delete"), post("d", 6)],
    ) as (url, queries):
        source = bluesky(url)
        heard = Heard(source)
    assert heard.texts == ["a", "b", "late", "c", "d"]
    assert [deletion.mark for deletion in heard.of(Deletion)] == [heard.of(Entry)[0].post.identity]
    assert (len(heard.of(SetAside)), len(heard.of(Notice)), heard.of(Gap)) == (2, 5, [])
    assert [query.get("cursor") for query in queries[:2]] == [None, str(at(3 - 5))]
    assert queries[0]["wantedCollections"] == "app.bsky.feed.post"
    assert (source.cursor, "404" in heard.error) == (str(at(6)), True)


def test_a_silent_connection_is_replaced():
    with fake_jetstream([STALL], [post("a", 1)]) as (url, _):
        heard = Heard(bluesky(url, stall_seconds=3))
    assert (heard.texts, "nothing came for 3 s" in heard.said(Notice)) == (["a"], True)


def test_a_clamped_cursor_and_a_jump_to_live_are_gaps():
    with fake_jetstream([post("a", 5000), post("b", 5001), post("c", 5100)]) as (url, _):
        gaps = Heard(bluesky(url, str(at(0)))).of(Gap)
    assert [(gap.end - gap.start).total_seconds() for gap in gaps] == [5000, 99]


def test_filters_leave_posts_out_but_never_deletions_or_progress():
    events = [
        post("#Masks arrive", 1, langs=["de", "en-GB"]),
        post("Damask curtains", 2, langs=["en"]),
        post("Masken", 3, langs=["de"]),
        post("SCHOOL shut", 4),
        {"did": DID, "time_us": at(5), "kind": "account", "account": {"active": False, "status": "deleted"}},
        post("nothing", 6),
    ]
    with fake_jetstream(events) as (url, _):
        source = bluesky(url, keywords=["mask", "school shut"], languages=["en"])
        heard = Heard(source)
    assert (heard.texts, len(heard.of(Deletion))) == (["#Masks arrive", "SCHOOL shut"], 1)
    assert (source.cursor, source.report.passed_over.total()) == (str(at(6)), 3)


def test_the_cursor_never_runs_ahead_of_what_was_yielded():
    with fake_jetstream([*(post(str(second), second) for second in range(1, 9)), STALL]) as (url, _):
        source = bluesky(url, max_posts=5)
        cursors = [source.cursor for item in source if isinstance(item, Entry)]
    assert [*cursors, source.cursor] == [None, *(str(at(second)) for second in range(1, 6))]


def test_retry_after_is_honoured_and_a_stop_ends_the_wait():
    with fake_jetstream(Reply(429, headers={"Retry-After": "600"})) as (url, queries):
        heard = Heard(bluesky(url), stop_when=lambda heard: heard.of(Notice))
    assert ("600.0 s" in heard.said(Notice), heard.error, len(queries)) == (True, "", 1)


def test_mistakes_are_named():
    with fake_jetstream() as (url, queries):
        assert "ws://" in Heard(bluesky(url.replace("ws:", "ftp:"))).error
        for cursor in ("yesterday", "9" * 17):
            with pytest.raises(SourceError, match="saved cursor"):
                bluesky(url, cursor)
        with pytest.raises(SourceError, match="--language"):
            bluesky(url, languages=["Klingon"])
    assert not queries
