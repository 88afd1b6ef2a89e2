"""A stand-in for the model that matches keywords, so that tests are quick and know every answer."""

import os
import re
import time
from collections.abc import Collection, Sequence
from types import SimpleNamespace

from tidings.model import Checkpoint, Detection, Detector, Ontology, Span
from tidings.model.concepts import extend

POISON = "poison"  # a text that holds this makes the model raise
DOUBTFUL = "rumour"  # and one that holds this scores 0.3 instead of 0.9
SEEN_TYPES = ("COMPANY DONATE PPE", "SCHOOL CLOSE")

_WORDS = {"Acme": "COMPANY", "school": "SCHOOL", "closed": "CLOSE", "donated": "DONATE", "masks": "PPE"}
_EVENT = re.compile(r"(Acme|school) (never )?(closed|donated)(?:(?<=donated) (masks))?")
_CHECKPOINT = SimpleNamespace(
    name="keywords",
    seen_types=SEEN_TYPES,
    threshold=0.5,
    ontology_with=lambda concepts: extend(_CHECKPOINT.ontology, concepts),
    ontology=Ontology.from_dict(
        {
            "format": 1,
            "actors": {"COMPANY": "a business", "SCHOOL": "a place of education"},
            "things": {"PPE": "protective gear"},
            "predicates": {
                "CLOSE": {"meaning": "shuts", "subject": ["actors"], "required": ["subject"]},
                "DONATE": {"meaning": "gives", "subject": ["actors"], "object": ["PPE"]},
            },
        }
    ),
)


def install(replace=setattr) -> None:
    replace(Checkpoint, "open", lambda folder=None: _CHECKPOINT)
    replace(Detector, "__init__", lambda self, *_, **__: setattr(self, "checkpoint", _CHECKPOINT))
    replace(Detector, "detect", _detect)


def _detect(
    self: Detector,
    texts: Sequence[str],
    *,
    types: Collection[str] | None = None,
    threshold: float | None = None,
    actual_only: bool = True,
    concepts: Sequence = (),
) -> list[list[Detection]]:
    if any(POISON in text for text in texts):
        raise RuntimeError("poisoned")
    if rate := os.environ.get("KEYWORD_POSTS_PER_SECOND"):
        time.sleep(len(texts) / float(rate))
    return [
        [
            found
            for found in _detections(text)
            if (types is None or found.type in types)
            and (found.actual or not actual_only)
            and found.score >= (threshold or 0)
        ]
        for text in texts
    ]


def _detections(text: str) -> list[Detection]:
    found, score = {}, 0.3 if DOUBTFUL in text else 0.9
    for match in _EVENT.finditer(text):
        subject, predicate, object_ = (
            Span(_WORDS[match[group]], match[group], *match.span(group)) if match[group] else None
            for group in (1, 3, 4)
        )
        name = " ".join(span.concept for span in (subject, predicate, object_) if span)
        actual = not match[2]
        found.setdefault((name, actual), Detection(name, score, actual, subject, predicate, object_))
    return list(found.values())
