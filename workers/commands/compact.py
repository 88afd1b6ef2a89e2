"""`tidings compact`."""

from typing import Annotated

import typer

from tidings.workers.commands import flags, options
from tidings.workers.terminal import counted, say


@flags.added(flags.FOLDER, flags.CONFIG)
def compact(
    context: typer.Context,
    max_events: Annotated[int, typer.Option(metavar="N", min=1, help="In a merged file.")] = 1_000_000,
) -> None:
    """Merge small parquet files. A reader may miss rows meanwhile, but never sees one twice."""
    from tidings.pipeline.errors import InputError
    from tidings.pipeline.sinks import compaction
    from tidings.pipeline.sinks.folders import open_folder

    folder = open_folder(options.settings_from(context))
    if not folder.listing():
        raise InputError(
            f"{folder.location} holds no files; give the --state or --output that was written to"
        )
    before, after = compaction.compact(folder, max_events)
    say(f"{folder.location} had {counted(before, 'file')} of events, and now has {after:,}.")
