import csv
import io
import json
import random
import tempfile
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path

import exports
import msgspec
import pytest
import reading
import strategies
from hypothesis import given, settings
from hypothesis import strategies as st
from mutations import mutate

from tidings.pipeline import InputError, read_posts
from tidings.pipeline.records import to_json
from tidings.pipeline.sources.dates import Time, parse_time
from tidings.pipeline.sources.formats.json_lines import json_line_rows
from tidings.pipeline.sources.formats.text import Line

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # generated files earn many notes

EXPORTS = list((exports.POSTS_OF_X | exports.REPOSTS_OF_X | exports.OTHERS).values())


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


@given(
    st.lists(strategies.posts, min_size=1, max_size=4),
    st.sampled_from([None, 0, 2]),
    st.sampled_from(["utf-8", "utf-16"]),
    st.integers(65_400, 65_600) | st.just(0),
)
def test_an_array_gives_its_posts_wherever_the_readers_buffer_ends(posts, indent, encoding, padding):
    records = msgspec.to_builtins(posts)
    records[0]["padding"] = "x" * padding
    assert read(json.dumps(records, indent=indent, ensure_ascii=False).encode(encoding)) == (posts, [])


@settings(max_examples=500)
@given(st.sampled_from(EXPORTS), st.integers(0, 2**32))
def test_a_damaged_export_gives_storable_records_or_a_refusal(export, seed):
    with suppress(InputError):
        found = reading.read(mutate(export, EXPORTS, random.Random(seed)))
        assert read(as_lines(found.posts)) == (found.posts, [])
        assert json.loads(to_json([found.set_aside, found.deletions, found.messages]))


@given(
    st.datetimes(datetime(1990, 1, 1), datetime(2060, 1, 1)),
    st.integers(-48, 56),
    st.sampled_from(
        [
            ("%Y/%m/%d %H:%M:%S %z", None),
            ("%a %b %d %H:%M:%S %z %Y", None),
            ("%d %B %Y, %I:%M:%S %p %z", None),
            ("%d.%m.%Y %H:%M:%S%z", "dmy"),
            ("%m/%d/%y %I:%M:%S %p %z", "mdy"),
        ]
    ),
)
def test_a_time_survives_any_spelling_and_zone(time, quarter_hours, spelling):
    time = time.replace(microsecond=0, tzinfo=timezone(timedelta(minutes=15 * quarter_hours)))
    pattern, order = spelling
    assert parse_time(time.strftime(pattern), order) == Time(time.astimezone(UTC), "second")


@given(st.integers(0, 10**25))
def test_an_id_keeps_every_digit(number):
    for save in (exports.as_lines, exports.as_csv):
        assert read(save({"id": number, "text": "a"}))[0][0].id == str(number)


@given(
    st.dictionaries(st.text(max_size=3), st.none() | st.text(st.characters(), max_size=8), max_size=3),
    st.booleans(),
    st.sampled_from(["", " \r\n", ",", "}", '{"a": "b"}']),
)
def test_a_line_reads_the_same_by_the_quick_way_and_after_a_line_that_rules_it_out(record, escaped, end):
    line = Line(2, json.dumps(record, ensure_ascii=escaped) + end)
    assert list(json_line_rows("", [line])) == list(json_line_rows("", [Line(1, '{"a": 1}'), line]))[1:]
