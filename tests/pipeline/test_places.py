import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import write_jsonl

from tidings.model import Detection, Span
from tidings.pipeline.errors import InputError
from tidings.pipeline.places.gazetteer import Place, gazetteer, parse_place, place_name
from tidings.pipeline.places.resolve import locate


def located(marked: str, own: str | None = None) -> str:
    """`[words]` is the predicate, and `{CONCEPT words}` the subject."""
    text = re.sub(r"[\[\]}]|\{\w+ ", "", marked)

    def span(concept, words):
        return Span(concept, words, text.index(words), text.index(words) + len(words))

    subject = re.search(r"\{(\w+) (.*?)}", marked)
    predicate = span("CLOSE", re.search(r"\[(.*?)]", marked)[1])
    place = locate(
        text, own, Detection("CLOSE", 1, True, subject and span(*subject.groups()), predicate, None)
    )
    return "/".join(filter(None, place or ()))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Schools in Bergamo are [closed]", "IT/Lombardy"),
        ("Schools [closed] across the U.K. today", "GB"),
        ("#NewYork [closes] its bars", "US/New York"),
        ("New Mexico [closes] its bars", "US/New Mexico"),
        ("Bars [closed] in Sao Paulo", "BR/São Paulo"),
        ("Bars [closed] in Paris", "FR/Île-de-France"),
        ("Bars [closed] in Paris, Texas", "US/Texas"),
        ("Bars [closed] in Portland, OR", "US/Oregon"),
        ("Bars [closed] in Reading, England", "GB/England"),
        ("Bars [closed] in Washington, D.C.", "US/District of Columbia"),
        ("Bars [closed] in Washington", "US"),
        ("Bars [closed] in Georgia, says the mayor of Atlanta", "US/Georgia"),
        ("Bars [closed] in Ohio and Texas", "US"),
        ("{PLACE Turkey} [closes] its borders", "TR"),
        ("{PLACE Spain} [closes] its bars, a week after Italy did", "ES"),
        ("Italy [closed] its bars. Spain is still thinking.", "IT"),
        ("Kenya update\nThree schools [closed]", "KE"),
    ],
)
def test_the_place_that_an_event_names(text, expected):
    assert located(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "{PLACE Georgia} [closes] its bars",
        "Bars [closed] in Reading",
        "Bars [closed] in Punjab",
        "Reading rooms are [closed]",
        "Denzel Washington [closed] his school",
        "We [donated] Turkey and ham",
        "Jordan [closed] the shop",
        "They [closed] it on us, with nowhere to go",
        "Schools [closed] in the province",
        "School [closed] over the Wuhan virus, says the New York Times",
        "The shop [closed] when he came back from Italy and Spain",
        "Bars [closed] in Italy and Spain",
        "The shop [closed] https://example.org/Italy @Spain",
        "The shop [closed] #China #covid",
        "Schools in Fennisby are [closed]",
    ],
)
def test_no_place_when_unsure(text):
    assert located(text) == ""


@pytest.mark.parametrize(
    ("own", "expected"),
    [
        ("Marlow, OK", "US/Oklahoma"),
        ("Georgia, USA", "US/Georgia"),
        ("Leeds, England", "GB/England"),
        ("Fennisby, Canada", "CA"),
        ("Lagos, Nigeria", "NG/Lagos"),
        ("Georgia", ""),
        ("Paris, Averlund", ""),
    ],
)
def test_else_the_posts_own_place(own, expected):
    assert located("Our school [closed]", own) == expected
    assert located("Schools [closed] in Kerala", own) == "IN/Kerala"


def test_the_posts_own_place_settles_a_doubt_but_does_not_replace_a_name():
    assert located("Bars [closed] in Georgia", "Miami, FL") == "US/Georgia"
    assert located("Bars [closed] in Georgia", "Lagos, Nigeria") == ""


@given(
    st.lists(st.sampled_from(["in ", "Georgia", ", ", "OR", "#", ". ", "U.S.", "İ", " ", "\n"]) | st.text())
)
def test_any_text_gives_a_known_country_or_none(pieces):
    text = "closed " + "".join(pieces)
    place = locate(text, text[7:], Detection("CLOSE", 1, True, None, Span("CLOSE", "closed", 0, 6), None))
    assert place is None or place.country in gazetteer().countries


def test_every_place_that_an_event_can_get_can_be_asked_for_by_its_name():
    known = gazetteer()
    places = {meaning.place for key in known.names for meaning in known.get(key).meanings}
    assert len(places) > 3000
    for place in places:
        assert parse_place(place_name(*place) if place.region else place.country) == place


def test_a_filter_takes_names_and_codes_and_explains_the_rest():
    assert parse_place("italy") == parse_place("it") == Place("IT")
    assert parse_place("UK") == Place("GB")
    assert parse_place("Mexico") == Place("MX")
    assert parse_place("punjab, IN") == Place("IN", "Punjab")
    for text, advice in [("Georgia", '"GE"'), ("Leeds", "England, United Kingdom"), ("Itlay", '"Italy"')]:
        with pytest.raises(InputError, match=advice):
            parse_place(text)


def test_a_run_stores_places(cli):
    posts = [{"text": "A school closed in Milan"}, {"text": "Our school closed", "place": "Austin, TX"}]
    cli("run", write_jsonl("posts.jsonl", posts))
    assert [event["region"] for event in cli("events", "--place", "Italy", "--json").records] == ["Lombardy"]
    assert "Texas, United States" in cli("events", "--place", "Texas").out
