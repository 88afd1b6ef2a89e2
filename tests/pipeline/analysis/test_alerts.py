import math
import time

import pytest
from findings import analysed, analysis_in, at, event, spread, volume

from tidings.pipeline.analysis.baseline import Forecast
from tidings.pipeline.queries.filters import Filter
from tidings.pipeline.queries.findings import find_alerts
from tidings.pipeline.records import MinuteCount

COPIED = "The [school] by the river is [closed] until further notice"


def usual(hours=48, **fields):
    """Two reports an hour."""
    return spread(2 * hours, 0, hours, **fields)


def brief(alerts):
    return [(alert.type, alert.end, alert.observed) for alert in alerts]


def test_the_tail_is_a_negative_binomials():
    assert Forecast(1, 2).chance_of(5) == pytest.approx(0.5**5, rel=1e-3)  # geometric
    poisson = 1 - sum(math.exp(-2) * 2**k / math.factorial(k) for k in range(9))
    assert Forecast(2, 1).chance_of(9) == pytest.approx(poisson, rel=0.01)


def test_a_burst_alerts_once_and_again_after_the_cool_down(tmp_path):
    first, second = analysed(tmp_path, usual() + spread(60, 20, 3) + spread(20, 40), volume(0, 48))
    assert (first.kind, first.type, second.type) == ("spike", "SCHOOL CLOSE", "SCHOOL CLOSE")
    assert at(20) < first.end < at(21) and at(40) < second.end < at(41)
    assert first.observed >= 10 and first.expected == pytest.approx(2, abs=0.2) and len(first.examples) == 5
    assert list(find_alerts(tmp_path, Filter())) == [second, first]


@pytest.mark.parametrize("order", [1, -1])
def test_a_stream_in_either_order_alerts_as_a_file_does(tmp_path, order):
    events = usual(24) + spread(20, 20) + [event(None, 24 * 365 * 78), event(None, None)]
    counts = volume(0, 24) + volume(24 * 365 * 78, 1, 6)
    (expected,) = analysed(tmp_path / "file", events, counts)
    raised = []
    with analysis_in(tmp_path / "stream") as analysis:
        analysis.add(events[-2:], counts[-6:])
        for start in range(0, 24, 4)[::order]:
            analysis.add(
                [e for e in events[:-2] if at(start) <= e.created_at < at(start + 4)], volume(start, 4)
            )
            raised += analysis.judge()
    assert [(alert.type, abs((alert.end - expected.end).total_seconds()) < 600) for alert in raised] == [
        ("SCHOOL CLOSE", True)
    ]


@pytest.mark.parametrize(
    ("events", "counts"),
    [
        pytest.param(spread(100, 30, 1, COPIED), [], id="copies"),
        pytest.param(spread(30, 30, author="bot"), [], id="one author"),
        pytest.param(spread(18, 30), volume(30, 1, 9 * 120), id="ten times the volume"),
        pytest.param(spread(30, 30, actual=False), [], id="wishes"),
    ],
)
def test_what_is_no_burst_raises_nothing(tmp_path, events, counts):
    assert analysed(tmp_path, usual() + events, volume(0, 48) + counts) == []


def test_a_short_history_waits_for_its_baseline(tmp_path):
    assert analysed(tmp_path, spread(20, 20), volume(18, 3)) == []
    assert len(analysed(tmp_path, [], volume(0, 18))) == 1


def test_a_type_never_seen_alerts_but_not_one_that_was_only_just_registered(tmp_path):
    history, later = usual(24), spread(48, 24, 24, registry_version=2)
    steady = spread(240, 24, 24, type="COMPANY CLOSE", registry_version=2)
    new = spread(20, 40, type="SCHOOL DONATE", registry_version=2)
    assert [one.type for one in analysed(tmp_path, history + later + steady + new, volume(0, 48))] == [
        "SCHOOL DONATE"
    ]


def test_a_daily_habit_is_learned(tmp_path):
    evenings = [one for day in range(6) for one in spread(15, 24 * day + 17.5)]
    raised = analysed(tmp_path, usual(144) + evenings + spread(20, 130), volume(0, 144))
    assert [alert.end.hour for alert in raised if alert.end > at(48)] == [10]


def test_a_rise_across_types_is_one_alert_for_their_predicate(tmp_path):
    subjects = ("COMPANY", "VENUE", "HOSPITAL", "TRAVEL")
    burst = [one for n, name in enumerate(subjects) for one in spread(8, 30 + n / 40, type=f"{name} CLOSE")]
    (alert,) = analysed(tmp_path, usual() + burst, volume(0, 48))
    assert alert.type == "* CLOSE *"
    for pattern, found in (("VENUE CLOSE", [alert]), ("* CLOSE *", [alert]), ("* DONATE *", [])):
        assert list(find_alerts(tmp_path, Filter.parse(pattern=pattern))) == found


def test_posts_that_hold_two_events_raise_one_alert(tmp_path):
    burst = spread(20, 30, type="PERSON TEST")
    twins = [
        event(one.text.replace("it did", "[it] [did]"), 30 + n / 20, "PERSON DIE", post_id=one.post_id)
        for n, one in enumerate(burst)
    ]
    assert len(analysed(tmp_path, burst + twins, volume(0, 48))) == 1


def test_a_slow_rise_alerts_on_the_days_window(tmp_path):
    (alert,) = analysed(tmp_path, spread(10, 0, 120) + spread(40, 96, 24), volume(0, 120))
    assert (alert.end - alert.start).days == 1


def test_posts_with_only_a_date_are_judged_by_the_day(tmp_path):
    days = [5, 6, 4, 5, 6, 40, 42, 5]
    events = [one for day, n in enumerate(days) for one in spread(n, 24 * day, 0, time_precision="day")]
    counts = [
        MinuteCount(minute=at(24 * day), time_precision="day", source="file", posts=500) for day in range(8)
    ]
    assert brief(analysed(tmp_path, events, counts)) == [("SCHOOL CLOSE", at(24 * 6), 40)]


def test_a_watch_finds_a_rise_in_one_place_that_the_whole_hides(tmp_path):
    events = spread(480, 0, 24) + spread(8, 20, country="CA", region="Ontario")
    assert analysed(tmp_path / "all", events, volume(0, 24)) == []
    watches = ["* CLOSE * in Ontario", "in Italy", "* DONATE *"]
    (alert,) = analysed(tmp_path, events, volume(0, 24), watch=watches)
    assert (alert.region, alert.watch, alert.observed) == ("Ontario", "* CLOSE * in Ontario, Canada", 6)
    assert list(find_alerts(tmp_path, Filter.parse(place="Canada"))) == [alert]
    assert not list(find_alerts(tmp_path, Filter.parse(place="Italy")))


def test_a_gap_in_one_source_is_a_silence_but_a_usual_night_is_not(tmp_path):
    days = [count for day in range(4) for count in volume(24 * day + 8, 12, 24, "office")]
    (alert,) = analysed(tmp_path, [], days + volume(0, 60, source="x") + volume(64, 32, source="x"))
    assert (alert.kind, alert.type, alert.source, alert.observed) == ("silence", None, "x", 0)
    assert at(59.8) < alert.start < at(60) and alert.expected >= 30


def test_a_live_source_that_stops_alarms_once_by_the_clock(tmp_path, monkeypatch):
    now = time.time()
    with analysis_in(tmp_path, live=True) as analysis:
        analysis.add([], volume(0, 3))
        assert analysis.judge() == []
        monkeypatch.setattr(time, "time", lambda: now + 1900)
        assert [alert.kind for alert in analysis.judge()] == ["silence"]
        analysis.add([], volume(5, 1))
        assert analysis.judge() == []
