"""The `nli` baseline: a pretrained entailment model judges a sentence for each type, with no training."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tidings.model.errors import ModelError
from tidings.model.experiments.hypotheses import hypothesis
from tidings.model.experiments.keywords import Keywords
from tidings.model.labels import LabelledPost
from tidings.model.ontology import Ontology
from tidings.model.text import blank_links

MODEL = "facebook/bart-large-mnli"
SHORTLIST = 10  # seen types for each post, and as many unseen ones
_MOST_PIECES = 256
# What entails "a nurse died" entails "someone died", so the vaguest type would always win.
# With this, naming a participant pays if it keeps half of the probability.
_FOR_EACH_CONCEPT = np.log(2)

Judge = Callable[[str, Sequence[str]], NDArray[np.float64]]


class Entailment:
    """A pair takes over half a second on a core, so only the types that `keywords` ranks best are judged.

    `posts` are the training posts. They give that lexicon and the seen types; the judge never meets them.
    """

    def __init__(self, posts: Sequence[LabelledPost], ontology: Ontology, judge: Judge | None = None) -> None:
        self._keywords, self._ontology = Keywords(posts), ontology
        self._seen = {name for post in posts for name in post.actual_types}
        self._judge = judge or PretrainedJudge(MODEL)

    def shortlist(self, texts: Sequence[str], types: Sequence[str]) -> NDArray[np.int64]:
        """The columns that are judged for each text. How often they hold its type caps the accuracy."""
        scores, seen = self._keywords.scores(texts, types), np.array([name in self._seen for name in types])
        kinds = np.flatnonzero(seen), np.flatnonzero(~seen)
        return np.hstack([kind[np.argsort(-scores[:, kind], stable=True)[:, :SHORTLIST]] for kind in kinds])

    def scores(self, texts: Sequence[str], types: Sequence[str]) -> NDArray[np.float64]:
        """(texts, types). Types off a text's shortlist score below all that are on it."""
        sentences = [hypothesis(self._ontology, name) for name in types]
        bonus = _FOR_EACH_CONCEPT * np.array([len(name.split()) for name in types])
        scores = np.empty((len(texts), len(types)))
        for row, text, columns in zip(scores, texts, self.shortlist(texts, types), strict=True):
            premise = " ".join(blank_links(text).split())
            judged = self._judge(premise, [sentences[column] for column in columns]) + bonus[columns]
            row[:] = judged.min() - 1
            row[columns] = judged
        return scores


class PretrainedJudge:
    """The log probability that a premise entails each hypothesis, against neutral and contradiction."""

    def __init__(self, name: str) -> None:
        from transformers import AutoModelForSequenceClassification, AutoTokenizer

        try:
            self._tokenizer: Any = AutoTokenizer.from_pretrained(name)
            self._model = AutoModelForSequenceClassification.from_pretrained(name).eval()
        except (OSError, ValueError) as error:
            raise ModelError(f"cannot load {name}: {str(error).splitlines()[0]}") from error
        self._entailed = self._model.config.label2id["entailment"]

    def __call__(self, premise: str, hypotheses: Sequence[str]) -> NDArray[np.float64]:
        import torch

        pairs = self._tokenizer(
            [premise] * len(hypotheses),
            list(hypotheses),
            padding=True,
            truncation="only_first",
            max_length=_MOST_PIECES,
            return_tensors="pt",
        )
        with torch.inference_mode():
            logits = self._model(**pairs).logits
        return np.array(logits.log_softmax(-1)[:, self._entailed].tolist())
