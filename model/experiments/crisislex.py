"""A model and the `keywords` baseline, against the categories that crowd workers gave to disaster tweets.

The data is CrisisLexT26 (Olteanu, Vieweg and Castillo, CSCW 2015).
"""

import csv
import html
import io
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tidings.model.corpora.english import is_english
from tidings.model.corpora.records import read_text
from tidings.model.detector import Detector
from tidings.model.errors import ModelError
from tidings.model.experiments.keywords import Keywords

CREDIT = "CrisisLexT26, labelled by crowd workers for Olteanu, Vieweg and Castillo (CSCW 2015)"
_FILES = "*-tweets_labeled.csv"
_COLUMNS = ("Tweet Text", "Information Type")
_RESAMPLES = 2000

Mask = NDArray[np.bool_]


class Question(NamedTuple):
    found: str
    concepts: frozenset[str]  # an actual event with any of these counts
    category: str


QUESTIONS = (
    Question("a death", frozenset({"DIE", "DEATHS"}), "Affected individuals"),
    Question("a donation", frozenset({"DONATE"}), "Donations and volunteering"),
)


class Post(NamedTuple):
    disaster: str
    text: str
    category: str  # a post that is off the topic has "Not labeled", and is in neither question's


class Share(NamedTuple):
    """In percent, for the posts as they are and then for each resample of the disasters."""

    part: int
    whole: int
    percents: NDArray[np.float64]

    def __str__(self) -> str:
        return f"{_with_interval(self.percents)}: {self.part:,} of {self.whole:,}"


class Answer(NamedTuple):
    question: Question
    base_rate: Share
    precision: dict[str, Share]  # by system, the model first
    recall: dict[str, Share]


def read_posts(folder: Path) -> list[Post]:
    """From a file for each disaster, in this folder or, as the corpus is published, in those below it."""
    posts = [post for path in sorted(folder.rglob(_FILES)) for post in _read_file(path)]
    if not posts:
        raise ModelError(f"{folder} holds no posts in files named {_FILES}")
    return posts


def _read_file(path: Path) -> Iterator[Post]:
    rows = csv.reader(io.StringIO(read_text(path), newline=""), strict=True)
    try:
        header = [name.strip() for name in next(rows, [])]
        if missing := [name for name in _COLUMNS if name not in header]:
            raise ModelError(f"{path}, line 1: no column is named {missing[0]!r}")
        for row in filter(None, rows):
            if len(row) != len(header):
                raise csv.Error(f"{len(row)} fields, but {len(header)} columns")
            text, category = (row[header.index(name)] for name in _COLUMNS)
            yield Post(path.name, html.unescape(text), category.strip())
    except csv.Error as error:
        raise ModelError(f"{path}, line {rows.line_num}: {error}") from error


def measure(posts: Sequence[Post], detector: Detector, keywords: Keywords) -> list[Answer]:
    checkpoint, texts = detector.checkpoint, [post.text for post in posts]
    for question in QUESTIONS:
        if question.concepts.isdisjoint(checkpoint.ontology.concepts):
            names = " or ".join(sorted(question.concepts))
            raise ModelError(f"{checkpoint.name} cannot find {question.found}: it has no concept {names}")
    disasters = _Disasters(posts)
    concepts = [
        {name for event in events for name in event.type.split()} for events in detector.detect(texts)
    ]
    answers = []
    for question in QUESTIONS:
        labelled = np.array([post.category == question.category for post in posts])
        found = {
            "model": np.array([not question.concepts.isdisjoint(some) for some in concepts]),
            "keywords": keywords.mentions(texts, question.concepts),
        }
        precision = {system: disasters.share(labelled, among=mask) for system, mask in found.items()}
        recall = {system: disasters.share(mask, among=labelled) for system, mask in found.items()}
        base_rate = disasters.share(labelled, among=np.ones_like(labelled))
        answers.append(Answer(question, base_rate, precision, recall))
    return answers


class _Disasters:
    """Posts of one disaster repeat each other, so whole disasters are resampled, alike for every share."""

    def __init__(self, posts: Sequence[Post]) -> None:
        names, self._of_post = np.unique([post.disaster for post in posts], return_inverse=True)
        if (count := len(names)) < 2:
            raise ModelError(f"intervals need English posts of two disasters or more, not of {count}")
        draws = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), _RESAMPLES)
        self._times_drawn = np.vstack([np.ones(count), draws])

    def share(self, part: Mask, *, among: Mask) -> Share:
        parts, wholes = (
            self._times_drawn @ np.bincount(self._of_post, weights=mask) for mask in (part & among, among)
        )
        with np.errstate(invalid="ignore"):  # a share of no posts is NaN
            return Share(int(parts[0]), int(wholes[0]), 100 * parts / wholes)


def _with_interval(percents: NDArray[np.float64]) -> str:
    if np.isnan(percents[0]):
        return "undefined"
    low, high = np.nanquantile(percents[1:], [0.025, 0.975])
    return f"{percents[0]:.1f} ({low:.1f} to {high:.1f})"


def report(posts: Sequence[Post], detector: Detector, keywords: Keywords) -> list[str]:
    """Lines of Markdown, about the posts that are in English."""
    english = [post for post in posts if is_english(post.text)]
    answers = measure(english, detector, keywords)
    disasters = len({post.disaster for post in english})
    lines = [
        f"`{detector.checkpoint.name}` on {CREDIT}: the {len(english):,} English posts of {len(posts):,}.",
        f"Percentages, with 95% intervals from resampling the {disasters} disasters.",
    ]
    for question, base_rate, precision, recall in answers:
        words = ", ".join(" ".join(term) for term in keywords.word_list(question.concepts))
        lead = _with_interval(precision["model"].percents - precision["keywords"].percents)
        lines += [
            "",
            f'| Finds {question.found} | Share labelled "{question.category}" | Share of that label found |',
            "|---|---|---|",
            *(f"| {system} | {precision[system]} | {recall[system]} |" for system in precision),
            f"| any post (the base rate) | {base_rate} | |",
            f"| model minus keywords | {lead} | |",
            "",
            f"The keywords, as stems: {words or 'none'}.",
        ]
    return lines
