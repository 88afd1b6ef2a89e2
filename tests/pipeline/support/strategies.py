"""Hypothesis strategies for posts and for damaged files."""

from datetime import UTC

from hypothesis import strategies as st

from tidings.pipeline import Post

_awkward = st.sampled_from(
    ['"', ",", "\n", "\r\n", "\t", "\\", "&amp;", "&", "😷", "\u2028", "\x85", " ", "{"]
)
_characters = st.characters(codec="utf-8", exclude_characters="\0\ufeff")

texts = st.lists(_awkward | st.text(_characters, max_size=8), max_size=8).map("".join).filter(str.strip)

posts = st.builds(
    Post,
    id=st.integers(0, 10**25).map(str) | texts,
    text=texts,
    created_at=st.none() | st.datetimes(timezones=st.just(UTC)),
    author=st.none() | texts,
    place=st.none() | texts,
)

_fragments = st.sampled_from(
    [b'{"text":', b'"', b"}", b"[", b",", b"\n", b"\r", b"\0", b"\xff", b"\\ud83d", b'"id":', b"1e999", b"a"]
)
noise = st.lists(_fragments | st.binary(max_size=6), max_size=30).map(b"".join)
file_starts = st.sampled_from(
    [b"", b"id,text\n", b'{"text":"a"}\n', b"\x1f\x8b", b"\xff\xfe", b"\xef\xbb\xbf"]
)
