"""`tidings read`."""

from contextlib import closing

import typer

from tidings.workers.commands import flags, options
from tidings.workers.terminal import write_out


@flags.added(flags.READING)
def read(context: typer.Context, files: options.Files, config: options.Config = None) -> None:
    """Print posts as Tidings understands them, as JSON Lines."""
    from tidings.pipeline.records import to_json_lines
    from tidings.workers.inputs import SetAsideReport, file_batches, open_files

    settings = options.settings_from(context)
    report = SetAsideReport()
    with closing(file_batches(open_files(files, settings), settings.batch_size)) as batches:
        for batch in batches:
            report.add(batch.set_aside)
            write_out(to_json_lines([entry.post for entry in batch.entries]))
    report.say_total()
