"""`tidings detect`."""

from contextlib import closing

import typer

from tidings.workers.commands import flags, options
from tidings.workers.terminal import emit, say


@flags.added(flags.DETECTION, flags.READING)
def detect(
    context: typer.Context,
    files: options.Files,
    state: options.State = None,
    all_types: options.AllTypes = None,
    batch_size: options.BatchSize = None,
    config: options.Config = None,
) -> None:
    """Print events as JSON Lines, storing nothing.

    It follows the state folder's registry or, if there is none, detects the types seen in training.
    """
    from tidings.model import Checkpoint
    from tidings.pipeline.records import to_json
    from tidings.pipeline.registry.models import checkpoint_in_use
    from tidings.pipeline.registry.registry import Registry
    from tidings.pipeline.registry.sqlite_log import SqliteLog
    from tidings.workers.detection import Detecting
    from tidings.workers.inputs import SetAsideReport, file_batches, open_files, say_other_language

    settings = options.settings_from(context)
    sources = open_files(files, settings)
    checkpoint = Checkpoint.open(settings.model)
    log = SqliteLog(settings.state)
    if state and not log.exists() and not settings.all_types:
        say(f"{state} has no registry, so these are the types seen in training.")
    report, other_language = SetAsideReport(), 0
    with closing(Registry(log, checkpoint.seen_types)) as registry:
        if "model" not in options.given_flags(context):
            checkpoint = checkpoint_in_use(registry.peek(), checkpoint)
        detecting = Detecting(checkpoint, settings, registry.peek)
        for batch in file_batches(sources, settings.batch_size):
            outcome = detecting.detect(batch.entries)
            report.add([*batch.set_aside, *outcome.set_aside])
            other_language += outcome.other_language
            emit(map(to_json, outcome.events))
    say_other_language(other_language)
    report.say_total()
