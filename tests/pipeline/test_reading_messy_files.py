"""Files as people save them."""

import json
from datetime import UTC, datetime

import pytest
from exports import ID, LINK, TIME, as_csv, as_lines, as_parquet, as_xlsx, x_id
from reading import read

from tidings.pipeline.errors import InputError
from tidings.pipeline.sources.limits import Limits

TABLE = 'id,date,text\n1,2020-03-25,"café \u2019open\u2019, at last"\n2,2020-03-26,second\n'
RECORDS = [{"id": 1, "date": "2020-03-25", "text": "café \u2019open\u2019, at last"}]
RECORDS += [{"id": 2, "date": "2020-03-26", "text": "second"}]
LINES = as_lines(*RECORDS).decode()
SAVED_AS = {
    **{name: TABLE.encode(name) for name in ("cp1252", "utf-16-le", "utf-16-be", "utf-32")},
    "title": "Posts, with their text, from March\n\n" + TABLE,
    "export details": "Content,All posts\nExported,2020-04-01\n,,\n" + TABLE,
    "groups above the header": "Post,,Content\n" + TABLE,
    "separator line": "sep=,\n" + TABLE,
    "fenced table": f"```csv\n{TABLE}```\n",
    "header again": TABLE.replace("\n2,", "\n\ufeffid,date,text\n2,"),
    "separator after the header": TABLE.replace("text\n", "text,\n"),
    "guarded ids": TABLE.replace("\n1,", "\n'1,").replace("\n2,", "\n2.0,"),
    "fenced lines": f"```json\n// March\n{LINES}```\n",
    "commas after lines": LINES.replace("}\n", "},\n"),
    "no line ends": LINES.replace("\n", ""),
    "a page a line": as_lines(RECORDS[:1], RECORDS[1:]),
    "indented objects": "\n".join(json.dumps(record, indent=4) for record in RECORDS),
    "wrapped": json.dumps({"count": 2, "results": RECORDS}, indent=2).encode("utf-16"),
    "keys in capitals": LINES.replace('"text"', '"Tweet Text"').replace('"id"', '"ID"'),
}


@pytest.mark.parametrize("way", SAVED_AS)
def test_a_file_as_people_save_it_reads_like_the_clean_one(way):
    found = read(SAVED_AS[way])
    assert (found.posts, found.set_aside) == (read(TABLE).posts, [])
    assert len(found.posts) == 2


def test_a_guess_at_the_encoding_is_said_and_can_be_overruled():
    assert "input:2: bytes that are not UTF-8 were read as Windows-1252" in read(b"text\ncaf\xe9").messages
    assert read("text\n学校が休校".encode("shift_jis"), encoding="shift_jis").texts == ["学校が休校"]
    assert read(b"text\nhalf \xf0\x9f\nwhole \xed\xa0\xbd\xed\xb8\xb7").texts == ["half \ufffd", "whole 😷"]


@pytest.mark.parametrize(
    ("table", "texts"),
    [
        (
            'id\ttext\n1\t"Open" at last\n2\t"Never closed\n3\tends so"\n',
            ['"Open" at last', '"Never closed', 'ends so"'],
        ),
        ('id,text\n1,"a \\"quote\\", escaped"\n', ['a "quote", escaped']),
        ("text\nOne column, with a comma\n", ["One column, with a comma"]),
        ("text\nb'caf\\xc3\\xa9 &amp;\\n\\'s'\n", ["café &\n's"]),
        ('["An array", "of texts"]', ["An array", "of texts"]),
        ("id,clean_text\n1,a\n", ["a"]),
        (
            "Masks, at last\nSchools shut, sadly\n\n[News] 5,000 gowns",
            ["Masks, at last", "Schools shut, sadly", "[News] 5,000 gowns"],
        ),
        ("Send me a\ntext\nwhen it opens", ["Send me a", "text", "when it opens"]),
    ],
)
def test_loose_tables_and_plain_text(table, texts):
    assert read(table).texts == texts


def test_flags_name_what_cannot_be_guessed():
    table = "key,when,who,body\n7,2020-03-25,wren,hello\n"
    with pytest.raises(InputError, match="--text-column"):
        read(table)
    with pytest.raises(InputError, match=r"`nope` \(--id-column\)"):
        read(table, text_column="body", id_column="nope")
    with pytest.raises(InputError, match="--text-column"):
        read("body\nhello\n", name="one column.csv")
    with pytest.raises(InputError, match="--encoding"):
        read(table, encoding="rot13")
    named = read(table, text_column="Body", id_column="key", date_column="when", author_column="who").posts
    assert [(post.id, post.created_at.day, post.author, post.text) for post in named] == [
        ("7", 25, "wren", "hello")
    ]
    headless = table.partition("\n")[2]
    assert read(headless, text_column="4", id_column="1", date_column="2", author_column="3").posts == named
    assert read(table, format="text").texts == table.splitlines()
    assert read('{"a": {"b": "deep"}}', text_column="a.b").texts == ["deep"]
    assert "`Post time`? (--date-column)" in read("Post time,text\n2020-03-25,a\n").messages
    assert read("A title\ntext\nhello\n", name="one column.csv").texts == ["hello"]
    assert "`tweet`, not `message`" in read("message,tweet\na,b\n").messages


def times(*dates: str, **options):
    found = read(as_csv(*({"date": date, "text": "a"} for date in dates)), **options)
    return [post.created_at for post in found.posts], found.messages


@pytest.mark.parametrize(
    "spelling",
    [
        *("25/03/2020 14:30:05", "3/25/2020 2:30:05 PM", "25.03.2020, 15:30:05 CET", "25 Mar 2020 14:30:05"),
        *("March 25, 2020 at 10:30:05 AM EDT", "Wed, 25 Mar 2020 14:30:05 GMT", "2020-03-25 20:00:05 +0530"),
        *("Wed Mar 25 2020 16:30:05 GMT+0200 (Eastern European Time)", "2:30:05 PM · Mar 25, 2020"),
        *(
            "43915.604224537",
            "1585146605000000",
            "1.585146605e+09",
            "20200325T143005Z",
            "2020-03-25 14:30:05 UTC",
        ),
    ],
)
def test_other_spellings_of_a_time(spelling):
    assert times(spelling)[0] == [TIME]


@pytest.mark.parametrize("spelling", ["March 25", "Mar 2020", "2020-03-25 14:30 IST", "3h ago", "13/13/2020"])
def test_what_a_date_leaves_open_is_not_filled_in(spelling):
    found, messages = times(spelling)
    assert (found, repr(spelling) in messages) == ([None], True)


def test_day_and_month_are_settled_by_the_file_or_the_flag_or_not_at_all():
    april, march = datetime(2020, 4, 3, tzinfo=UTC), datetime(2020, 3, 4, tzinfo=UTC)
    assert times(*["03/04/2020"] * 1500, "25/04/2020")[0][0] == april
    assert times("03/04/2020", "04/25/2020")[0][0] == march
    assert times("03/04/2020", date_order="dmy") == ([april], "")
    assert times("20-03-04", date_order="ymd") == ([march], "")
    assert "--date-order ymd" in times("20-03-04")[1]
    assert read(f"id,date,text\n{x_id(march)},03/04/2020,a").posts[0].created_at == march
    for others in ([], ["25/04/2020", "04/25/2020"]):
        found, messages = times("03/04/2020", *others)
        assert found[0] is None
        assert (
            "input:2: the date '03/04/2020' reads either way round" in messages and "--date-order" in messages
        )


def test_a_date_and_a_time_in_two_columns_are_joined():
    assert read("Date,Time,Text\n2020-03-25,14:30:05,a").posts[0].created_at == TIME


@pytest.mark.parametrize("save", [as_csv, as_lines, as_parquet, "xlsx"])
@pytest.mark.parametrize("rounded", ["1.24E+18", "1,24282E+18", float(ID), int(ID[:15] + "0000")])
def test_rounded_ids_are_warned_of_and_merge_nothing(save, rounded):
    records = [{"tweet_id": rounded, "text": text} for text in ("first", "second")]
    rows = [list(records[0]), *(list(record.values()) for record in records)]
    found = read(as_xlsx(Posts=rows) if save == "xlsx" else save(*records))
    assert len({post.identity for post in found.posts}) == 2
    assert "looks rounded" in found.messages and "2 in all" in found.messages


def test_a_link_restores_a_rounded_id_and_a_true_id_may_end_in_zeros():
    assert read(f"id,text,permalink\n1.24E+18,a,{LINK}").posts[0].id == ID
    found = read(f"tweet_id,text\n{ID},a\n{ID[:15]}0000,b\n1e+05,c")
    assert [(post.id, post.source) for post in found.posts[1:]] == [(ID[:15] + "0000", "x"), ("100000", "x")]
    assert not found.messages
    from_api = read(as_lines({"id_str": ID[:15] + "0000", "user": {}, "text": "a"}))
    assert (from_api.posts[0].source, from_api.messages) == ("x", "")
    assert read("tweet_id,text\n1240000000000000000,a").posts[0].created_at is None


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize(
    ("broken", "reason"),
    [
        ('"a" oops', "not valid JSON"),
        ("[" * 150 + "]" * 150, "100 levels"),
        (f'"{"a" * 200_000}"', "--max-record"),
    ],
    ids=["broken", "deep", "huge"],
)
def test_a_bad_object_of_an_array_costs_only_itself(indent, broken, reason):
    array = json.dumps(
        [{"text": "} first"}, {"text": "HERE", "x": {"text": "]"}}, {"text": "last"}], indent=indent
    )
    found = read(array.replace('"HERE"', broken), limits=Limits(100, 1000))
    assert found.texts == ["} first", "last"]
    assert [(record.line, reason in record.reason) for record in found.set_aside] == [
        (5 if indent else 1, True)
    ]


@pytest.mark.parametrize("cut", [1, 5])
def test_a_cut_array_gives_what_it_has_and_says_so(cut):
    found = read(json.dumps([{"text": "a"}] * 3)[:-cut])
    assert len(found.posts) == (3 if cut == 1 else 2)
    assert "cut short" in found.set_aside[-1].reason
