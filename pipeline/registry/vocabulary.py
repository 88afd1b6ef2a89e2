"""What one model makes of a registry's taught concepts."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from tidings.model import Checkpoint, Detector, ModelError, Ontology, TaughtConcept
from tidings.model.concepts import Example
from tidings.pipeline.registry.revisions import Lesson


@dataclass(frozen=True)
class Vocabulary:
    """A lesson that is neither `taught` nor `refused` has the name of a trained concept, which takes over."""

    ontology: Ontology  # the model's own, joined by the taught concepts
    taught: Mapping[str, TaughtConcept]
    refused: Mapping[str, str]  # why this model cannot use a lesson

    @classmethod
    def of(
        cls, checkpoint: Checkpoint, lessons: Mapping[str, Lesson], detector: Detector | None = None
    ) -> Self:
        """A bad lesson raises nothing. With a `detector`, each is also tried on its first example."""
        taught: dict[str, TaughtConcept] = {}
        refused = {}
        new = (name for name in lessons if name not in checkpoint.ontology.concepts)
        for name in sorted(new, key=lambda name: lessons[name].kind == "predicate"):  # frames name the others
            try:
                concept = lessons[name].concept(name)
                together = [*(taught[other] for other in in_frame(concept) if other in taught), concept]
                checkpoint.ontology_with(together)
                if detector:
                    detector.detect([Example.parse(concept.examples[0]).text], concepts=together)
                taught[name] = concept
            except Exception as error:  # whatever the cause, the other concepts and the trained types go on
                refused[name] = str(error) if isinstance(error, ModelError) else repr(error)
        return cls(checkpoint.ontology_with(list(taught.values())), taught, refused)

    def types_with(self, concept: str) -> list[str]:
        return [name for name, composition in self.ontology.types.items() if concept in composition]

    def needed_for(self, types: Iterable[str]) -> tuple[TaughtConcept, ...]:
        return tuple(self.taught[name] for name in used_by(types, self.taught))


def used_by(types: Iterable[str], concepts: Mapping[str, Lesson | TaughtConcept]) -> list[str]:
    """Those of the concepts that these types hold, or that the frames of those name."""
    held = {word for name in types for word in name.split()} & concepts.keys() if concepts else set()
    needed = held.union(*(in_frame(concepts[name]) for name in held))
    return [name for name in concepts if name in needed]


def in_frame(concept: Lesson | TaughtConcept) -> Sequence[str]:
    return list(dict.fromkeys([*concept.subject, *concept.object]))
