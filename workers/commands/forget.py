"""`tidings forget`."""

from typing import Annotated

import typer
from typer import Option

from tidings.workers.commands import flags, options


@flags.added(flags.FOLDER, flags.REDIS, flags.KAFKA, flags.KEEPING, flags.CONFIG)
def forget(
    context: typer.Context,
    post: Annotated[
        list[str] | None, Option(metavar="ID|LINK", help="A post, with its reposts. Can be repeated.")
    ] = None,
    author: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="All posts by this author, past and future. Can be repeated."),
    ] = None,
    text: Annotated[
        str | None, Option("--text", metavar="TEXT", help="The post's whole text, if several have its id.")
    ] = None,
    purge_topics: Annotated[
        bool,
        Option(
            "--purge-topics", help="Delete from Kafka every post and event that the workers are done with."
        ),
    ] = False,
) -> None:
    """Remove the events of a post or an author for good, or those older than --keep-days.

    It reaches the state folder or --output, and Redis and Kafka if they are given. It can run beside
    `tidings run` and the workers. A replay does not bring the events back, and this cannot be undone.
    """
    from tidings.workers.forgetting import Request, carry_out

    named = options.given_flags(context).keys()
    request = Request(post or [], author or [], text, purge_topics, bool(named & {"state", "output"}))
    carry_out(request, options.settings_from(context))
