import gzip

import pytest
from exports import ID, LINK, x_id
from reading import LIMITS
from servers import LOOKUP, QUICK, TOKEN, Heard, Reply

from tidings.pipeline.errors import InputError
from tidings.pipeline.forgetting.deletions import Deletion
from tidings.pipeline.records import SetAside
from tidings.pipeline.sources.live.x_api import XAccess
from tidings.pipeline.sources.live.x_hydration import HydrationOptions, XHydration

IDS = [x_id(sequence=number) for number in range(250)]
PROBLEMS = {IDS[1]: "resource-not-found", IDS[2]: "not-authorized-for-resource", IDS[3]: "unheard-of"}
FOUND = [it for it in IDS if it not in PROBLEMS]


def look_up(query: dict) -> Reply:
    ids = query["ids"].split(",")
    assert len(ids) <= 100
    errors = [
        {"resource_id": it, "resource_type": "tweet", "type": f"https://api.x.com/2/problems/{PROBLEMS[it]}"}
        for it in ids
        if it in PROBLEMS
    ]
    posts = [{"id": it, "text": it} for it in ids if it not in PROBLEMS]
    return Reply(200, {name: part for name, part in (("data", posts), ("errors", errors)) if part})


@pytest.fixture
def hydrate(x, tmp_path):
    def start(content: bytes | str, cursor=None, **options) -> XHydration:
        x.otherwise[LOOKUP] = look_up
        (tmp_path / "ids").write_bytes(content if isinstance(content, bytes) else content.encode())
        access = XAccess(x.url, TOKEN, 30, QUICK)
        return XHydration(access, HydrationOptions([tmp_path], **options), LIMITS, cursor)

    return start


def test_every_id_is_accounted_for(x, hydrate):
    x.script[LOOKUP].extend([Reply(502), Reply(200, {"errors": [{"title": "Try later"}]})])
    source = hydrate("\n".join([*IDS, "oops", "1.24E+18"]))
    heard = Heard(source)
    assert (heard.texts, [deletion.id for deletion in heard.of(Deletion)]) == (FOUND, [IDS[1]])
    assert [(record.line, record.raw) for record in heard.of(SetAside)] == [
        (4, IDS[3]),
        (251, "oops"),
        (252, "1.24E+18"),
    ]
    assert sorted(source.report.passed_over.values()) == [1, 1]


def test_it_resumes_after_the_cap_without_paying_twice(x, hydrate):
    first = hydrate("\n".join(IDS), max_posts=130)
    texts = Heard(first).texts
    assert texts == FOUND[:130]
    second = hydrate("\n".join(IDS), first.cursor)
    assert texts + Heard(second).texts == FOUND
    assert Heard(hydrate("\n".join(IDS), second.cursor)).texts == []
    assert [it for query in x.queries[LOOKUP] for it in query["ids"].split(",")] == IDS


def test_a_failure_leaves_the_cursor_before_the_unanswered_ids(x, hydrate):
    x.script[LOOKUP].extend([look_up({"ids": ",".join(IDS[:100])}), Reply(403)])
    first = hydrate("\n".join(IDS))
    heard = Heard(first)
    assert "403" in heard.error
    assert heard.texts + Heard(hydrate("\n".join(IDS), first.cursor)).texts == FOUND


def test_a_reply_of_nothing_but_deleted_posts_is_an_answer(hydrate):
    assert len(Heard(hydrate(IDS[1])).of(Deletion)) == 1


@pytest.mark.parametrize(
    "content",
    [
        gzip.compress(f"tweet_id\tdate\n{ID}\t2020-03-25\n".encode()),
        f"{ID},0.25\r\n".encode("utf-16"),
        f"Ids of March\n\nuser_id;Tweet ID\n{IDS[9]};'{ID}\n",
        f",0\n0,{ID}\n",
        LINK,
    ],
    ids=["gzipped TSV", "no header", "title", "pandas", "link"],
)
def test_ids_are_found_however_they_are_saved(hydrate, content):
    assert Heard(hydrate(content)).texts == [ID]


def test_nothing_is_paid_for_on_a_guess(x, hydrate):
    with pytest.raises(InputError, match="--id-column"):
        hydrate(f"{IDS[9]},{ID}\n")
    assert len(Heard(hydrate(f"{ID[:15]}0000\n{ID[:14]}10000\n")).of(SetAside)) == 2
    assert not x.queries[LOOKUP]
    assert Heard(hydrate(f"{IDS[9]},{ID}\n", id_column="2")).texts == [ID]
