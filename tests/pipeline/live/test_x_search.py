from datetime import UTC, datetime, timedelta

import msgspec
import pytest
from exports import x_id
from reading import LIMITS
from servers import DROP, QUICK, SEARCH, TOKEN, Heard, Reply

from tidings.pipeline.sources.entries import Entry
from tidings.pipeline.sources.ids import time_in_id
from tidings.pipeline.sources.live.source import Gap, Notice, SourceError
from tidings.pipeline.sources.live.x_api import XAccess
from tidings.pipeline.sources.live.x_search import SearchOptions, XSearch


class Index:
    """Answers as recent search does: newest first, in pages, and only for the last seven days."""

    def __init__(self, x, count: int) -> None:
        self.ids: list[str] = []
        self.served = 0
        self.add(count)
        x.otherwise[SEARCH] = self.answer

    def add(self, count: int) -> None:
        self.ids += [x_id(datetime.now(UTC), len(self.ids) + number) for number in range(count)]

    def answer(self, query: dict) -> Reply:
        since, size = query.get("since_id"), int(query["max_results"])
        start = time_in_id(since) if since else datetime.fromisoformat(query["start_time"])
        if start < datetime.now(UTC) - timedelta(days=7) or not 10 <= size <= 100:
            return Reply(400, {"errors": [{"message": f"Invalid '{'since_id' if since else 'start_time'}'"}]})
        below = query.get("next_token") or query.get("until_id") or "9"
        found = [it for it in reversed(self.ids) if (since or "0") < it < below]
        page = [{"id": it, "text": it} for it in found[:size]]
        self.served += len(page)
        meta = {"result_count": len(page)} | ({"next_token": page[-1]["id"]} if found[size:] else {})
        return Reply(200, {"meta": meta} | ({"data": page} if page else {}))


def search(x, cursor=None, query="masks", poll_seconds=None, **options) -> XSearch:
    return XSearch(
        XAccess(x.url, TOKEN, 30, QUICK), SearchOptions(query, poll_seconds, **options), LIMITS, cursor
    )


def test_it_pages_through_failures_and_then_asks_only_for_what_is_new(x):
    index = Index(x, 250)
    limited = Reply(429, headers={"x-rate-limit-reset": 1, "x-rate-limit-remaining": 0})
    errors_only = Reply(200, {"errors": [{"title": "Service Unavailable"}]})
    empty_page = Reply(200, {"meta": {"result_count": 0, "next_token": "9"}})
    x.script[SEARCH].extend(
        [Reply(503), DROP, limited, Reply(200, b'{"data": [{"id'), errors_only, empty_page]
    )
    first = search(x)
    heard = Heard(first)
    assert (sorted(heard.texts), heard.error, len(heard.of(Notice))) == (index.ids, "", 5)
    index.add(3)
    assert sorted(Heard(search(x, first.cursor)).texts) == index.ids[250:]
    assert index.served == 253


def test_polling_goes_on_through_empty_replies(x):
    index = Index(x, 2)

    def answer(query: dict) -> Reply:
        index.add(len(x.queries[SEARCH]) == 3)
        return index.answer(query)

    x.otherwise[SEARCH] = answer
    heard = Heard(search(x, poll_seconds=0.01), stop_when=lambda heard: len(heard.texts) == 3)
    assert sorted(heard.texts) == index.ids


def test_the_cursor_at_any_moment_loses_nothing(x):
    index = Index(x, 120)
    source, stored, moments = search(x), [], []
    for item in source:
        stored += [item.post.id] if isinstance(item, Entry) else []
        moments.append((source.cursor, set(stored)))
    index.add(2)
    for cursor, before in [*moments[::17], *moments[99:102], moments[-1]]:
        after = Heard(search(x, cursor)).texts
        assert before | set(after) == set(index.ids)
        assert len(before & set(after)) <= 1


def test_a_cap_reads_little_more_than_it_allows_and_leaves_the_rest_for_later(x):
    index = Index(x, 150)
    capped = search(x, max_posts=104)
    first = Heard(capped).texts
    assert (len(first), index.served) == (104, 110)
    assert sorted(first + Heard(search(x, capped.cursor)).texts) == index.ids


@pytest.mark.parametrize(("days_away", "gaps"), [(9, 1), (0, 0)])
def test_an_expired_since_id_is_a_gap_only_if_nobody_was_polling(x, days_away, gaps):
    index, now = Index(x, 3), datetime.now(UTC)
    cursor = {
        "query": "masks",
        "since_id": x_id(now - timedelta(9)),
        "complete_until": now - timedelta(days_away),
    }
    heard = Heard(search(x, msgspec.json.encode(cursor).decode()))
    assert (sorted(heard.texts), len(heard.of(Gap)), heard.error) == (index.ids, gaps, "")


def test_a_used_up_window_is_waited_out_before_the_next_request(x):
    headers = {"x-rate-limit-remaining": 0, "x-rate-limit-reset": int(datetime.now(UTC).timestamp()) + 900}
    x.script[SEARCH].append(Reply(200, {"meta": {"next_token": "9"}}, headers))
    heard = Heard(search(x), stop_when=lambda heard: heard.of(Notice))
    assert ("rate limit is used up" in heard.said(Notice), len(x.queries[SEARCH])) == (True, 1)


def test_mistakes_are_named(x):
    Index(x, 1)
    done = search(x)
    Heard(done)
    changed = Heard(search(x, done.cursor, query="gowns"))
    assert (len(changed.texts), "starts afresh" in changed.said(Notice)) == (1, True)
    x.script[SEARCH].append(Reply(400, {"errors": [{"message": "no viable alternative at input '('"}]}))
    assert "no viable alternative" in Heard(search(x, query="(")).error
    with pytest.raises(SourceError, match="saved cursor"):
        search(x, "17")
