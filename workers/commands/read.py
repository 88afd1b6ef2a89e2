"""`tidings read`."""

import typer

from tidings.workers.commands import options
from tidings.workers.terminal import emit


def read(
    context: typer.Context,
    files: options.Files,
    max_post_chars: options.MaxPostChars = None,
    max_record_chars: options.MaxRecordChars = None,
    config: options.Config = None,
) -> None:
    """Print posts as Tidings understands them, as JSON Lines."""
    from tidings.pipeline.records import to_json
    from tidings.pipeline.sources.batches import read_batches
    from tidings.workers.inputs import SetAsideReport, open_files

    settings = options.settings_from(context)
    report = SetAsideReport()
    for source in open_files(files, settings):
        for batch in read_batches(source, settings.batch_size):
            report.add(batch.set_aside)
            emit(to_json(entry.post) for entry in batch.entries)
    report.say_total()
