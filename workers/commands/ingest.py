"""`tidings ingest`."""

import math
from typing import Annotated

import typer

from tidings.workers.commands import flags, options

app = typer.Typer(help="Send posts to Kafka.", no_args_is_help=True)


@app.command()
@flags.added(flags.READING, flags.WORKER)
def replay(
    context: typer.Context,
    files: Annotated[list[str] | None, typer.Argument(metavar="FILE", help=options.FILES_HELP)] = None,
    rate: Annotated[float | None, typer.Option(metavar="N", help="Posts a second.")] = None,
    speed: Annotated[float | None, typer.Option(metavar="X", help="Times the posts' own clock.")] = None,
    again: Annotated[bool, typer.Option("--again", help="Also send what has been sent before.")] = False,
    sample: Annotated[
        bool, typer.Option("--sample", help="Send the bundled sample of invented posts.")
    ] = False,
) -> None:
    """Send files of posts, flat out or at a pace. After a stop or a crash, the same command carries on."""
    from tidings.pipeline.errors import InputError
    from tidings.pipeline.sources.files import SAMPLE
    from tidings.workers.inputs import open_quietly
    from tidings.workers.pacing import Pace
    from tidings.workers.replay import replay_files

    if rate is not None and speed is not None:
        raise InputError("give --rate or --speed, not both")
    for name, value in (("rate", rate), ("speed", speed)):
        if value is not None and not 0 < value < math.inf:
            raise InputError(f"--{name} is {value}: it must be a number above 0")
    if not (names := [*([str(SAMPLE)] if sample else []), *(files or [])]):
        raise InputError("name a FILE to replay, or give --sample")
    settings = options.settings_from(context)
    replay_files(open_quietly(names, settings), settings, Pace(rate, speed), again=again)


@app.command()
@flags.added(flags.X, flags.ID_FILES, flags.LIMITS, flags.WORKER)
def x(context: typer.Context) -> None:
    """Send X's posts: from the filtered stream (--rule), recent search (--search) or ids (--hydrate).

    X charges for each post read, and --max-posts sets a cap.
    """
    _ingest_live("x", context)


@app.command()
@flags.added(flags.BLUESKY, flags.LIMITS, flags.WORKER)
def bluesky(context: typer.Context) -> None:
    """Send Bluesky's posts, from Jetstream. It needs no key."""
    _ingest_live("bluesky", context)


def _ingest_live(service: str, context: typer.Context) -> None:
    from tidings.workers.live import choose_source
    from tidings.workers.live_ingest import ingest_live

    settings = options.settings_from(context)
    ingest_live(choose_source(service, settings), settings)
