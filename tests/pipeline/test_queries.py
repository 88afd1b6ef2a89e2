import csv
import io
import random
from collections import Counter
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
import samples
from hypothesis import given
from hypothesis import settings as examples
from hypothesis import strategies as st
from msgspec.structs import replace

from tidings.config.settings import load_settings
from tidings.pipeline.errors import StateError
from tidings.pipeline.parquet import write_events
from tidings.pipeline.queries.events import find_events, open_events_store
from tidings.pipeline.queries.export import EVENT_COLUMNS, to_csv
from tidings.pipeline.queries.filters import Filter
from tidings.pipeline.queries.store import EventStore
from tidings.pipeline.queries.trends import find_trends
from tidings.pipeline.state.store import open_store

MARCH = datetime(2020, 3, 1, tzinfo=UTC)
TEXTS = ["Masks, 100% free", "no masks", "ÉCOLE fermée", "a_b (c)", "it's '; --"]


def varied(count: int) -> list:
    chance = random.Random(1)
    return [
        replace(
            event,
            text=chance.choice(TEXTS),
            score=chance.choice([0.5, 0.7, 0.9]),
            created_at=chance.choice([None, *(MARCH + timedelta(hours=12 * n) for n in range(8))]),
            **chance.choice([{}, {"country": "IT"}, {"country": "IT", "region": "Lombardy"}]),
        )
        for event in samples.events(count)
    ]


EVENTS = varied(120)


def write(folder, name, events):
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / ".draft").open("wb") as file:
        write_events(file, events)
    (folder / ".draft").replace(folder / name)


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("queries") / "it's [x]=1*"
    in_order = sorted(EVENTS[:90], key=lambda event: event.created_at or MARCH - timedelta(days=1))
    for number in range(9):  # so that a search can leave the older files out
        write(folder, f"part-{number:08}.parquet", in_order[10 * number :][:10])
    write(folder / "copied", "more.parquet", EVENTS[90:])
    with closing(EventStore(folder)) as opened:
        yield opened


FILTERS = st.builds(
    Filter.parse,
    pattern=st.sampled_from([None, "* DONATE *", "school close", "CLOSE", "* CLOSE"]),
    since=st.sampled_from([None, "2020-03-02", "2020-03-01T13:00+01:00"]),
    until=st.sampled_from([None, "2020-03-03", "2020-03-03T12:00"]),
    words=st.sampled_from([None, "MASKS", "masks -no", '"100% free"', "école", "(c", "_", "';", "."]),
    min_score=st.sampled_from([None, 0, 0.7]),
    place=st.sampled_from([None, "Italy", "Lombardy"]),
)


@examples(max_examples=40)
@given(FILTERS, st.sampled_from([None, 1, 7, 115]), st.sampled_from([0, 3]))
def test_duckdb_agrees_with_python(store, wanted, limit, skip):
    matching = [event for event in EVENTS if wanted.matches(event)]
    matching.sort(key=lambda one: (-one.created_at.timestamp() if one.created_at else 0, one.id))
    assert list(find_events(store, wanted, limit, skip)) == matching[skip:][:limit]
    trends = find_trends(store, wanted, 5)
    assert {one.type: one.total for one in trends.types} == Counter(event.type for event in matching)
    steps = Counter(
        (event.created_at - trends.start).total_seconds() // trends.step_seconds
        for event in matching
        if event.created_at
    )
    assert {number: count for number, count in enumerate(trends.counts) if count} == steps
    assert trends.undated == len(matching) - steps.total()


def test_a_page_is_full_even_if_events_are_deleted_while_it_is_found(tmp_path, monkeypatch):
    newest_first = [replace(e, created_at=MARCH - timedelta(n)) for n, e in enumerate(EVENTS[:6])]
    write(tmp_path, "a.parquet", newest_first)

    def then_delete_the_newest(*arguments, rows=EventStore.rows):
        found = rows(*arguments)
        write(tmp_path, "a.parquet", newest_first[1:])
        return found

    monkeypatch.setattr(EventStore, "rows", then_delete_the_newest)
    with closing(EventStore(tmp_path)) as store:
        assert list(find_events(store, Filter(), 3)) == newest_first[1:4]


def test_what_users_write_for_times_and_words():
    wanted = Filter.parse(since="2020-03-01", until="2020-03-01", words='a "b c" -d -"e f"')
    assert (wanted.since, wanted.until) == (MARCH, MARCH + timedelta(days=1))
    assert (wanted.words, wanted.without_words) == (("a", "b c"), ("d", "e f"))
    assert round((datetime.now(UTC) - Filter.parse(since="2d").since) / timedelta(days=1)) == 2


def test_posts_with_only_a_day_are_counted_by_the_day(tmp_path):
    days = [
        replace(e, created_at=MARCH + timedelta(n), time_precision="day") for n, e in enumerate(EVENTS[:2])
    ]
    write(tmp_path, "a.parquet", days)
    with closing(EventStore(tmp_path)) as store:
        assert find_trends(store, Filter(), 0).counts == [1, 1]


@pytest.mark.parametrize("when", ["before the read", "after the read"])
@pytest.mark.parametrize("change", ["merge begun", "merged", "rewritten"])
def test_a_query_survives_a_change_of_files(tmp_path, change, when):
    write(tmp_path, "part-00000001.parquet", EVENTS[:2])
    write(tmp_path, "part-00000002.parquet", EVENTS[2:4])
    changes = []

    def change_once():
        if not changes and change == "rewritten":
            write(tmp_path, "part-00000001.parquet", EVENTS[1:2])
        elif not changes:
            write(tmp_path, "_part-00000001-00000002.merged", EVENTS[:4])
            (tmp_path / "part-00000001.parquet").unlink()
            if change == "merged":
                (tmp_path / "part-00000002.parquet").unlink()
                next(tmp_path.glob("_*")).rename(tmp_path / "part-00000001-00000002.parquet")
        changes.append(change)

    def question(connection):
        if when == "before the read":
            change_once()
        found = connection.execute("SELECT post_id FROM events ORDER BY 1").fetchall()
        change_once()
        return "".join(post_id for (post_id,) in found)

    with closing(EventStore(tmp_path)) as store:
        assert store.ask(question) == ("123" if change == "rewritten" else "0123")


def test_events_are_seen_once_on_their_way_from_the_ledger_to_a_file(workdir):
    settings = load_settings()
    with open_store(settings) as state, closing(open_events_store(settings)) as store:
        state.ledger.record([], EVENTS[:3], [])
        assert set(find_events(store, Filter())) == set(EVENTS[:3])
        version = store.version()
        assert store.version() == version
        write(state.events_folder, "part-00000001.parquet", EVENTS[:2])
        assert Counter(find_events(store, Filter())) == Counter(EVENTS[:3])
        assert store.version() > version


def test_a_damaged_file_is_named(tmp_path):
    (tmp_path / "part-00000001.parquet").write_bytes(b"PAR1 cut short")
    with closing(EventStore(tmp_path)) as store, pytest.raises(StateError, match="part-00000001"):
        list(find_events(store, Filter()))


def test_duckdb_fetches_no_extension(store):
    query = "SELECT value FROM duckdb_settings() WHERE name LIKE 'auto%_known_extensions'"
    assert store.ask(lambda connection: connection.execute(query).fetchall()) == [("false",), ("false",)]


def exported(event, delimiter=",") -> list[list[str]]:
    data = b"".join(to_csv([event], EVENT_COLUMNS))
    assert data.startswith(b"\xef\xbb\xbf")
    return list(csv.reader(io.StringIO(data.decode("utf-8-sig"), newline=""), delimiter=delimiter))


@given(st.text('=+-@ \t\r\n",;a1é', min_size=1))
def test_no_cell_is_a_formula_whichever_separator_excel_expects(text):
    event = replace(EVENTS[0], text=text, author=text)
    header, row = exported(event)
    assert row[header.index("text")].replace("'", "") == text
    for delimiter in ",;":
        cells = [cell for row in exported(event, delimiter) for cell in row]
        assert not any(cell.lstrip(" ").startswith(tuple("=+-@")) for cell in cells)


@pytest.mark.parametrize(
    ("post_id", "cell"),
    [("1239876543210987654", "'1239876543210987654"), ("007", "'007"), ("12e34", "'12e34"), ("12", "12")],
)
def test_an_id_that_excel_would_change_is_marked_as_text(post_id, cell):
    assert dict(zip(*exported(replace(EVENTS[0], post_id=post_id)), strict=True))["post_id"] == cell


def test_the_command_prints_three_forms(cli):
    cli("run", samples.write_jsonl("posts.jsonl", [*samples.posts(40), {"text": "\x1b[2J school closed"}]))
    table = cli("events")
    assert len(table.out.splitlines()) == 31
    assert "There are more" in table.err
    assert "\\x1b[2J school" in cli("events", "--words", "2J").out
    assert len(cli("events", "--json").records) == 41
    assert len(cli("events", "* DONATE *", "--csv", "--limit", "5").out.splitlines()) == 6
    none = cli("events", "--since", "2021-01-01")
    assert (none.code, none.out) == (0, "")
    assert "No event" in none.err


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ([], "start with `tidings run`"),
        (["--since", "March"], "write 2020-03-16"),
        (["--until", "9999-12-31"], "is not a time"),
        (["--since", "2021-01-01", "--until", "2020-01-01"], "swap them"),
        (["--min-score", "nan"], "between 0 and 1"),
        (["a'b"], "is not a pattern"),
        (["--json", "--csv"], "not both"),
        (["--output", "s3://bucket"], "copy the files"),
    ],
)
def test_the_command_says_what_is_wrong(cli, arguments, advice):
    result = cli("events", *arguments)
    assert result.code == 2
    assert advice in result.err
