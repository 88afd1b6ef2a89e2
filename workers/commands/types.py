"""`tidings types`: listing and editing."""

from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from tidings.workers.commands import flags, options
from tidings.workers.terminal import counted, emit, printable, say

if TYPE_CHECKING:
    from tidings.pipeline.registry.registry import Rules
    from tidings.pipeline.registry.revisions import Rule

app = typer.Typer(help="Show or change the event types that are detected.", no_args_is_help=True)

Type = Annotated[
    str, Argument(metavar="TYPE", help='In quotes: "COMPANY DONATE PPE", or a pattern: "* DONATE *".')
]
Types = Annotated[
    list[str], Argument(metavar="TYPE", help='Such as "COMPANY DONATE PPE" or "* DONATE *". Quote each.')
]


@app.command()
@flags.added(flags.REGISTRY)
def add(
    context: typer.Context,
    types: Types,
    own_threshold: Annotated[str | None, Option("--threshold", metavar="P", help="For these types.")] = None,
    description: Annotated[str | None, Option(metavar="TEXT", help="A note for people.")] = None,
) -> None:
    """Register types, or enable them again. Whatever is running applies them within a second."""
    from tidings.pipeline.registry.revisions import Rule
    from tidings.workers.commands.registries import open_registry

    changes: dict[str, Any] = {"enabled": True}
    if own_threshold is not None:
        changes["threshold"] = _threshold(own_threshold)
    if description is not None:
        changes["description"] = _description(description)
    with open_registry(context) as opened:
        names = opened.valid(types)
        opened.edit(
            _summary("add", types),
            lambda rules: rules | {name: _with(rules.get(name, Rule()), changes) for name in names},
        )


@app.command()
@flags.added(flags.REGISTRY)
def remove(context: typer.Context, types: Types) -> None:
    """Forget types. Their stored events stay."""
    from tidings.workers.commands.registries import open_registry

    with open_registry(context) as opened:
        names = set(opened.registered(types))
        opened.edit(
            _summary("remove", types),
            lambda rules: {name: rule for name, rule in rules.items() if name not in names},
        )


@app.command()
@flags.added(flags.REGISTRY)
def disable(context: typer.Context, types: Types) -> None:
    """Stop detecting types, but keep their thresholds and descriptions."""
    _change(context, "disable", types, enabled=False)


@app.command()
@flags.added(flags.REGISTRY)
def enable(context: typer.Context, types: Types) -> None:
    """Detect disabled types again."""
    _change(context, "enable", types, enabled=True)


@app.command()
@flags.added(flags.REGISTRY)
def threshold(
    context: typer.Context,
    name: Type,
    value: Annotated[str, Argument(metavar="P", help="From 0 to 1, or `default`.")],
) -> None:
    """Set the lowest score kept for one type."""
    _change(context, "set the threshold of", [name], threshold=_threshold(value))


@app.command()
@flags.added(flags.REGISTRY)
def describe(
    context: typer.Context,
    name: Type,
    text: Annotated[str | None, Argument(metavar="TEXT", help="A note for people.")] = None,
) -> None:
    """Set a type's description or, with no text, show the type and what its concepts mean."""
    from tidings.workers.commands.registries import open_registry

    if text is not None:
        return _change(context, "describe", [name], description=_description(text))
    with open_registry(context) as opened:
        rules, concepts = opened.registry.peek().types, opened.vocabulary.ontology.concepts
        names = opened.registered([name], rules)
    words = dict.fromkeys(" ".join(names).split())
    lines = [_line(name, rules[name]) for name in names]
    lines += [f"  {word}: {concepts[word].meaning}" for word in words if word in concepts]
    emit(printable(line).encode() for line in lines)


@app.command("list")
@flags.added(flags.REGISTRY)
def list_types(context: typer.Context, as_json: options.Json = False) -> None:
    """Print the registered types."""
    from msgspec.structs import asdict

    from tidings.pipeline.records import to_json
    from tidings.workers.commands.registries import open_registry

    with open_registry(context) as opened:
        revision, seen = opened.registry.peek(), opened.checkpoint.seen_types
    version, rules = revision.version, revision.types
    if as_json:
        emit(
            to_json({"type": name, **asdict(rule), "seen": name in seen, "registry_version": version})
            for name, rule in rules.items()
        )
        return
    emit(printable(_line(name, rule)).encode() for name, rule in rules.items())
    origin = f"in version {version} of the registry" if version else "seen in training; no registry yet"
    say(f"{counted(len(rules), 'type')} {origin} in {opened.registry.location}.")


def _change(context: typer.Context, verb: str, types: list[str], **changes: Any) -> None:
    from tidings.workers.commands.registries import open_registry

    with open_registry(context) as opened:
        opened.registered(types)

        def apply(rules: "Rules") -> "Rules":
            return rules | {name: _with(rules[name], changes) for name in opened.registered(types, rules)}

        opened.edit(_summary(verb, types), apply)


def _summary(verb: str, types: list[str]) -> str:
    from tidings.workers.commands.registries import type_names

    return f"{verb} {', '.join(type_names(types))}"


def _with(rule: "Rule", changes: dict[str, Any]) -> "Rule":
    from msgspec.structs import replace

    return replace(rule, **changes)


def _line(name: str, rule: "Rule") -> str:
    notes = [
        "" if rule.enabled else "(disabled)",
        "" if rule.threshold is None else f"(threshold {rule.threshold:g})",
        rule.description,
    ]
    return "  ".join([name, *filter(None, notes)])


def _threshold(text: str) -> float | None:
    from contextlib import suppress

    from tidings.pipeline.errors import InputError

    if text == "default":
        return None
    with suppress(ValueError):
        if 0 <= float(text) <= 1:
            return float(text)
    raise InputError(f"the threshold is {text!r}: it must be from 0 to 1, or `default`")


def _description(text: str) -> str:
    from tidings.pipeline.errors import InputError
    from tidings.pipeline.registry.revisions import MAX_DESCRIPTION_CHARS

    if len(text) > MAX_DESCRIPTION_CHARS:
        raise InputError(
            f"the description has {len(text):,} characters; the limit is {MAX_DESCRIPTION_CHARS:,}"
        )
    return text.encode(errors="replace").decode()
