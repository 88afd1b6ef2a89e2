"""The `tidings` command."""

from typing import Annotated

import typer

from tidings.workers.commands import (
    compact,
    concepts,
    convert,
    correction_uses,
    corrections,
    dead,
    detect,
    evaluate,
    events,
    experiment,
    findings,
    forget,
    infer,
    ingest,
    label,
    model,
    read,
    run,
    serve,
    sink,
    status,
    subscribe,
    train,
    type_trials,
    type_versions,
    types,
)
from tidings.workers.logs import log_plainly
from tidings.workers.terminal import say

FAILED = 1
WRONG_USAGE = 2

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # plain help starts sooner, and takes nothing for markup
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(run.run)
app.command()(detect.detect)
app.command()(read.read)
app.command()(serve.serve)
app.command()(events.events)
app.command()(findings.stories)
app.command()(findings.alerts)
app.command()(convert.convert)
app.command()(train.train)
app.command()(train.train_reader)
app.command()(evaluate.evaluate)
app.command()(label.label)
app.command()(infer.infer)
app.command()(findings.analyse)
app.command()(subscribe.subscribe)
app.command()(status.status)
app.command()(compact.compact)
app.command()(forget.forget)
app.add_typer(ingest.app, name="ingest")
app.add_typer(sink.app, name="sink")
app.add_typer(dead.app, name="dead")
types.app.add_typer(type_versions.app)
types.app.add_typer(type_trials.app)
app.add_typer(types.app, name="types")
app.add_typer(concepts.app, name="concepts")
corrections.app.add_typer(correction_uses.app)
app.add_typer(corrections.app, name="corrections")
app.add_typer(model.app, name="model")
app.add_typer(experiment.app, name="experiment")


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"tidings {version('tidings')}")
        raise typer.Exit


@app.callback()
def _tidings(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Detect composed events, such as COMPANY DONATE PPE, in posts. Try `tidings run`."""


def main() -> None:
    log_plainly()
    try:
        app(prog_name="tidings")
    except Exception as error:
        exit_code = _exit_code(error)
        if exit_code is None:
            raise
        say(f"tidings: {error}")
        raise SystemExit(exit_code) from None


def _exit_code(error: Exception) -> int | None:
    """None for a bug, which keeps its traceback."""
    import sqlite3

    from tidings.config.settings import SettingsError
    from tidings.model import ModelError
    from tidings.pipeline.errors import DetectorFailure, InputError, ServiceError, StateError

    if isinstance(error, InputError | ModelError | SettingsError):
        return WRONG_USAGE
    if isinstance(error, StateError | ServiceError | DetectorFailure | OSError | sqlite3.DatabaseError):
        return FAILED
    return None
