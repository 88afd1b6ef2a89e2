"""A replay's pace and a batch's size, on a clock that the tests turn."""

from datetime import UTC, datetime

import pytest

from tidings.workers.budget import Budget
from tidings.workers.pacing import Pace


def sent_at(pace: Pace, seconds: list[int | None], now: float = 0) -> list[float]:
    times = []
    for second in seconds:
        now += pace.wait(None if second is None else datetime.fromtimestamp(second, UTC), now)
        times.append(now)
    return times


def test_posts_go_at_once_at_a_rate_or_by_their_own_clock():
    seconds = [100, 120, None, 110, 160]
    assert sent_at(Pace(None, None), seconds) == [0, 0, 0, 0, 0]
    assert sent_at(Pace(4, None), seconds) == [0, 0.25, 0.5, 0.75, 1]
    assert sent_at(Pace(None, 10), seconds) == [0, 2, 2, 2, 6]


def test_an_outage_is_not_followed_by_a_flood():
    pace = Pace(2, None)
    sent_at(pace, [None])
    assert sent_at(pace, [None] * 5, now=100) == [100, 100, 100, 100.5, 101]


@pytest.mark.parametrize(("tokens_per_second", "settled"), [(100, 50), (10_000, 5_000), (10**7, 200_000)])
def test_the_budget_follows_the_models_speed_up_to_its_limit(tokens_per_second, settled):
    budget = Budget(200_000, target_seconds=0.5)
    for _ in range(6):
        budget.observe(budget.tokens, budget.tokens / tokens_per_second)
    budget.observe(1, 0.1)
    assert budget.tokens == settled
