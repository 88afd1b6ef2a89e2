"""`tidings types`: history, roll back, export and import."""

import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from tidings.workers.commands import flags, options
from tidings.workers.terminal import emit, printable

app = typer.Typer()

_MAX_IMPORT_BYTES = 20_000_000


@app.command()
@flags.added(flags.REGISTRY)
def history(context: typer.Context, as_json: options.Json = False) -> None:
    """Print every version, oldest first. With --json, each has all of its types."""
    from tidings.pipeline.records import to_json
    from tidings.workers.commands.registries import open_registry

    with open_registry(context) as opened:
        for revision in opened.registry.history():
            line = f"{revision.version:4}  {revision.changed_at:%Y-%m-%d %H:%M:%S} UTC  {revision.change}"
            emit([to_json(revision) if as_json else printable(line).encode()])


@app.command()
@flags.added(flags.REGISTRY)
def rollback(context: typer.Context, version: Annotated[int, Argument(min=1, max=2**31)]) -> None:
    """Make a new version with the types and taught concepts of an earlier one."""
    from msgspec.structs import replace

    from tidings.workers.commands.registries import open_registry

    with open_registry(context) as opened:
        earlier = opened.registry.revision(version)
        change = f"roll back to version {version}"
        opened.report(*opened.registry.revise(change, lambda now: replace(earlier, models=now.models)))


@app.command()
@flags.added(flags.REGISTRY)
def export(context: typer.Context) -> None:
    """Print the registry as JSON, for `import`."""
    import msgspec

    from tidings.pipeline.records import to_json
    from tidings.workers.commands.registries import open_registry

    with open_registry(context) as opened:
        emit([msgspec.json.format(to_json(opened.registry.peek()))])


@app.command("import")
@flags.added(flags.REGISTRY)
def import_types(
    context: typer.Context,
    file: Annotated[str, Argument(metavar="FILE", help="From `types export`; - is standard input.")],
    replace: Annotated[bool, Option("--replace", help="Remove whatever the file lacks.")] = False,
) -> None:
    """Add an export's types and concepts as one version. If any of them is refused, none is applied."""
    from msgspec import structs

    from tidings.pipeline.errors import InputError, StateError
    from tidings.pipeline.registry.revisions import Revision, decode_revision
    from tidings.pipeline.registry.teaching import try_lessons
    from tidings.pipeline.registry.vocabulary import Vocabulary
    from tidings.workers.commands.registries import open_registry

    try:
        imported = decode_revision(_read(file), file)
    except (OSError, UnicodeError) as error:
        raise InputError(f"{file}: {getattr(error, 'strerror', error)}") from error
    except StateError as error:
        raise InputError(str(error)) from error
    with open_registry(context) as opened:

        def apply(before: Revision) -> Revision:
            kept = Revision(types={}) if replace else before
            lessons = kept.concepts | imported.concepts
            if imported.concepts:
                try_lessons(opened.detector, lessons, list(imported.concepts))
            ontology = Vocabulary.of(opened.checkpoint, lessons).ontology
            new = {ontology.parse_type(name).name: rule for name, rule in imported.types.items()}
            return structs.replace(before, types=kept.types | new, concepts=lessons)

        opened.report(*opened.registry.revise(f"import {printable(Path(file).name)}", apply))


def _read(file: str) -> bytes:
    """As UTF-8, whatever a shell's `>` or an editor made of it."""
    import json

    if file == "-":
        data = sys.stdin.buffer.read(_MAX_IMPORT_BYTES)
    else:
        with Path(file).open("rb") as stream:
            data = stream.read(_MAX_IMPORT_BYTES)
    return data.decode(json.detect_encoding(data)).encode()
