"""`tidings events`."""

from contextlib import closing
from typing import TYPE_CHECKING

import typer

from tidings.workers.commands import flags, listing, options

if TYPE_CHECKING:
    from tidings.pipeline.records import Event


@flags.added(listing.FLAGS, flags.FOLDER)
def events(context: typer.Context, pattern: listing.PatternArgument = None) -> None:
    """List stored events, newest first."""
    from tidings.pipeline.errors import InputError
    from tidings.pipeline.places.gazetteer import place_name
    from tidings.pipeline.queries.events import find_events, open_events_store
    from tidings.pipeline.queries.export import EVENT_COLUMNS

    settings, wanted = options.settings_from(context), listing.filter_from(context)
    with closing(open_events_store(settings)) as store:
        if not store.folder.is_dir():
            raise InputError(f"{store.folder} does not exist: start with `tidings run`, or give --state")
        with closing(find_events(store, wanted, listing.rows_needed(context))) as found:
            listing.show(
                context,
                found,
                table={
                    "posted (UTC)": _posted,
                    "type": lambda event: event.type + ("" if event.actual else " (not actual)"),
                    "score": lambda event: event.score,
                    "place": lambda event: place_name(event.country, event.region),
                    "text": lambda event: event.text,
                },
                csv=EVENT_COLUMNS,
                nothing=f"No event in {store.folder} matches.",
            )


def _posted(event: "Event") -> object:
    return event.created_at.date() if event.created_at and event.time_precision == "day" else event.created_at
