"""`tidings serve`."""

from typing import Annotated

import typer
from typer import Argument, Option

from tidings.workers.commands import flags, options
from tidings.workers.terminal import say

SERVER: flags.Group = {
    "serve_host": Annotated[
        str | None,
        Option(
            "--host",
            "--serve-host",
            metavar="ADDRESS",
            help="Default: 127.0.0.1. Any other machine needs --token.",
        ),
    ],
    "serve_port": Annotated[
        int | None,
        Option(
            "--port", "--serve-port", metavar="N", min=0, max=65535, help="Default: 8642. 0 picks a free one."
        ),
    ],
    "serve_token": Annotated[
        str | None,
        Option(
            "--token",
            "--serve-token",
            metavar="SECRET",
            help="Better given as TIDINGS_SERVE_TOKEN, which `ps` hides.",
        ),
    ],
}


@flags.added(SERVER, flags.FOLDER, flags.REDIS, flags.KAFKA, flags.DETECTION, flags.READING, flags.CONFIG)
def serve(
    context: typer.Context,
    files: Annotated[
        list[str] | None, Argument(metavar="FILE", help="Posts to preview new types on. They are not stored.")
    ] = None,
) -> None:
    """Serve the web page and the HTTP API, for a state folder.

    With --redis, it edits the workers' registry and follows their feed.
    """
    from tidings.pipeline.errors import InputError
    from tidings.workers.inputs import open_files
    from tidings.workers.signals import stop_requests
    from tidings.workers.web.server import serving

    settings = options.settings_from(context)
    if files:
        if "-" in files:
            raise InputError(
                "previews read their posts many times, so name a file rather than standard input"
            )
        open_files(files, settings)  # a wrong name fails now, and not at the first preview
    with stop_requests() as stop, serving(settings, files or ()) as address:
        say(f"The page is at {address} until you press Ctrl-C.")
        while not stop.signal:
            stop.sleep(1)
