import random

import pytest
from findings import analysed, analysis_in, at, event, spread
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from tidings.model import Span
from tidings.pipeline.analysis.names import named_subject
from tidings.pipeline.analysis.wording import Wording
from tidings.pipeline.forgetting.retention import without_text
from tidings.pipeline.queries.filters import Filter
from tidings.pipeline.queries.findings import find_stories

GIFT, TALLY = "COMPANY DONATE PPE", "PLACE REPORT CASES"
AWKWARD = "aB1 _#@.'-:…é\n"
NEWS = "[Marlow Foods] [donated] 5,000 masks to the hospital on the hill this morning"


def stories(state, events=(), **wanted):
    analysed(state, events)
    return list(find_stories(state, Filter.parse(**wanted)))


def sizes(state, events):
    return [(story.reports, story.posts) for story in stories(state, events)]


def test_reports_of_one_named_subject_form_a_story_and_copies_count_once(tmp_path):
    first = event(NEWS, 0, GIFT, author="ann", country="GB")
    reports = [
        first,
        event("So kind: [Marlow] [gave] us boxes of them", 3, GIFT, author="bo", country="GB"),
        event("Thank you [@MarlowFoods] for [donating] today", 5, GIFT, author="Ann"),
    ]
    copies = [
        event(f"RT @ann: {NEWS[:60]}…", 1, GIFT, author="cy"),
        event(f"Wow. {NEWS} https://t.co/abc #kind", 2, GIFT, author="di"),
        event("[They] [gave] in other words", 6, GIFT, author="ed", repost_of=first.post_id),
    ]
    others = [
        event("[Oakhaven Mills] [donated] 5,000 masks to the hospital on the hill this morning", 1, GIFT),
        event("[Marlow Foods] [closed] its shop", 1, "COMPANY CLOSE"),
        event("[Marlow Foods] will [give] again", 24 * 9, GIFT),
        event("I wish [Marlow Foods] would [give] more", 2, GIFT, actual=False),
    ]
    (story,) = stories(tmp_path, reports + copies + others)
    assert (story.subject, story.reports, story.posts, story.authors) == ("Marlow Foods", 3, 6, 2)
    assert (story.start, story.end, story.country) == (at(0), at(6), "GB")
    assert (story.first_post, story.last_post) == (first.post_id, copies[-1].post_id)
    assert story.examples == reports
    assert stories(tmp_path, reports) == [story]
    assert stories(tmp_path, pattern="* DONATE *", words="boxes", place="GB", since="2021-03-01T05:00")
    for wanted in ({"pattern": "* CLOSE"}, {"words": "gloves"}, {"place": "IT"}, {"since": "2021-03-02"}):
        assert not stories(tmp_path, **wanted)


@pytest.mark.parametrize(
    ("marked", "name"),
    [
        ("[I] [did]", None),
        ("[My Mum] [did]", None),
        ("[Schools] [did]", None),
        ("All [SCHOOLS] [did]", None),
        ("Closing [schools] [did]", None),
        ("now Oakhaven [schools] [did]", "Oakhaven schools"),
        ("Harbour Lights [Festival] [did]", "Harbour Lights Festival"),
        ("[Marlow] [did]", "Marlow"),
    ],
)
def test_a_generic_subject_is_no_name(marked, name):
    found = named_subject(event(marked, 0))
    assert (found and found.text) == name


def test_like_words_about_different_people_or_towns_are_different_happenings(tmp_path):
    people = [event(f"My [{who}] [tested] positive today", 1, "PERSON TEST") for who in ("mum", "dad")]
    towns = [event(f"All [schools] are [closed] until further notice in {t}", 1) for t in ("Oakby", "Elmby")]
    assert sizes(tmp_path, people + towns) == []


def test_a_place_that_reports_every_day_has_a_story_for_each_tally(tmp_path):
    forms = "[Averlund] [reports] {} new COVID-19 cases in the past 24 hours", "[Averlund] [adds] {} cases"
    days = [(day, form.format(400 + day)) for day in range(4) for form in forms]
    assert sizes(tmp_path, [event(text, 24 * day, TALLY) for day, text in days]) == [(2, 2)] * 4


def test_a_name_that_is_always_in_the_news_does_not_make_an_endless_story(tmp_path):
    events = [event(f"[Marlow] [gave] {'abcdefghij'[n % 10] * (n + 2)}", 8 * n, GIFT) for n in range(30)]
    found = stories(tmp_path, events)
    assert sum(story.posts for story in found) == 30
    assert max((story.end - story.start).days for story in found) == 3


@pytest.mark.parametrize("seed", range(3))
def test_the_order_of_arrival_does_not_matter(tmp_path, seed):
    events = [event(f"[Marlow] [gave] {word}", hours, GIFT) for word, hours in (("up", 20), ("in", 40))]
    events += spread(4, 0, 2, "[Marlow] [gave] away all of the masks that it had", type=GIFT)
    with analysis_in(tmp_path) as analysis:
        for one in random.Random(seed).sample(events, len(events)):
            analysis.add([one], [])
            analysis.publish()
    (story,) = stories(tmp_path)
    assert (story.reports, story.posts, story.examples) == (3, 6, [events[2], *events[:2]])


def test_posts_without_a_time_or_without_their_text_still_form_stories(tmp_path):
    (story,) = stories(tmp_path / "undated", [event(NEWS, None, GIFT), event("[Marlow] [gave]", None, GIFT)])
    assert (story.reports, story.start) == (2, None)
    assert sizes(tmp_path / "bare", list(map(without_text, spread(3, 0, 1, NEWS, type=GIFT)))) == [(1, 3)]


def test_a_story_keeps_its_examples_once_old_events_are_no_longer_whole(tmp_path, monkeypatch):
    monkeypatch.setattr("tidings.pipeline.analysis.members._WHOLE_EVENTS", 3)
    early = [event(NEWS, 0, GIFT), event("[Marlow] [gave] lots", 1, GIFT)]
    analysed(tmp_path, early)
    analysed(tmp_path, [*spread(5, 2), late := event("[Marlow Foods] [gives] so much", 4, GIFT)])
    assert stories(tmp_path)[0].examples == [*early, late]


@given(st.text(AWKWARD, max_size=40), st.text(AWKWARD, max_size=8), st.integers(0, 99))
def test_any_text_is_a_copy_of_itself(text, subject, start):
    one = replace(event(None, 0), text=text, subject=Span("PERSON", subject, start, start + len(subject)))
    assert Wording.of(one).is_copy_of(Wording.of(one))
