"""`tidings concepts`."""

import textwrap
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from tidings.workers.commands import flags, options
from tidings.workers.commands.type_trials import MOST_POSTS, TRIAL_FLAGS, MostPosts, PastPosts, show_matches
from tidings.workers.terminal import emit, printable, say

if TYPE_CHECKING:
    from tidings.model import TaughtConcept
    from tidings.pipeline.registry.vocabulary import Vocabulary

app = typer.Typer(help="Show or teach the concepts that types are composed from.", no_args_is_help=True)

_ROLE_HELP = "What may be a predicate's {}: concepts, actors, things, or none. Default: anything."
_ENOUGH_EXAMPLES = 3

Name = Annotated[str, Argument(metavar="NAME", help="Such as EVACUATE, in any letter case.")]
Kind = Annotated[
    str | None, Option(metavar="predicate|thing|actor", help="What happens, to what, or by whom.")
]
Examples = Annotated[
    list[str] | None,
    Option(metavar="TEXT", help='With its words marked: "Crews [evacuated] the town". Give about five.'),
]
CounterExamples = Annotated[
    list[str] | None, Option(metavar="TEXT", help="Like words in another sense. Can be repeated.")
]
Subject = Annotated[list[str] | None, Option(metavar="CONCEPTS", help=_ROLE_HELP.format("subject"))]
Object = Annotated[list[str] | None, Option(metavar="CONCEPTS", help=_ROLE_HELP.format("object"))]


@app.command()
@flags.added(flags.REGISTRY)
def add(
    context: typer.Context,
    name: Name,
    kind: Kind = None,
    example: Examples = None,
    counter_example: CounterExamples = None,
    subject: Subject = None,
    object: Object = None,
    meaning: Annotated[str, Option(metavar="TEXT", help="A note for people.")] = "",
    types: Annotated[bool, Option(help="Register every type that holds the concept.")] = True,
) -> None:
    """Teach a concept from examples, or teach it anew. Whatever is running applies it within a second.

    While any taught concept is in use, detection is several times slower.
    """
    from tidings.pipeline.registry.teaching import add_concept
    from tidings.workers.commands.registries import open_registry

    concept = _described(context)
    with open_registry(context) as opened:
        opened.settings = opened.settings.model_copy(update={"device": "cpu"})  # a GPU is slow to start
        opened.report(*add_concept(opened.registry, opened.detector, concept, with_types=types))
    if len(concept.examples) < _ENOUGH_EXAMPLES:
        say("So few examples teach little beyond their own words: about five, in different words, do better.")
    if not types:
        say(f'Register types for it with `tidings types add`, such as "* {concept.name} *" for all.')


@app.command()
@flags.added(flags.REGISTRY)
def remove(context: typer.Context, name: Name) -> None:
    """Forget a taught concept, and the types that hold it. Their stored events stay."""
    from tidings.pipeline.registry.teaching import remove_concept
    from tidings.workers.commands.registries import open_registry

    with open_registry(context) as opened:
        opened.report(*remove_concept(opened.registry, opened.checkpoint, name))


@app.command()
@flags.added(*TRIAL_FLAGS)
def preview(
    context: typer.Context,
    name: Name,
    files: PastPosts = None,
    text: Annotated[
        list[str] | None, Option("--text", metavar="TEXT", help="Try it on this text. Can be repeated.")
    ] = None,
    kind: Kind = None,
    example: Examples = None,
    counter_example: CounterExamples = None,
    subject: Subject = None,
    object: Object = None,
    posts: MostPosts = MOST_POSTS,
    as_json: options.Json = False,
) -> None:
    """Show what a concept would find, and store nothing. With --kind and --example, it need not be added."""
    from tidings.pipeline.errors import InputError
    from tidings.pipeline.registry.teaching import concept_name, not_taught, try_lessons, with_concept
    from tidings.workers.commands.registries import open_registry

    name = concept_name(name)
    with open_registry(context) as opened:
        revision = opened.registry.peek()
    if kind or example or counter_example or subject or object:
        concept = _described(context)
    elif name in revision.concepts:
        concept = revision.concepts[name].concept(name)
    else:
        raise InputError(f"{not_taught(name, revision, opened.checkpoint)}; or give --kind and --example")
    alone = with_concept(revision, opened.checkpoint, concept)
    try_lessons(opened.detector, alone.concepts, [name])
    show_matches(context, opened, name, alone, texts=text or ())


@app.command("list")
@flags.added(flags.REGISTRY)
def list_concepts(
    context: typer.Context,
    taught: Annotated[bool, Option("--taught", help="Leave out the trained ones.")] = False,
    as_json: options.Json = False,
) -> None:
    """Print the concepts, what each predicate takes as subject and object, and a taught one's examples."""
    from tidings.pipeline.records import to_json
    from tidings.workers.commands.registries import open_registry

    with open_registry(context) as opened:
        vocabulary, lessons = opened.vocabulary, opened.registry.peek().concepts
    names = list(vocabulary.taught if taught else vocabulary.ontology.concepts)
    if as_json:
        emit(map(to_json, _records(vocabulary, names)))
    else:
        emit(printable(line).encode() for line in _listing(vocabulary, names))
    for name in lessons:
        if name not in vocabulary.taught:
            reason = vocabulary.refused.get(name, "the model has been trained on it since")
            say(f"The examples of {name} are not in use: {reason}.")


def _described(context: typer.Context) -> "TaughtConcept":
    from tidings.pipeline.errors import InputError
    from tidings.pipeline.registry.teaching import concept_from

    given = options.given_flags(context)
    if not {"kind", "example"} <= given.keys():
        raise InputError(
            'give --kind predicate|thing|actor, and examples: --example "Crews [evacuated] the town"'
        )
    return concept_from(
        given["name"],
        given["kind"],
        given["example"],
        given.get("counter_example", ()),
        given.get("meaning", ""),
        given.get("subject"),
        given.get("object"),
    )


def _records(vocabulary: "Vocabulary", names: list[str]) -> Iterator[dict[str, object]]:
    frames = vocabulary.ontology.to_dict()["predicates"]
    for name in names:
        concept, taught = vocabulary.ontology.concepts[name], vocabulary.taught.get(name)
        record = {"name": name, "kind": concept.kind, "meaning": concept.meaning, "taught": bool(taught)}
        examples = (
            {"examples": taught.examples, "counter_examples": taught.counter_examples} if taught else {}
        )
        yield record | frames.get(name, {}) | examples


def _listing(vocabulary: "Vocabulary", names: list[str]) -> Iterator[str]:
    ontology, width = vocabulary.ontology, max(map(len, names), default=0)
    indent = " " * (width + 6)
    yield "A type is [SUBJECT] PREDICATE [OBJECT]." if names else "No concept has been taught."
    for kind in ("actor", "thing", "predicate"):
        if of_kind := [name for name in names if ontology.concepts[name].kind == kind]:
            yield from ("", f"{kind.capitalize()}s")
        for name in of_kind:
            taught = vocabulary.taught.get(name)
            meaning = ("(taught) " if taught else "") + ontology.concepts[name].meaning
            yield f"  {name:{width}}  {meaning}".rstrip()
            if frame := ontology.frames.get(name):
                yield from _role("subject", frame.subject, indent)
                yield from _role("object", frame.object, indent)
            if taught:
                yield from (f"{indent}example: {text}" for text in taught.examples)
                yield from (f"{indent}counter-example: {text}" for text in taught.counter_examples)


def _role(role: str, fillers: tuple[str | None, ...], indent: str) -> list[str]:
    names = ", ".join(filler for filler in fillers if filler)
    if not names:
        return []
    text = f"{role}{'' if None in fillers else ' (required)'}: {names}"
    return textwrap.wrap(text, 100, initial_indent=indent, subsequent_indent=f"{indent}  ")
