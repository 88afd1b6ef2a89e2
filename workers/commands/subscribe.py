"""`tidings subscribe`."""

from contextlib import closing
from typing import Annotated

import typer
from typer import Argument, Option

from tidings.workers.commands import flags, options
from tidings.workers.terminal import emit, say


@flags.added(flags.REDIS, flags.CONFIG)
def subscribe(
    context: typer.Context,
    pattern: Annotated[
        str, Argument(metavar="PATTERN", help='Such as "* DONATE *" or "SCHOOL CLOSE".')
    ] = "*",
    from_start: Annotated[bool, Option("--from-start", help="Begin with the oldest event in Redis.")] = False,
    group: Annotated[str | None, Option(metavar="NAME", help="Resume where this group left off.")] = None,
    member: Annotated[str, Option(metavar="NAME", help="Members of a group share its events.")] = "main",
    limit: Annotated[int | None, Option(metavar="N", min=1, help="End after this many events.")] = None,
    until_idle: Annotated[float | None, Option(metavar="S", help="End after this long with none.")] = None,
    deletions: Annotated[bool, Option(help='Print deletions too, as lines with "op": "delete".')] = True,
) -> None:
    """Follow events from Redis, as JSON Lines."""
    import signal

    from tidings.pipeline.patterns import Pattern
    from tidings.pipeline.records import to_json
    from tidings.pipeline.redis.server import RedisServer
    from tidings.pipeline.redis.subscription import Group, Subscription
    from tidings.pipeline.registry.redis_log import RedisLog
    from tidings.pipeline.registry.registry import Registry

    settings, wanted = options.settings_from(context), Pattern(pattern)
    server = RedisServer.from_settings(settings)
    registered = Registry(RedisLog(server), []).peek().snapshot().types
    subscription = Subscription(server, from_start=from_start, group=Group(group, member) if group else None)
    say(f"Following {wanted.text} at {server.location}.")
    if registered and not any(map(wanted.matches, registered)):
        say("No enabled type matches that; `tidings types list` shows them.")

    def stop(number: int, _frame: object) -> None:
        raise SystemExit(128 + number)  # unwinds, so that what was printed is acknowledged

    def show(record: object) -> None:
        emit([to_json(record)])

    earlier = signal.signal(signal.SIGTERM, stop)
    try:
        events = subscription.events(
            wanted, until_idle=settings.until_idle, limit=limit, on_deletion=show if deletions else None
        )
        with closing(events):
            for event in events:
                show(event)
    finally:
        signal.signal(signal.SIGTERM, earlier)
