"""`tidings concepts`."""

import textwrap
from collections.abc import Iterator
from typing import TYPE_CHECKING

import typer

from tidings.workers.commands import options
from tidings.workers.terminal import emit, printable

if TYPE_CHECKING:
    from tidings.model import Ontology

app = typer.Typer(help="Show the concepts that types are composed from.", no_args_is_help=True)


@app.command("list")
def list_concepts(
    context: typer.Context,
    as_json: options.Json = False,
    state: options.State = None,
    model: options.Model = None,
    config: options.Config = None,
) -> None:
    """Print the model's concepts, and what each predicate takes as subject and object."""
    from tidings.model import Checkpoint
    from tidings.pipeline.records import to_json

    ontology = Checkpoint.open(options.settings_from(context).model).ontology
    if as_json:
        emit(map(to_json, _records(ontology)))
    else:
        emit(printable(line).encode() for line in _listing(ontology))


def _records(ontology: "Ontology") -> Iterator[dict[str, object]]:
    frames = ontology.to_dict()["predicates"]
    for name, concept in ontology.concepts.items():
        yield {"name": name, "kind": concept.kind, "meaning": concept.meaning, **frames.get(name, {})}


def _listing(ontology: "Ontology") -> Iterator[str]:
    width = max(map(len, ontology.concepts))
    yield "A type is [SUBJECT] PREDICATE [OBJECT]."
    for kind in ("actor", "thing", "predicate"):
        yield ""
        yield f"{kind.capitalize()}s"
        for concept in ontology.concepts.values():
            if concept.kind == kind:
                yield f"  {concept.name:{width}}  {concept.meaning}"
                if frame := ontology.frames.get(concept.name):
                    yield from _role("subject", frame.subject, indent=width + 6)
                    yield from _role("object", frame.object, indent=width + 6)


def _role(role: str, fillers: tuple[str | None, ...], indent: int) -> list[str]:
    names = ", ".join(filler for filler in fillers if filler)
    if not names:
        return []
    text = f"{role}{'' if None in fillers else ' (required)'}: {names}"
    return textwrap.wrap(text, 100, initial_indent=" " * indent, subsequent_indent=" " * (indent + 2))
