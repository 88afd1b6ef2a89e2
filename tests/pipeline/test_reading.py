import gzip
import json
from datetime import UTC, datetime
from pathlib import Path

import pytest
from samples import as_jsonl, posts

from tidings.pipeline import InputError, read_posts

pytestmark = pytest.mark.usefixtures("workdir")

GOOD = b'{"id": "1", "text": "fine"}\n'


def read(content: bytes | str, **limits):
    Path("input").write_bytes(content if isinstance(content, bytes) else content.encode())
    set_aside = []
    return list(read_posts("input", on_set_aside=set_aside.append, **limits)), set_aside


def read_one(**fields):
    (post,), set_aside = read(json.dumps({"text": "hello"} | fields))
    assert not set_aside
    return post


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "content",
    [
        '\n{"id": 1236331086143033345, "text": "café, ok", "created_at": "2020-03-07", "x": [1]}\r\n\r\n',
        'id,text,created_at,x\r\n1236331086143033345,"café, ok",2020-03-07,1\r\n,,,\r\n',
        'created_at, id, text\n2020-03-07, 1236331086143033345, "café, ok"\n',
        "Created At;ID;Text\r2020-03-07;1236331086143033345;café, ok",
        "id\ttext\tcreated_at\n1236331086143033345\tcafé, ok\0\t2020-03-07\n",
    ],
)
def test_the_format_is_told_by_content(content, encoding, pack):
    (post,), set_aside = read(pack(content.encode(encoding)))
    assert (post.id, post.text, post.time_precision) == ("1236331086143033345", "café, ok", "day")
    assert not set_aside


@pytest.mark.parametrize(
    ("given", "understood"),
    [
        ("Q&amp;A &lt;3 &#39;x&#x27;", "Q&A <3 'x'"),
        ("&amp;amp;", "&amp;"),
        ("example.org/?a=1&copy=2&notit; AT&T", "example.org/?a=1&copy=2&notit; AT&T"),
        ("half \ud83d, whole \ud83d\ude37", "half \ufffd, whole 😷"),
        ("a\0b", "ab"),
    ],
)
def test_text_is_decoded_once(given, understood):
    assert read_one(text=given).text == understood


def test_a_record_with_a_schema_is_not_decoded_again():
    assert read_one(schema=1, text="&amp;").text == "&amp;"


@pytest.mark.parametrize(
    "spelling",
    [
        "2020-03-07T06:41:15Z",
        "2020-03-07 06:41:15",
        "2020/3/7 6:41:15",
        "2020-03-07T08:41:15+02:00",
        "2020-03-07 06:41:15 UTC",
        "Sat Mar 07 01:41:15 -0500 2020",
        1583563275,
        1583563275000,
    ],
)
def test_times_become_utc(spelling):
    post = read_one(created_at=spelling)
    assert (post.created_at, post.time_precision) == (datetime(2020, 3, 7, 6, 41, 15, tzinfo=UTC), "second")


def test_a_missing_time_is_null_and_a_missing_id_is_stable():
    assert read_one(created_at="").created_at is None
    assert read_one().id == read_one(id=None).id != read_one(text="other").id
    assert read_one(author="a").id != read_one(author="b").id


def test_optional_fields_pass_through():
    details = {"source": "s", "author": "a", "lang": "en", "url": "u", "place": "p", "repost_of": "7"}
    post = read_one(**details)
    assert {name: getattr(post, name) for name in details} == details
    assert read_one(place={"name": "p"}).place is None


@pytest.mark.parametrize("position", [0, 1, 2])
@pytest.mark.parametrize(
    ("line", "reason"),
    [
        (b'{"id": "2", "text": "cut', "not valid JSON"),
        (b"plain words", "not valid JSON"),
        (b"[1, 2]", "not a JSON object"),
        pytest.param(b"[" * 100_000, "nested too deeply", id="deep"),
        (b'{"id": "2"}', "no `text` field"),
        (b'{"text": ""}', "empty or blank"),
        (b'{"text": " \\n\\u0000"}', "empty or blank"),
        (b'{"text": null}', "empty or blank"),
        (b'{"text": ["a"]}', "neither a string nor a number"),
        (b'{"text": "a", "schema": 2}', "reads schema 1"),
        (b'{"text": "a", "created_at": "2020-02-30"}', "not a time"),
        (b'{"text": "a", "created_at": "0001-01-01T00:00+05:00"}', "not a time"),
        pytest.param(b'{"text": "%s"}' % (b"a" * 2**20), "--max-post-chars", id="megabyte"),
    ],
)
def test_a_bad_line_is_set_aside_and_the_rest_goes_on(line, reason, position):
    found, (record,) = read(GOOD * position + line + b"\n" + GOOD * (2 - position))
    assert len(found) == 2
    assert (record.file, record.line, record.raw) == ("input", position + 1, line.decode())
    assert reason in record.reason


def test_bytes_of_an_unknown_encoding_are_kept_as_escapes():
    found, (record,) = read('{"text": "Маски"}\n'.encode("cp1251") + GOOD)
    assert len(found) == 1
    assert "--encoding" in record.reason
    assert record.raw == r'{"text": "\xcc\xe0\xf1\xea\xe8"}'


@pytest.mark.parametrize("content", ['{"text": "%s"}\n{"text": "ok"}\n', 'text\n"%s"\nok\n'])
def test_a_line_over_the_record_limit_is_skipped_whole(content):
    found, (record,) = read(content % ("a" * 50_000), max_record_chars=100)
    assert [post.text for post in found] == ["ok"]
    assert "--max-record-chars" in record.reason


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        ('2,"never closed', "not valid CSV"),
        ('2,"a "quote" inside"', "not valid CSV"),
        ("2,one,too many", "3 fields"),
        ("2", "1 fields"),
        pytest.param("2," + "a" * 2**20, "--max-post-chars", id="megabyte"),
    ],
)
def test_a_bad_row_costs_only_itself(row, reason):
    found, (record,) = read(f'id,text\n1,"two\nlines"\n{row}\n3,plain\n4,"quoted"\n')
    assert [post.text for post in found] == ["two\nlines", "plain", "quoted"]
    assert (record.line, record.raw) == (4, row)
    assert reason in record.reason


def test_an_open_quote_holds_no_more_than_the_record_limit():
    found, (record,) = read('id,text\n1,"open\n' + "2,plain\n" * 100, max_record_chars=100)
    assert len(found) == 100
    assert "never closed" in record.reason


def test_a_cut_gzip_gives_what_it_has_and_says_where_it_ends():
    whole = gzip.compress(as_jsonl(posts(3000)).encode())
    found, (record,) = read(whole[: len(whole) // 2])
    assert 1000 < len(found) < 3000
    assert record.line == len(found) + 1
    assert "cut short" in record.reason


@pytest.mark.parametrize("content", [b"", b"\n \n", b"id,text\n", gzip.compress(b"", mtime=0)])
def test_a_file_with_no_records_is_no_error(content):
    assert read(content) == ([], [])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"id,kind\n1,text\n2,photo\n", "no column is named `text`.*id,kind"),
        (b'{"id": 1, "body": "a"}\n', "line 1: it has no `text` field, only id, body.*--text-column"),
        (b'{"id": 1, "hashtags": [{"text": "masks"}]}', "no `text` field"),
        (b"{'text': 'a'}\n", "line 1: it is not valid JSON"),
        (b"1236331086143033345\n1236331086143033346\n", "ids of posts.*--hydrate"),
        (b"tweet_id,date\n1236331086143033345,2020-03-07\n", "ids of posts.*--hydrate"),
        (b'{"data": [{"start": "2020", "tweet_count": 3}], "__twarc": {}}', "counts of posts"),
        (b'{"data": [{"start": "2020", "tweet_count": 3}], "meta": {}}', "counts of posts"),
        (b'window.YTD.direct_messages.part0 = [{"text": "private"}]', "data/tweets.js"),
        (b"<!DOCTYPE html>\n<p>Sign in</p>", "web page"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1", "save it as xlsx"),
        (b"PK\x03\x04 cut", "zip file is cut short"),
        (b"PAR1\x15 cut", "parquet file is cut short"),
        (bytes(range(256)), "not text"),
        (b"text,Text\na,b\n", "more than one column"),
        (b"\x89PNG\r\n", "not a file of posts"),
        (b"\x1f\x8b\x08", "cut short"),
    ],
)
def test_a_file_with_no_usable_text_is_refused(content, message):
    with pytest.raises(InputError, match=message):
        read(content)
