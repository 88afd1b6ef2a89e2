"""Concepts that a user teaches from a few examples, and how they join an ontology."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tidings.model.errors import ModelError
from tidings.model.ontology import ROLES, Ontology, check_concept_name

KINDS = ("predicate", "thing", "actor")
ANYTHING = ("actors", "things")
MOST_EXAMPLES = 100
MOST_EXAMPLE_CHARS = 1000
_MARK = re.compile(r"\[([^\[\]]*)\]")


class Example(NamedTuple):
    text: str
    marks: tuple[tuple[int, int], ...]  # together they are one mention: "[took] them [in]"

    @classmethod
    def parse(cls, marked: str) -> "Example":
        if len(marked) > MOST_EXAMPLE_CHARS:
            raise ModelError(f"an example may have {MOST_EXAMPLE_CHARS:,} characters: {marked[:40]!r}...")
        text, marks = "", []
        for place, part in enumerate(_MARK.split(marked)):
            if place % 2:
                marks.append((len(text), len(text) + len(part)))
            elif "[" in part or "]" in part:
                raise ModelError(f"the square brackets of {marked!r} do not pair up")
            text += part
        from tidings.model.text import blank_links  # brings numpy, which reading posts does without

        readable = blank_links(text)
        for start, end in marks or [(0, len(text))]:
            if not any(character.isalnum() for character in readable[start:end]):
                raise ModelError(f"{marked!r} has no word {'between its brackets' if marks else 'in it'}")
        return cls(text, tuple(marks))


@dataclass(frozen=True)
class TaughtConcept:
    """A new concept. Each example marks the words that name it: "Crews [evacuated] the town".

    `counter_examples` show the same words in another sense, and need no marks. A predicate's `subject` and
    `object` list the concepts, or "actors" and "things", that may fill that role; () leaves the role out.
    """

    name: str
    kind: str  # predicate, thing or actor
    examples: Sequence[str]
    counter_examples: Sequence[str] = ()
    meaning: str = ""
    subject: Sequence[str] = ANYTHING
    object: Sequence[str] = ANYTHING

    def __post_init__(self) -> None:
        for name in ("examples", "counter_examples", *ROLES):
            if isinstance(getattr(self, name), str):
                raise TypeError(f"{name} is a list: write [text], not text")
            vars(self)[name] = tuple(getattr(self, name))  # so that it can be hashed
        check_concept_name(self.name)
        if self.kind not in KINDS:
            raise ModelError(f"kind must be one of {', '.join(KINDS)}, not {self.kind!r}")
        if self.kind != "predicate" and (self.subject, self.object) != (ANYTHING, ANYTHING):
            raise ModelError(f"only a predicate has a subject and an object, and {self.name} is not one")
        if not self.examples or len(self.examples) + len(self.counter_examples) > MOST_EXAMPLES:
            raise ModelError(f"{self.name} needs 1 to {MOST_EXAMPLES} examples in all; five is a good start")
        for example in self.examples:
            if not Example.parse(example).marks:
                raise ModelError(
                    f"{example!r} marks no words. Put square brackets round those that name {self.name}, "
                    'as in "Crews [evacuated] the town"'
                )
        for example in self.counter_examples:
            Example.parse(example)


def extend(ontology: Ontology, concepts: Sequence[TaughtConcept]) -> Ontology:
    """A new actor or thing may fill any role that a trained predicate has."""
    if not concepts:
        return ontology
    data = ontology.to_dict()
    arguments = [concept.name for concept in concepts if concept.kind != "predicate"]
    for frame in data["predicates"].values():
        frame |= {role: frame[role] + arguments for role in ROLES if frame[role]}
    names = set(ontology.concepts)
    for concept in concepts:
        if concept.name in names:
            raise ModelError(f"{concept.name} is a concept already: choose another name")
        names.add(concept.name)
        frame = {"meaning": concept.meaning} | {role: list(getattr(concept, role)) for role in ROLES}
        data[f"{concept.kind}s"][concept.name] = frame if concept.kind == "predicate" else concept.meaning
    return Ontology.from_dict(data)
