"""`tidings status`."""

import typer

from tidings.workers.commands import flags, options
from tidings.workers.terminal import emit, printable


@flags.added(flags.FOLDER, flags.REDIS, flags.KAFKA, flags.CONFIG)
def status(context: typer.Context, as_json: options.Json = False) -> None:
    """Say what is reachable, how far behind it is, and what to do about it.

    It looks at Kafka and Redis if their addresses are set, and exits with 1 if a part has failed.
    """
    from tidings.pipeline.records import to_json
    from tidings.workers.status import survey

    failed = False
    for finding in survey(options.settings_from(context)):
        lines = [f"{finding.state:8} {finding.part:13} {finding.detail}"]
        lines += [f"{'':22} {finding.advice}"] if finding.advice else []
        emit([to_json(finding)] if as_json else [printable(line).encode() for line in lines])
        failed |= finding.state == "failed"
    if failed:
        raise typer.Exit(1)
