"""What is read from Kafka and from users: anything at all, and no crash."""

from contextlib import suppress

import pytest
import strategies
from hypothesis import given
from hypothesis import strategies as st
from samples import events

from tidings.pipeline import InputError
from tidings.pipeline.errors import BadRecord
from tidings.pipeline.kafka.messages import Received, decode_post, event_message, post_message, rejection
from tidings.pipeline.parquet import to_table
from tidings.pipeline.patterns import Pattern
from tidings.pipeline.records import Dead, decode, decode_event, to_json

EVENT = to_json(events(1)[0])


@given(strategies.posts)
def test_a_post_survives_kafka(post):
    assert decode_post(post_message(post).value, 30_000) == post


def test_an_event_has_its_posts_key():
    post = decode_post(b'{"id": "0", "text": "it did"}', 100)
    assert event_message(events(1)[0]).key == post_message(post).key


@given(strategies.noise | strategies.noise.map(lambda text: b'{"id": "1", "text": "%s"}' % text))
def test_any_bytes_are_a_post_or_a_dead_record_that_says_if_it_is_whole(value):
    with suppress(BadRecord):
        post_message(decode_post(value, 100))
    dead = decode(rejection("infer", Received("topic", 0, 0, value), "why").value, Dead)
    assert dead.whole == (dead.raw.encode() == value)


def test_a_dead_record_always_fits_in_kafka():
    message = rejection("infer", Received("topic", 0, 0, b"\0" * 1_000_000), "why")
    assert (len(message.value) < 100_000, decode(message.value, Dead).whole) == (True, False)


@given(
    st.integers(0, len(EVENT)), st.integers(0, 3), strategies.noise | st.sampled_from([b"9" * 12, b"-", b""])
)
def test_an_event_that_is_accepted_can_be_stored(place, removed, inserted):
    with suppress(BadRecord):
        assert len(to_table([decode_event(EVENT[:place] + inserted + EVENT[place + removed :])])) == 1


@pytest.mark.parametrize(
    ("pattern", "matched"),
    [
        ("*", [0, 1, 2, 3]),
        ("* donate *", [0, 1, 2]),
        ("* DONATE", [1]),
        ("COMPANY *", [0, 1]),
        ("* * PPE", [0, 2]),
        ("SCHOOL CLOSE", [3]),
        ("CLOSE", []),
        ("* DON *", []),
    ],
)
def test_a_star_stands_for_any_concepts_or_none(pattern, matched):
    names = ["COMPANY DONATE PPE", "COMPANY DONATE", "DONATE PPE", "SCHOOL CLOSE"]
    assert [place for place, name in enumerate(names) if Pattern(pattern).matches(name)] == matched


@given(st.text("*Aß (.\\\n", max_size=8))
def test_any_text_is_refused_or_is_a_pattern_that_matches_itself(text):
    with suppress(InputError):
        pattern = Pattern(text)
        assert pattern.matches(pattern.text.replace("*", "ANY"))
