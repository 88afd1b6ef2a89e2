"""The thesis's evaluation. Scores are (posts, types), and the first `seen` columns are the seen types."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import precision_recall_fscore_support

from tidings.model.experiments.task import Task
from tidings.model.labels import LabelledPost

Scores = NDArray[np.floating]
Columns = NDArray[np.int64]
_BIASES_TRIED = 50


class Answers(NamedTuple):
    gold: Columns
    conventional: Columns  # among the seen types for a post of one, else among the unseen
    generalised: Columns  # among all
    seen: int

    def right(self, setting: str, kind: str) -> NDArray[np.bool_]:
        """Whether each post of a kind (seen, unseen or overall) got its type."""
        right: NDArray[np.bool_] = (getattr(self, setting) == self.gold)[self.of_kind(kind)]
        return right

    def of_kind(self, kind: str) -> NDArray[np.bool_]:
        seen = self.gold < self.seen
        return {"seen": seen, "unseen": ~seen, "overall": np.ones_like(seen)}[kind]

    def listed(self) -> dict[str, list[int]]:
        return {key: getattr(self, key).tolist() for key in self._fields[:-1]}

    @classmethod
    def from_listed(cls, listed: Mapping[str, Sequence[int]], seen: int) -> Self:
        gold, conventional, generalised = (np.array(listed[key]) for key in cls._fields[:-1])
        return cls(gold, conventional, generalised, seen)

    def merit(self) -> float:
        """What every choice on dev goes by: the mean accuracy on both kinds in both settings."""
        cells = [(s, kind) for s in ("conventional", "generalised") for kind in ("seen", "unseen")]
        return 100 * float(np.mean([self.right(*cell).mean() for cell in cells]))

    def merits(self) -> Scores:
        """Each post's part in that, for resampling: their mean is the merit, as a share."""
        seen = self.of_kind("seen")
        right = np.mean([self.right(setting, "overall") for setting in ("conventional", "generalised")], 0)
        merits: Scores = right / (2 * np.where(seen, seen.mean(), 1 - seen.mean()))
        return merits


def answer(scores: Scores, gold: Columns, seen: int, bias: float) -> Answers:
    best_seen, best_unseen = scores[:, :seen].argmax(1), seen + scores[:, seen:].argmax(1)
    conventional = np.where(gold < seen, best_seen, best_unseen)
    return Answers(gold, conventional, np.where(bias > _lead(scores, seen), best_unseen, best_seen), seen)


def calibrated(scores: Scores, gold: Columns, seen: int) -> tuple[float, Answers]:
    """The best bias for unseen types. Those tried are quantiles, so that no scale of scores is favoured."""
    biases = [0.0, *np.quantile(_lead(scores, seen), np.linspace(0, 1, _BIASES_TRIED)).tolist()]
    return max(((bias, answer(scores, gold, seen, bias)) for bias in biases), key=lambda x: x[1].merit())


def _lead(scores: Scores, seen: int) -> Scores:
    lead: Scores = scores[:, :seen].max(1) - scores[:, seen:].max(1)
    return lead


def figures(answers: Answers) -> dict[str, float]:
    """Accuracy, and macro precision, recall and F1, for each setting and kind that has posts."""
    found: dict[str, float] = {}
    for setting in ("conventional", "generalised"):
        for kind in ("seen", "unseen", "overall"):
            chosen = answers.of_kind(kind)
            if chosen.any():
                # In the generalised setting, a post of the other kind can spoil a type's precision.
                types = np.unique(answers.gold[chosen])
                values = macro(answers.gold, getattr(answers, setting), types)
                values["accuracy"] = 100 * float(answers.right(setting, kind).mean())
                found |= {f"{setting} {kind} {name}": round(value, 2) for name, value in values.items()}
    return found


def macro(gold: Columns, given: Columns, labels: Columns) -> dict[str, float]:
    values = precision_recall_fscore_support(gold, given, labels=labels, average="macro", zero_division=0)
    return {name: 100 * float(v) for name, v in zip(("precision", "recall", "F1"), values[:3], strict=True)}


def errors(task: Task, posts: Sequence[LabelledPost], answers: Answers) -> dict[str, int]:
    """Generalised errors: of detection if a concept given is not marked in the post, else of selection."""
    counts = Counter({"detection errors": 0, "selection errors": 0})
    for post, gold, given in zip(posts, answers.gold, answers.generalised, strict=True):
        if given != gold:
            marked = {span.concept for event in post.events for span in event.spans if span}
            kind = "selection" if marked.issuperset(task.types[given].split()) else "detection"
            counts[f"{kind} errors"] += 1
    return dict(counts)
