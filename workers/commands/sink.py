"""`tidings sink`."""

import typer

from tidings.workers.commands import flags, options

app = typer.Typer(help="Take events from Kafka to where they are read.", no_args_is_help=True)


@app.command()
@flags.added(flags.REDIS, flags.FEED, flags.KEEPING, flags.TEXT, flags.CONSUMER)
def redis(context: typer.Context) -> None:
    """Put each event once on Redis's streams, for subscribers."""
    from tidings.pipeline.redis.server import RedisServer
    from tidings.pipeline.sinks.redis_sink import RedisSink
    from tidings.workers.sinks import run_sink

    settings = options.settings_from(context)
    run_sink("sink-redis", lambda: RedisSink(RedisServer.from_settings(settings), settings), settings)


@app.command()
@flags.added(flags.FOLDER, flags.DEDUPE, flags.KEEPING, flags.TEXT, flags.CONSUMER)
def parquet(
    context: typer.Context,
    events_per_file: options.EventsPerFile = None,
    publish_seconds: options.PublishSeconds = None,
) -> None:
    """Store each event once in parquet files, in a folder or in S3."""
    from tidings.pipeline.sinks.folders import open_folder
    from tidings.pipeline.sinks.parquet_sink import ParquetSink
    from tidings.workers.sinks import run_sink

    settings = options.settings_from(context)
    run_sink("sink-parquet", lambda: ParquetSink(open_folder(settings), settings), settings)
