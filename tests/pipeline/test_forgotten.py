"""What a deletion covers, and the memory of deletions."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tidings.pipeline.errors import StateError
from tidings.pipeline.forgetting.deletions import Deletion
from tidings.pipeline.forgetting.marks import marks_in, marks_of
from tidings.pipeline.forgetting.memory import Forgotten
from tidings.pipeline.records import Post
from tidings.pipeline.sinks.folders import LocalFolder

X_ID = "1239600000000000001"
URI = "at://did:plc:ana/app.bsky.feed.post/3k"


def post(id="1", text="school closed", **fields) -> Post:
    return Post(id=id, text=text, **fields)


@pytest.mark.parametrize(
    ("deletion", "record", "covered"),
    [
        (Deletion.of_post(X_ID, "x"), post(X_ID, source="x"), True),
        (Deletion.of_post(X_ID, "x"), post(X_ID, source="file"), True),
        (Deletion.of_post(X_ID, "x"), post("9", repost_of=X_ID), True),
        (Deletion.of_post(X_ID, "x"), post(X_ID[:-1] + "2", source="x"), False),
        (Deletion.of_post("20", "x"), post("20", source="x"), True),
        (Deletion.of_post("20", "x"), post("20", source="file"), False),
        (Deletion.of_post("20"), post("20", source="x"), True),
        (Deletion(mark=post().identity), post("7", repost_of="1"), True),
        (Deletion(mark=post().identity), post(text="another file's first row"), False),
        (Deletion.of_author("@Ana_B"), post(author="ana_b"), True),
        (Deletion.of_author("ana_b"), post(author="ben", original_author="Ana_B"), True),
        (Deletion.of_author("ana_b"), post(text="RT @ana_b: school closed"), True),
        (Deletion.of_author("ana_b"), post(author="ana_bc", text="thanks @ana_b"), False),
        (Deletion.of_author("did:plc:ana"), post(URI, source="bluesky"), True),
    ],
)
def test_what_a_deletion_covers(deletion, record, covered):
    assert deletion.covers(record) is covered


@pytest.mark.parametrize(
    ("raw", "deletion"),
    [
        (f'{{"id": {X_ID}, "text": "cut sh', Deletion.of_post(X_ID)),
        ('{"text": "cut", "id": "p7", "au', Deletion.of_post("p7")),
        ('p7,"a stray " quote",Ana Bell', Deletion.of_post("p7")),
        ('p7,"a stray " quote",Ana Bell', Deletion.of_author("ana bell")),
        ('{"user": {"screen_name": "Ana_B"', Deletion.of_author("ana_b")),
        (json.dumps({"did": "did:plc:ana", "commit": {"rkey": "3k"}}), Deletion.of_post(URI)),
    ],
)
def test_a_broken_record_is_known_by_what_it_holds(raw, deletion):
    assert deletion.mark in marks_in(raw)
    assert deletion.mark not in marks_in('{"id": "p8", "text": "p7 is another post", "au')


def test_an_authors_post_takes_its_reposts_with_it(tmp_path):
    memory = Forgotten(LocalFolder(tmp_path))
    memory.add([Deletion.of_author("ana")])
    repost, other = post("2", repost_of="1", author="ben"), post("3", author="ben")
    assert memory.screen([repost, post(author="ana"), other], marks_of) == [other]
    memory.save()
    assert Forgotten(LocalFolder(tmp_path)).covers(post("4", repost_of="1"))


@settings(max_examples=10)
@given(st.lists(st.tuples(st.integers(0, 1), st.lists(st.binary(min_size=16, max_size=16))), max_size=40))
def test_two_writers_lose_no_mark_and_invent_none(tmp_path_factory, saves):
    folder = LocalFolder(tmp_path_factory.mktemp("events"))
    writers = [Forgotten(folder), Forgotten(folder)]
    for writer, marks in saves:
        writers[writer].refresh()
        writers[writer].add(Deletion(mark=mark.hex()) for mark in marks)
        writers[writer].save()
    saved = {mark.hex() for _, marks in saves for mark in marks}
    near = {mark[:-2] + end for mark in saved for end in ("00", "01")}
    assert Forgotten(folder).among(saved | near) == saved


def test_notices_take_bounded_space_and_never_push_out_a_request(tmp_path):
    memory = Forgotten(LocalFolder(tmp_path), limit=200)
    memory.add([Deletion(mark=post().identity, requested=True)])
    for start in range(10, 1010, 5):
        memory.add(Deletion.of_post(str(number)) for number in range(start, start + 5))
        memory.save()
    files = list(tmp_path.rglob("*.marks"))
    assert len(files) < 20 and sum(file.stat().st_size for file in files) < 400 * 16
    memory = Forgotten(LocalFolder(tmp_path))
    assert all(memory.covers(post(str(number))) for number in (1, *range(850, 1010)))
    assert not memory.covers(post("10"))


def test_a_damaged_memory_is_refused(tmp_path):
    memory = Forgotten(LocalFolder(tmp_path))
    memory.add([Deletion.of_post("1")])
    memory.save()
    (file,) = tmp_path.rglob("*.marks")
    file.write_bytes(file.read_bytes()[:-1])
    with pytest.raises(StateError, match="damaged"):
        Forgotten(LocalFolder(tmp_path))
