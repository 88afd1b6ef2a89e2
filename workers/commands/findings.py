"""`tidings stories`, `alerts` and `analyse`."""

from contextlib import closing
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Option

from tidings.workers.commands import flags, listing, options

if TYPE_CHECKING:
    from tidings.config.settings import Settings


@flags.added(listing.FLAGS, flags.FOLDER)
def stories(
    context: typer.Context,
    pattern: listing.PatternArgument = None,
    newest: Annotated[bool, Option("--newest", help="Order by last post instead of by size.")] = False,
    story_id: Annotated[
        str | None, Option("--id", metavar="ID", help="List one story's events. The start of its id will do.")
    ] = None,
) -> None:
    """List stories, the posts about one happening, largest first."""
    from tidings.pipeline.queries.findings import STORY_COLUMNS, find_stories, first_text

    settings, wanted = _settings(context), listing.filter_from(context)
    if story_id:
        return _show_story(context, settings, story_id)
    order: Literal["newest", "largest"] = "newest" if newest else "largest"
    listing.show(
        context,
        find_stories(settings.state, wanted, listing.rows_needed(context), order=order),
        table={
            "id": lambda story: story.id[:8],
            "first post (UTC)": lambda story: story.start,
            "reports": lambda story: story.reports,
            "authors": lambda story: story.authors,
            "type": lambda story: story.type,
            "example": first_text,
        },
        csv=STORY_COLUMNS,
        nothing=f"No story in {settings.state} matches. A story needs two posts about one happening.",
    )


@flags.added(listing.FLAGS)
def alerts(context: typer.Context, pattern: listing.PatternArgument = None) -> None:
    """List alerts, newest first: types that rose above their baseline, and sources that went silent."""
    from tidings.pipeline.analysis.messages import headline
    from tidings.pipeline.queries.findings import ALERT_COLUMNS, find_alerts, first_text, where

    settings, wanted = _settings(context), listing.filter_from(context)
    listing.show(
        context,
        find_alerts(settings.state, wanted, listing.rows_needed(context)),
        table={
            "raised (UTC)": lambda alert: alert.end,
            "type": lambda alert: alert.type or alert.kind,
            "observed": lambda alert: alert.observed,
            "expected": lambda alert: alert.expected,
            "place": where,
            "example": lambda alert: first_text(alert) or headline(alert),
        },
        csv=ALERT_COLUMNS,
        nothing=f"No alert in {settings.state} matches.",
    )


@flags.added(flags.STATE, flags.ALERTING, flags.REDIS, flags.KEEPING, flags.TEXT, flags.CONSUMER)
def analyse(context: typer.Context) -> None:
    """Make stories and alerts from Kafka's events. Run one, with the state folder that the page reads."""
    from tidings.workers.analyse import run_analyse

    run_analyse(options.settings_from(context))


def _settings(context: typer.Context) -> "Settings":
    from tidings.pipeline.errors import InputError

    settings = options.settings_from(context)
    if not settings.state.is_dir():
        raise InputError(f"{settings.state} does not exist: start with `tidings run`, or give --state")
    return settings


def _show_story(context: typer.Context, settings: "Settings", story_id: str) -> None:
    from tidings.pipeline.errors import InputError
    from tidings.pipeline.queries.events import open_events_store
    from tidings.pipeline.queries.export import EVENT_COLUMNS
    from tidings.pipeline.queries.findings import story_with_events

    with closing(open_events_store(settings)) as store:
        found = story_with_events(settings.state, store, story_id) if story_id.isalnum() else None
    if found is None:
        raise InputError(f"no story, or more than one, has an id that starts with {story_id[:40]!r}")
    listing.show(
        context,
        filter(listing.filter_from(context).matches, found[1]),
        table={
            "posted (UTC)": lambda event: event.created_at,
            "author": lambda event: event.author,
            "text": lambda event: event.text,
        },
        csv=EVENT_COLUMNS,
        nothing="None of its stored events matches.",
    )
