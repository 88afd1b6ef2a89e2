"""The numbers that stand for concepts and types inside a network."""

from collections.abc import Iterable

from tidings.model.ontology import Ontology


class Indices:
    """Index 0 is always NONE: no concept on a word, or an empty role."""

    def __init__(self, ontology: Ontology, type_names: Iterable[str] | None = None) -> None:
        names = ontology.types if type_names is None else type_names
        self.types = [ontology.types[name] for name in names]
        self.type = {event_type.name: index for index, event_type in enumerate(self.types)}
        self.predicate = _numbered(ontology.predicates)
        self.argument = _numbered(ontology.arguments)
        self.concept = _numbered((*ontology.predicates, *ontology.arguments))


def _numbered(names: Iterable[str]) -> dict[str | None, int]:
    return {name: index for index, name in enumerate((None, *names))}
