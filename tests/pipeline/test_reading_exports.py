"""What platforms and tools write."""

import json

import pytest
from exports import (
    AUTHOR,
    DID,
    ID,
    ORIGINAL,
    OTHERS,
    POSTS_OF_X,
    REPOSTS_OF_X,
    TEXT,
    TIME,
    as_lines,
    as_xlsx,
    jetstream,
)
from reading import LIMITS, read

from tidings.pipeline.errors import InputError
from tidings.pipeline.forgetting.marks import author_mark
from tidings.pipeline.records import to_json
from tidings.pipeline.sources.batches import read_batches
from tidings.pipeline.sources.files import PostFile
from tidings.pipeline.sources.languages import is_other_language

DELETE_NOTICE = {"delete": {"status": {"id": float(ID), "id_str": ID}, "timestamp_ms": "1585146605000"}}


@pytest.mark.parametrize("tool", POSTS_OF_X | REPOSTS_OF_X)
def test_every_export_of_x_gives_the_same_post(tool):
    (post,), set_aside, _, messages = read((POSTS_OF_X | REPOSTS_OF_X)[tool])
    assert (post.id, post.text, post.created_at, post.author, post.source) == (ID, TEXT, TIME, AUTHOR, "x")
    assert post.repost_of == (ORIGINAL if tool in REPOSTS_OF_X else None)
    assert (set_aside, messages) == ([], "")


@pytest.mark.parametrize(
    ("tool", "expected"),
    [
        ("Jetstream", ("bluesky", f"at://{DID}/app.bsky.feed.post/3k", None)),
        ("Mastodon", ("mastodon", "103", None)),
        ("Mastodon boost", ("mastodon", "103", "9")),
    ],
)
def test_other_platforms(tool, expected):
    (post,) = read(OTHERS[tool]).posts
    assert (post.text, post.created_at, post.lang) == (TEXT, TIME, "en")
    assert (post.source, post.id, post.repost_of) == expected


def test_text_that_a_platform_does_not_escape_is_not_decoded():
    status = {"id": "1", "account": {}, "content": "<p>&amp;lt;</p><p>b</p>", "spoiler_text": "CW"}
    assert read(as_lines(jetstream("a", 1, text="&lt;"), status)).texts == ["&lt;", "CW\n\n&lt;\n\nb"]


def test_what_a_stream_sends_between_posts_is_counted_and_is_no_error():
    notices = [
        {"limit": {"track": 4}},
        {"errors": [{"title": "operational-disconnect"}]},
        {"meta": {"result_count": 0}},
        {"did": DID, "time_us": 1, "kind": "identity"},
        jetstream("picture", 2, text=""),
    ]
    found = read(b"\r\n1953\r\n" + as_lines(*notices) + b"\r\n\r\n" + POSTS_OF_X["v1.1 extended"])
    assert (found.texts, found.set_aside) == ([TEXT], [])
    for count in ("service: 2", "empty pages: 1", "other events: 1", "without text: 1"):
        assert count in found.messages


@pytest.mark.parametrize(
    ("post", "notice"),
    [
        (POSTS_OF_X["Hydrator"], DELETE_NOTICE),
        (
            POSTS_OF_X["JSON array"],
            {"data": {"delete": {"tweet": {"id": ID}, "event_at": "2020-03-26T00:00Z"}}},
        ),
        (REPOSTS_OF_X["v2 page"], {"id": ID, "action": "delete", "reason": "deleted"}),
        (OTHERS["Jetstream"], jetstream("3k", 1585146606000000, "delete")),
    ],
    ids=["v1.1", "v2", "compliance job", "Jetstream"],
)
def test_a_deletion_is_keyed_like_its_post_and_survives_a_round_trip(post, notice):
    (deletion,) = read(as_lines(notice)).deletions
    assert deletion.mark == read(post).posts[0].identity
    assert json.loads(to_json(deletion)).items() >= {"schema": 1, "op": "delete"}.items()
    assert read(to_json(deletion)).deletions == [deletion]


def test_only_a_deleted_account_is_a_deletion_of_its_author():
    events = [
        {"did": DID, "time_us": 1, "kind": "account", "account": {"active": False, "status": status}}
        for status in ("deactivated", "deleted")
    ]
    assert [(it.id, it.mark) for it in read(as_lines(*events)).deletions] == [(None, author_mark(DID))]


def test_deletions_come_only_when_asked_for(tmp_path):
    (tmp_path / "stream").write_bytes(as_lines(DELETE_NOTICE, {"text": "a"}))
    file = PostFile(tmp_path / "stream", LIMITS)
    assert [(len(it.entries), len(it.deletions)) for it in read_batches(file, 9, deletions=True)] == [(1, 1)]
    assert [(len(it.entries), len(it.deletions)) for it in read_batches(file, 9)] == [(1, 0)]
    assert "deletions: 1" in file.report.messages()[0]


def test_a_bad_post_of_a_page_costs_only_itself():
    page = {"data": [{"id": "1", "text": ""}, {"id": "2", "text": "fine"}], "meta": {"result_count": 2}}
    found = read(as_lines(page))
    assert found.texts == ["fine"]
    assert [json.loads(record.raw)["id"] for record in found.set_aside] == ["1"]


def test_the_sheets_with_posts_are_read_and_one_can_be_picked():
    book = as_xlsx(
        Notes=[["Collected by the town library"]],
        March=[["Posts"], [], [None, "Date", "Text"], [None, TIME.date(), "a_x000D_b"], [], [None, None, 12]],
        April=[["text"], ["c"]],
    )
    found = read(book)
    assert found.texts == ["a\rb", "12", "c"]
    assert found.posts[0].time_precision == "day"
    assert "Notes" in found.messages and "--sheet" in found.messages
    assert read(book, sheet="April").texts == ["c"]
    with pytest.raises(InputError, match="Notes, March, April"):
        read(book, sheet="May")


def test_a_deletion_can_be_written_with_an_author_but_not_with_nothing():
    found = read(as_lines({"schema": 1, "op": "delete", "author": "@Ana"}, {"schema": 1, "op": "delete"}))
    assert [deletion.mark for deletion in found.deletions] == [author_mark("ana")]
    assert "names neither" in found.set_aside[0].reason


def test_only_a_post_marked_as_another_language_counts_as_one():
    marks = [None, "en", "EN-gb", "English", "de,en", "und", "qme", "zxx", "?", "de", "pt-BR", "in"]
    assert [mark for mark in marks if is_other_language(mark, ["en"])] == ["de", "pt-BR", "in"]
