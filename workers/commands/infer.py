"""`tidings infer`."""

import typer

from tidings.workers.commands import flags, options


@flags.added(flags.REDIS, flags.DETECTION, flags.BATCHING, flags.KEEP_DAYS, flags.TEXT, flags.CONSUMER)
def infer(context: typer.Context, all_types: options.AllTypes = None) -> None:
    """Detect events in Kafka's posts, as one of any number of workers.

    It follows the registry in Redis. With --all-types it needs no Redis, but takes taught concepts and
    the model from one that is given.
    """
    from tidings.workers.infer import run_infer

    run_infer(options.settings_from(context))
