"""`tidings dead`."""

from contextlib import closing
from typing import TYPE_CHECKING, Annotated

import typer

from tidings.workers.commands import flags, options
from tidings.workers.terminal import counted, emit, excerpt, printable, say

if TYPE_CHECKING:
    from tidings.config.settings import Settings
    from tidings.pipeline.kafka.cluster import Cluster, Topic

app = typer.Typer(
    help="List the records that workers could not use, or send them again.", no_args_is_help=True
)


@app.command("list")
@flags.added(flags.KAFKA, flags.CONFIG)
def list_dead(
    context: typer.Context,
    everything: Annotated[bool, typer.Option("--all", help="Include those already retried.")] = False,
    as_json: options.Json = False,
) -> None:
    """Print each record with where it came from and why it failed."""
    from tidings.pipeline.kafka.dead import read_dead
    from tidings.pipeline.records import to_json

    count = 0
    for _, dead in read_dead(*_dead_topic(options.settings_from(context)), everything=everything):
        line = f"{dead.stage}  {dead.origin}:{dead.position}: {dead.reason} | {excerpt(dead.raw)}"
        emit([to_json(dead) if as_json else printable(line).encode()])
        count += 1
    say(f"{counted(count, 'record')}.")


@app.command()
@flags.added(flags.KAFKA, flags.CONFIG)
def retry(context: typer.Context) -> None:
    """Send the listed records back to their topics, once their cause is mended."""
    from tidings.pipeline.kafka.dead import RETRY_GROUP, send_again
    from tidings.pipeline.kafka.publisher import Publisher

    settings = options.settings_from(context)
    cluster, topic = _dead_topic(settings)
    with closing(Publisher(cluster, RETRY_GROUP, "only", settings.session_seconds)) as publisher:
        sent = send_again(cluster, topic, publisher)
    say(f"Sent {counted(sent[True], 'record')} again.")
    if sent[False]:
        say(
            f"Passed over {counted(sent[False], 'record')} from files, or not kept whole: mend those at "
            "their source, and send them from there. `tidings dead list --all` still shows them."
        )


def _dead_topic(settings: "Settings") -> tuple["Cluster", "Topic"]:
    from tidings.pipeline.errors import InputError
    from tidings.pipeline.kafka.cluster import Cluster

    cluster = Cluster(settings)
    if (topic := cluster.topics(create=False).get("dead")) is None:
        raise InputError(
            f"Kafka at {cluster.address} has no topic {cluster.name('dead')}; is --prefix right?"
        )
    return cluster, topic
