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
