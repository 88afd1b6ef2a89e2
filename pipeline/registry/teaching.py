"""Adds taught concepts to a registry, and removes them. Errors are ModelError or InputError."""

from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import replace

from tidings.model import Checkpoint, Detector, ModelError, TaughtConcept
from tidings.model.concepts import ANYTHING
from tidings.model.ontology import nearest
from tidings.pipeline.errors import InputError
from tidings.pipeline.registry.registry import Registry
from tidings.pipeline.registry.revisions import MAX_DESCRIPTION_CHARS, Lesson, Revision, Rule
from tidings.pipeline.registry.vocabulary import Vocabulary, in_frame, used_by
from tidings.pipeline.sources.fields import replace_surrogates

COST = (
    "While a taught concept is in use, every post also goes through a second encoder: several times slower."
)
_NO_ROLE = "none"


def concept_from(
    name: str,
    kind: str,
    examples: Sequence[str],
    counter_examples: Sequence[str] = (),
    meaning: str = "",
    subject: Sequence[str] | None = None,
    object: Sequence[str] | None = None,
) -> TaughtConcept:
    """From what a user typed, in any letter case. A role takes anything if None; [] or "none" drops it."""
    if len(meaning) > MAX_DESCRIPTION_CHARS:
        raise InputError(
            f"the meaning has {len(meaning):,} characters; the limit is {MAX_DESCRIPTION_CHARS:,}"
        )
    return TaughtConcept(
        concept_name(name),
        kind.lower(),
        _distinct(examples),
        _distinct(counter_examples),
        replace_surrogates(meaning),
        _fillers(subject),
        _fillers(object),
    )


def concept_name(typed: str) -> str:
    return typed.strip().upper()


def with_concept(revision: Revision, checkpoint: Checkpoint, concept: TaughtConcept) -> Revision:
    """For a preview: the concept, beside the revision's others, and just the types that hold it."""
    lessons = _joined(revision.concepts, checkpoint, concept)
    types = Vocabulary.of(checkpoint, lessons).types_with(concept.name)
    return replace(revision, concepts=lessons, types=dict.fromkeys(types, Rule()))


def add_concept(
    registry: Registry, detector: Detector, concept: TaughtConcept, *, with_types: bool = True
) -> tuple[Revision, Revision]:
    """The versions before and after. A name that is taught already has its examples replaced."""
    checkpoint, name = detector.checkpoint, concept.name
    try_lessons(detector, _joined(registry.peek().concepts, checkpoint, concept), [name])

    def apply(before: Revision) -> Revision:
        lessons = _joined(before.concepts, checkpoint, concept)
        was, now = Vocabulary.of(checkpoint, before.concepts), Vocabulary.of(checkpoint, lessons)
        rules = _without_strays(before, name, now)
        if with_types:
            # Types that the user has removed stay away, and other concepts that are idle stay so.
            declined = was.ontology.types if name in _words(rules) else {}
            idle = now.taught.keys() - _words(t for t, rule in rules.items() if rule.enabled) - {name}
            idle -= set(in_frame(concept))
            new = (t for t in now.types_with(name) if t not in declined and idle.isdisjoint(t.split()))
            rules = dict.fromkeys(new, Rule()) | rules
        return replace(before, concepts=lessons, types=rules)

    return registry.revise(f"teach {name}", apply)


def remove_concept(registry: Registry, checkpoint: Checkpoint, name: str) -> tuple[Revision, Revision]:
    """Its types go with it, unless the model has been trained on a concept of that name."""
    name = concept_name(name)

    def apply(before: Revision) -> Revision:
        if name not in before.concepts:
            raise InputError(not_taught(name, before, checkpoint))
        lessons = {other: lesson for other, lesson in before.concepts.items() if other != name}
        needing = [other for other, lesson in lessons.items() if name in in_frame(lesson)]
        if needing and name not in checkpoint.ontology.concepts:
            raise InputError(f"the frame of {needing[0]} names {name}: remove that, or teach it anew, first")
        rules = _without_strays(before, name, Vocabulary.of(checkpoint, lessons))
        return replace(before, concepts=lessons, types=rules)

    return registry.revise(f"remove the concept {name}", apply)


def try_lessons(detector: Detector, lessons: Mapping[str, Lesson], names: Sequence[str]) -> None:
    """Raises ModelError unless the model can learn from each of the named ones."""
    needed = {name: lessons[name] for name in used_by(names, lessons)}
    for name, reason in Vocabulary.of(detector.checkpoint, needed, detector).refused.items():
        raise ModelError(f"{name} cannot be taught: {reason}")


def not_taught(name: str, revision: Revision, checkpoint: Checkpoint) -> str:
    if name in checkpoint.ontology.concepts:
        return f'{name} was trained, not taught; name its types by the pattern "* {name} *"'
    hint = f"; nearest: {nearest(name, revision.concepts)}" if revision.concepts else ""
    return f"no concept {name[:80]} has been taught{hint}"


def _joined(
    lessons: Mapping[str, Lesson], checkpoint: Checkpoint, concept: TaughtConcept
) -> dict[str, Lesson]:
    if concept.name in checkpoint.ontology.concepts:
        raise ModelError(f"the model was trained on {concept.name} already: choose another name")
    joined = {**lessons, concept.name: Lesson.of(concept)}
    refused_before = Vocabulary.of(checkpoint, lessons).refused
    for name, reason in Vocabulary.of(checkpoint, joined).refused.items():
        if name == concept.name:
            raise ModelError(reason)
        if name not in refused_before:
            raise ModelError(f"that would break {name}: {reason}")
    return joined


def _without_strays(revision: Revision, concept: str, now: Vocabulary) -> dict[str, Rule]:
    """The rules, less those for types with this concept that no longer compose."""
    valid = now.ontology.types
    return {
        name: rule for name, rule in revision.types.items() if name in valid or concept not in name.split()
    }


def _words(types: Iterable[str]) -> set[str]:
    return {word for name in types for word in name.split()}


def _distinct(texts: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(map(replace_surrogates, texts)))


def _fillers(typed: Sequence[str] | None) -> Sequence[str]:
    if typed is None:
        return ANYTHING
    words = [word.lower() for given in typed for word in given.replace(",", " ").split()]
    if _NO_ROLE in words and set(words) != {_NO_ROLE}:
        raise InputError(f"a role is `{_NO_ROLE}` or a list of concepts, and cannot be both")
    return _distinct([word if word in ANYTHING else word.upper() for word in words if word != _NO_ROLE])
