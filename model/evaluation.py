"""Scores detections against labels. An event is right when its post has an actual event of that type."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from typing import Any

from tidings.model.detection import Detection
from tidings.model.labels import LabelledPost

Pairs = set[tuple[int, str]]  # (the post's index, a type or a predicate)
_BINS = 10


def evaluate(
    posts: Sequence[LabelledPost],
    detections: Sequence[Sequence[Detection]],
    seen_types: Collection[str],
    listed_types: Collection[str] | None = None,
) -> dict[str, Any]:
    """Percentages, micro-averaged over pairs of post and type, as docs/training.md defines them."""
    labelled = [(index, event) for index, post in enumerate(posts) for event in post.events if event.actual]
    emitted = [(index, event) for index, events in enumerate(detections) for event in events if event.actual]
    gold = {(index, event.type) for index, event in labelled}
    found = {(index, event.type) for index, event in emitted}
    seen = set(seen_types)

    def among(keep: Callable[[str], bool]) -> dict[str, float]:
        return _figures(*({pair for pair in pairs if keep(pair[1])} for pairs in (gold, found)))

    quiet = {index for index, post in enumerate(posts) if post.stratum == "random" and not post.actual_types}
    alarmed = quiet & {index for index, _ in found}
    return {
        "posts": len(posts),
        "type": _figures(gold, found),
        "predicate": _figures(
            {(index, event.predicate.concept) for index, event in labelled},
            {(index, event.predicate.concept) for index, event in emitted},
        ),
        "seen": among(lambda name: name in seen),
        "unseen": among(lambda name: name not in seen),
        **({} if listed_types is None else {"listed": among(set(listed_types).__contains__)}),
        "false_alarms": _percent(len(alarmed), len(quiet)) if quiet else None,
        "calibration": calibration([(event.score, (index, event.type) in gold) for index, event in emitted]),
        "by_type": {name: among(name.__eq__) for name in sorted({name for _, name in gold | found})},
    }


def calibration(outcomes: Sequence[tuple[float, bool]]) -> dict[str, Any]:
    """Expected calibration error of (score, was it right) pairs, over ten bins of equal width."""
    bins = defaultdict(list)
    for score, right in outcomes:
        bins[min(int(score * _BINS), _BINS - 1)].append((score, right))
    gaps = sum(abs(sum(score - right for score, right in members)) for members in bins.values())
    return {
        "expected_error": round(gaps / len(outcomes), 4) if outcomes else None,
        "bins": [
            {
                "from": number / _BINS,
                "events": len(members),
                "mean_score": round(sum(score for score, _ in members) / len(members), 3),
                "right": round(sum(right for _, right in members) / len(members), 3),
            }
            for number, members in sorted(bins.items())
        ],
    }


def _figures(gold: Pairs, found: Pairs) -> dict[str, float]:
    right = len(gold & found)
    return {
        "precision": _percent(right, len(found)),
        "recall": _percent(right, len(gold)),
        "f1": _percent(2 * right, len(gold) + len(found)),
        "gold": len(gold),
        "found": len(found),
    }


def _percent(part: int, whole: int) -> float:
    return round(100 * part / max(whole, 1), 1)
