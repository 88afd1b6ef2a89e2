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
    """Make a new version with the types of an earlier one."""
    from tidings.workers.commands.registries import open_registry

    with open_registry(context) as opened:
        earlier = opened.registry.revision(version)
        opened.edit(f"roll back to version {version}", lambda _: earlier.types)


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
    replace: Annotated[bool, Option("--replace", help="Remove the types that the file lacks.")] = False,
) -> None:
    """Add an export's types as one version. If any of them is refused, none is applied."""
    from tidings.pipeline.errors import InputError, StateError
    from tidings.pipeline.registry.revisions import decode_revision
    from tidings.workers.commands.registries import open_registry

    try:
        imported = decode_revision(_read(file), file)
    except (OSError, UnicodeError) as error:
        raise InputError(f"{file}: {getattr(error, 'strerror', error)}") from error
    except StateError as error:
        raise InputError(str(error)) from error
    with open_registry(context) as opened:
        new = {opened.valid([name])[0]: rule for name, rule in imported.types.items()}
        source = printable(Path(file).name)
        opened.edit(f"import {source}", lambda rules: new if replace else rules | new)


def _read(file: str) -> bytes:
    """As UTF-8, whatever a shell's `>` or an editor made of it."""
    import json

    if file == "-":
        data = sys.stdin.buffer.read(_MAX_IMPORT_BYTES)
    else:
        with Path(file).open("rb") as stream:
            data = stream.read(_MAX_IMPORT_BYTES)
    return data.decode(json.detect_encoding(data)).encode()
