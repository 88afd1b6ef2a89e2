import hashlib

import pytest

from tidings.pipeline import Event, Post
from tidings.pipeline.parquet import EVENT_SCHEMA
from tidings.pipeline.records import event_id


def test_ids_keep_their_stored_form():
    post = Post(id="1", text="café")
    identity = hashlib.sha256("4:text1:14:café".encode()).hexdigest()[:32]
    expected = hashlib.sha256(f"32:{identity}12:SCHOOL CLOSE6:actual".encode()).hexdigest()[:32]
    assert post.identity == identity
    assert event_id(post, "SCHOOL CLOSE", True) == expected != event_id(post, "SCHOOL CLOSE", False)


@pytest.mark.parametrize(
    ("source", "post_id", "same"),
    [
        ("file", "1236331086143033344", False),
        ("x", "1236331086143033344", True),
        ("x", "1", False),
        ("bluesky", "at://did:plc:invented/app.bsky.feed.post/3k", True),
    ],
)
def test_only_a_platforms_own_id_identifies_a_post_without_its_text(source, post_id, same):
    one, other = (Post(id=post_id, text=text, source=source) for text in ("one", "other"))
    assert (one.identity == other.identity) is same


def test_id_and_text_cannot_run_together():
    assert Post(id="1", text="23").identity != Post(id="12", text="3").identity


def test_parquet_has_every_field_of_an_event():
    assert tuple(EVENT_SCHEMA.names) == Event.__struct_fields__
