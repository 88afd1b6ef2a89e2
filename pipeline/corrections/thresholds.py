"""Suggests a threshold for each type from its marked events."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise

import msgspec
from msgspec.structs import replace

from tidings.pipeline.corrections.records import Correction
from tidings.pipeline.registry.registry import Registry, Rules
from tidings.pipeline.registry.revisions import Revision, Rule

LEAST_MARKS = 10

_Marks = Sequence[tuple[float, bool]]  # an event's score, and whether its type was right


class Advice(msgspec.Struct, frozen=True, kw_only=True):
    type: str
    right: int
    wrong: int
    threshold: float  # the one in force
    suggested: float | None
    reason: str


def suggest_thresholds(
    corrections: Iterable[Correction],
    revision: Revision,
    model: str,
    threshold: float,
    least_marks: int = LEAST_MARKS,
) -> list[Advice]:
    """For the best F1 on the marks, most marked type first. `threshold` is for types with none of their own.

    Only events of this `model` count, since another's scores do not compare. Copies of a text count once.
    """
    by_type: dict[str, dict[tuple[str, bool], tuple[float, bool]]] = defaultdict(dict)
    for correction in corrections:
        if (event := correction.event).model == model:
            copy = event.text or event.id, event.actual
            by_type[event.type][copy] = event.score, correction.type_was_right
    advice = []
    for name, by_text in by_type.items():
        marks, own = list(by_text.values()), revision.types.get(name, Rule()).threshold
        now, right = threshold if own is None else own, sum(is_right for _, is_right in marks)
        suggested, reason = _judge(marks, now, least_marks)
        advice.append(
            Advice(
                type=name,
                right=right,
                wrong=len(marks) - right,
                threshold=now,
                suggested=suggested,
                reason=reason,
            )
        )
    return sorted(advice, key=lambda one: (-one.right - one.wrong, one.type))


def apply_thresholds(registry: Registry, advice: Iterable[Advice]) -> tuple[Revision, Revision]:
    """As one version. A type that is not registered stays so."""
    suggested = {one.type: one.suggested for one in advice if one.suggested is not None}

    def apply(rules: Rules) -> Rules:
        return rules | {
            name: replace(rules[name], threshold=suggested[name]) for name in suggested.keys() & rules
        }

    return registry.edit("set thresholds from corrections", apply)


def _judge(marks: _Marks, now: float, least_marks: int) -> tuple[float | None, str]:
    if len(marks) < least_marks:
        return None, f"too few marks: it takes {least_marks}"
    right, wrong = _kept(marks, 0)
    if not right:
        return None, "all are wrong, so no threshold helps: disable the type, or train on the marks"
    # Nothing is known below the lowest marked score, so no suggestion goes further down than that.
    scores = sorted({score for score, _ in marks})
    cuts = [
        math.floor(scores[0] * 1000) / 1000,
        *(round((low + high) / 2, 3) for low, high in pairwise(scores)),
    ]
    best = max([now, *cuts], key=lambda cut: _f1(*_kept(marks, cut), right))
    if best == now:
        return None, "no other threshold does better" if wrong else "all are right; lower it, and mark more"
    kept_right, kept_wrong = _kept(marks, best)
    return best, f"keeps {kept_right} of {right} right, and {kept_wrong} of {wrong} wrong"


def _kept(marks: _Marks, cut: float) -> tuple[int, int]:
    kept = [is_right for score, is_right in marks if score >= cut]
    return sum(kept), len(kept) - sum(kept)


def _f1(kept_right: int, kept_wrong: int, right: int) -> float:
    return 2 * kept_right / (kept_right + kept_wrong + right)
