import csv
import io
import json
import tempfile
from contextlib import suppress
from pathlib import Path

import msgspec
import strategies
from hypothesis import given
from hypothesis import strategies as st

from tidings.pipeline import InputError, read_posts
from tidings.pipeline.records import to_json


def read(content: bytes):
    set_aside = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "input"
        path.write_bytes(content)
        return list(read_posts(path, on_set_aside=set_aside.append)), set_aside


def as_lines(posts) -> bytes:
    return b"".join(to_json(post) + b"\n" for post in posts)


@given(st.lists(strategies.posts, max_size=4))
def test_posts_that_tidings_wrote_are_read_back_unchanged(posts):
    assert read(as_lines(posts)) == (posts, [])
    assert len(as_lines(posts).decode().splitlines()) == len(posts)


@given(st.lists(strategies.posts, max_size=4), st.sampled_from(",;\t"))
def test_csv_and_json_lines_give_the_same_posts(posts, separator):
    columns = ["id", "text", "created_at", "author"]
    records = [{name: msgspec.to_builtins(post)[name] for name in columns} for post in posts]
    table = io.StringIO(newline="")
    writer = csv.DictWriter(table, columns, delimiter=separator)
    writer.writeheader()
    writer.writerows(records)
    assert read(table.getvalue().encode())[0] == read("\n".join(map(json.dumps, records)).encode())[0]


@given(strategies.file_starts, strategies.noise)
def test_any_bytes_give_storable_records_or_a_refusal(start, noise):
    with suppress(InputError):
        posts, set_aside = read(start + noise)
        assert read(as_lines(posts)) == (posts, [])
        assert all(json.loads(to_json(record))["reason"] for record in set_aside)


@given(strategies.posts, strategies.noise, strategies.posts)
def test_noise_between_two_lines_loses_neither(first, noise, last):
    posts, _ = read(as_lines([first]) + noise + b"\n" + as_lines([last]))
    assert (posts[0], posts[-1]) == (first, last)
