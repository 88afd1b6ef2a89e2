"""`tidings run`."""

from typing import Annotated

import typer

from tidings.workers.commands import flags, options, serve
from tidings.workers.terminal import say


@flags.added(
    serve.SERVER,
    flags.DETECTION,
    flags.READING,
    flags.BLUESKY,
    flags.X,
    flags.REDIS,
    flags.FEED,
    flags.KEEPING,
    flags.ALERTING,
    flags.TEXT,
)
def run(
    context: typer.Context,
    files: Annotated[list[str] | None, typer.Argument(metavar="FILE", help=options.FILES_HELP)] = None,
    source: Annotated[
        str | None, typer.Option(metavar="x|bluesky", help="Read a live source instead of files.")
    ] = None,
    state: options.State = None,
    again: Annotated[
        bool, typer.Option("--again", help="Detect in posts that are done already, to apply new types.")
    ] = False,
    with_page: Annotated[
        bool, typer.Option("--serve", help="Serve the web page meanwhile, and after the last post.")
    ] = False,
    all_types: options.AllTypes = None,
    batch_size: options.BatchSize = None,
    events_per_file: options.EventsPerFile = None,
    publish_seconds: options.PublishSeconds = None,
    config: options.Config = None,
) -> None:
    """Detect events and store them as parquet, with their stories and alerts.

    With no file or source, it reads a bundled sample of invented posts. If it is stopped or killed, the same
    command carries on, and no event is stored twice. With --redis, subscribers get the events too.
    """
    from tidings.pipeline.errors import InputError
    from tidings.pipeline.sources.files import SAMPLE
    from tidings.workers.inputs import open_files
    from tidings.workers.live import choose_source
    from tidings.workers.local_run import run_live, run_locally

    settings = options.settings_from(context)
    if not with_page and options.given_flags(context).keys() & serve.SERVER.keys():
        raise InputError("--host, --port and --token need --serve")
    if source is not None:
        if files:
            raise InputError("give files or --source, not both")
        choice = choose_source(source, settings)
        if with_page:
            from tidings.workers.web.served_run import serve_live

            return serve_live(choice, source, settings, again=again)
        run_live(choice, settings, again=again)
        return None
    if stray := options.given_flags(context).keys() & {*flags.BLUESKY, *flags.X}:
        raise InputError(f"--{min(stray).replace('_', '-')} needs --source x or --source bluesky")
    if not files:
        say("No file given, so this is the bundled sample. Its posts are invented: none of it happened.")
    if with_page:
        from tidings.workers.web.served_run import serve_files

        return serve_files(files or [], settings, again=again)
    run_locally(open_files(files or [str(SAMPLE)], settings), settings, again=again)
