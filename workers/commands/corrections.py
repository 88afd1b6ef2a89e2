"""`tidings corrections`: making them and listing them."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from tidings.workers.commands import flags, options
from tidings.workers.terminal import counted, emit, excerpt, printable, say

if TYPE_CHECKING:
    from tidings.pipeline.corrections.records import Correction
    from tidings.pipeline.corrections.store import Corrections
    from tidings.pipeline.records import Event
    from tidings.workers.commands.registries import Opened

app = typer.Typer(help="Mark events right or wrong, or fix them, and learn from that.", no_args_is_help=True)

_ID_HELP = "An event's id, from `tidings events --json`; - reads events from standard input."
Ids = Annotated[list[str], Argument(metavar="ID", help=_ID_HELP)]
Wanted = Annotated[str, Argument(metavar="PATTERN", help='Such as "* DONATE *". Default: every type.')]


def _words(part: str) -> object:
    return Option(f"--{part}", metavar="WORDS", help=f"The post's words for the {part}.")


@contextmanager
def open_corrections(context: typer.Context) -> Iterator[tuple["Opened", "Corrections"]]:
    """They are kept where the registry is."""
    from tidings.pipeline.corrections.folder_shelf import FolderShelf
    from tidings.pipeline.corrections.store import Corrections, Shelf
    from tidings.workers.commands.registries import open_registry

    with open_registry(context) as opened:
        shelf: Shelf = FolderShelf(opened.settings.state)
        if opened.server:
            from tidings.pipeline.corrections.redis_shelf import RedisShelf  # slow to import

            shelf = RedisShelf(opened.server)
        with closing(Corrections(shelf)) as corrections:
            yield opened, corrections


@app.command()
@flags.added(flags.REGISTRY, flags.FOLDER)
def right(context: typer.Context, ids: Ids) -> None:
    """Mark events as right."""
    from tidings.pipeline.corrections.records import mark

    _correct(context, ids, lambda event, _: mark(event, right=True))


@app.command()
@flags.added(flags.REGISTRY, flags.FOLDER)
def wrong(context: typer.Context, ids: Ids) -> None:
    """Mark events as wrong: their posts do not say that. The events stay stored."""
    from tidings.pipeline.corrections.records import mark

    _correct(context, ids, lambda event, _: mark(event, right=False))


@app.command()
@flags.added(flags.REGISTRY, flags.FOLDER)
def fix(
    context: typer.Context,
    event_id: Annotated[str, Argument(metavar="ID", help=_ID_HELP)],
    name: Annotated[str | None, Option("--type", metavar="TYPE", help="What it should have been.")] = None,
    actual: Annotated[bool | None, Option("--actual/--not-actual", help="Whether it happened.")] = None,
    subject: Annotated[str | None, _words("subject")] = None,
    predicate: Annotated[str | None, _words("predicate")] = None,
    object: Annotated[str | None, _words("object")] = None,
) -> None:
    """Say what an event should have been. A role that the event lacks needs its words."""
    from tidings.pipeline.corrections import records

    given = zip(records.PARTS, (subject, predicate, object), strict=True)
    words = {part: text for part, text in given if text is not None}
    _correct(
        context,
        [event_id],
        lambda event, opened: records.fix(
            event, opened.vocabulary.ontology, type=name, actual=actual, words=words
        ),
    )


@app.command()
@flags.added(flags.REGISTRY, flags.FOLDER)
def review(
    context: typer.Context,
    pattern: Wanted = "*",
    limit: Annotated[int, Option(metavar="N", min=1, help="The most events to ask about.")] = 20,
) -> None:
    """Go through the newest stored events that have no correction yet, and mark each with one letter."""
    import itertools
    import sys

    from tidings.pipeline.corrections.finding import unmarked_events
    from tidings.pipeline.corrections.records import mark
    from tidings.pipeline.patterns import Pattern

    with open_corrections(context) as (opened, corrections):
        with closing(unmarked_events(opened.settings, Pattern(pattern), corrections.all())) as unmarked:
            events = list(itertools.islice(unmarked, limit))
        marked = 0
        for event in events:
            say()
            say(event.text)
            say(f"{_named(event.type, event.actual)}  {event.score:.2f}  {event.id}")
            say("[r]ight, [w]rong, [q]uit, or Enter to skip?")
            if (answer := sys.stdin.readline()[:1].lower()) in ("q", ""):
                break
            if answer in "rw":
                corrections.add(mark(event, right=answer == "r"))
                marked += 1
    say(f"Marked {marked} of {counted(len(events), 'event')} in {corrections.location}.")


@app.command()
@flags.added(flags.REGISTRY)
def remove(context: typer.Context, ids: Annotated[list[str], Argument(metavar="ID")]) -> None:
    """Take back the corrections of these events."""
    from tidings.pipeline.errors import InputError

    with open_corrections(context) as (_, corrections):
        if missing := set(ids) - {correction.event.id for correction in corrections.all()}:
            raise InputError(f"{corrections.location} has no correction of {min(missing)[:80]}")
        say(f"Removed {counted(corrections.remove(ids), 'correction')} from {corrections.location}.")


@app.command("list")
@flags.added(flags.REGISTRY)
def list_corrections(context: typer.Context, pattern: Wanted = "*", as_json: options.Json = False) -> None:
    """Print the corrections, oldest first."""
    from tidings.pipeline.records import to_json

    with open_corrections(context) as (_, corrections):
        found = matching(corrections, pattern)
    emit(to_json(one) if as_json else printable(_line(one)).encode() for one in found)
    say(f"{counted(len(found), 'correction')} in {corrections.location}.")


def matching(corrections: "Corrections", pattern: str) -> list["Correction"]:
    """By the type that was detected, or the one that it was fixed to."""
    from tidings.pipeline.patterns import Pattern

    matches = Pattern(pattern).matches
    return [
        one for one in corrections.all() if matches(one.event.type) or (one.fixed and matches(one.fixed.type))
    ]


def _correct(
    context: typer.Context, ids: list[str], judge: Callable[["Event", "Opened"], "Correction"]
) -> None:
    """If any event is missing or refused, none is corrected."""
    import sys

    from tidings.pipeline.corrections.finding import named_events, piped_events

    with open_corrections(context) as (opened, corrections):
        events = (
            piped_events(sys.stdin.buffer)
            if ids == ["-"]
            else named_events(ids, opened.settings, opened.server)
        )
        made = [judge(event, opened) for event in events]
        for correction in made:
            corrections.add(correction)
            say(_line(correction))
    say(f"Stored {counted(len(made), 'correction')} in {corrections.location}.")


def _line(correction: "Correction") -> str:
    event, fixed = correction.event, correction.fixed
    what = _named(event.type, event.actual) + (f" -> {_named(fixed.type, fixed.actual)}" if fixed else "")
    return f"{event.id}  {correction.verdict:5}  {event.score:.2f}  {what}  {excerpt(event.text)}"


def _named(name: str, actual: bool) -> str:
    return name if actual else f"{name} (not actual)"
