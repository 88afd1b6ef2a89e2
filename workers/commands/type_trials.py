"""`tidings types`: trying types on past posts."""

from typing import Annotated

import typer
from typer import Argument, Option

from tidings.workers.commands import flags, options
from tidings.workers.commands.types import Type
from tidings.workers.terminal import counted, emit, excerpt, printable, say

app = typer.Typer()

PastPosts = Annotated[
    list[str] | None, Argument(metavar="FILE", help="Files of posts. With none, those still in Kafka.")
]
MostPosts = Annotated[int, Option(metavar="N", min=1, help="The first N of files, or the newest N in Kafka.")]
_FLAGS = flags.DETECTION, flags.READING, flags.REGISTRY, flags.KAFKA


@app.command()
@flags.added(*_FLAGS)
def preview(
    context: typer.Context,
    name: Type,
    files: PastPosts = None,
    posts: MostPosts = 20_000,
    as_json: options.Json = False,
) -> None:
    """Show what a type would match, without registering it or storing anything."""
    from tidings.pipeline.records import to_json
    from tidings.pipeline.registry.revisions import Revision, Rule
    from tidings.workers.commands.registries import open_registry
    from tidings.workers.detection import Detecting
    from tidings.workers.trials import Trial

    with open_registry(context) as opened:
        (name,) = opened.valid([name])
        own = opened.registry.peek().types.get(name, Rule()).threshold
    alone = Revision(types={name: Rule(threshold=own if context.params["threshold"] is None else None)})
    detecting = Detecting(opened.checkpoint, opened.settings, lambda: alone, only=frozenset([name]))
    trial, count = Trial(files or [], detecting, opened.settings, posts), 0
    for events in trial:
        emit(to_json(e) if as_json else printable(f"{e.score:.2f}  {e.text}").encode() for e in events)
        count += len(events)
    say(f"{name} gives {counted(count, 'event')} in {_read(trial.posts, posts)}.")


@app.command()
@flags.added(*_FLAGS)
def backfill(context: typer.Context, name: Type, files: PastPosts = None) -> None:
    """Apply a registered type to past posts. Events that are stored already are not stored again."""
    from tidings.pipeline.errors import InputError
    from tidings.workers.commands.registries import open_registry
    from tidings.workers.detection import Detecting
    from tidings.workers.inputs import open_files
    from tidings.workers.local_run import run_locally
    from tidings.workers.trials import Trial, publish_events

    with open_registry(context) as opened:
        (name,), revision = opened.registered([name]), opened.registry.peek()
    settings, only = opened.settings, frozenset([name])
    if not revision.types[name].enabled:
        raise InputError(f'{name} is disabled; first run `tidings types enable "{name}"`')
    if not opened.in_redis:
        if not files:
            raise InputError("name a FILE, or give --redis and --kafka for the posts still in Kafka")
        return run_locally(open_files(files, settings), settings, again=True, only=only)
    trial = Trial(files or [], Detecting(opened.checkpoint, settings, lambda: revision, only), settings)
    events = counted(publish_events(trial, settings), "event")
    say(f"Sent {events} from {counted(trial.posts, 'post')} to the sinks, which drop those that they have.")


@app.command()
@flags.added(*_FLAGS)
def suggest(
    context: typer.Context,
    files: PastPosts = None,
    posts: MostPosts = 20_000,
    min_count: Annotated[int, Option(metavar="N", min=1, help="The fewest different texts.")] = 3,
    as_json: options.Json = False,
) -> None:
    """List compositions that keep occurring and are not registered."""
    from tidings.pipeline.records import to_json
    from tidings.workers import trials
    from tidings.workers.commands.registries import open_registry
    from tidings.workers.detection import Detecting

    with open_registry(context) as opened:
        registered = opened.registry.peek().types
    settings = opened.settings
    trial = trials.Trial(files or [], Detecting(opened.checkpoint, settings, None), settings, posts)
    found = trials.suggest(trial, registered, min_count)
    width = max((len(one.type) for one in found), default=0)
    for one in found:
        line = f"{one.texts:6,}  {one.type:{width}}  {excerpt(one.example)}"
        emit([to_json(one._asdict()) if as_json else printable(line).encode()])
    say(f"{counted(len(found), 'unregistered type')} in {_read(trial.posts, posts)}.")


def _read(count: int, most: int) -> str:
    return counted(count, "post") + ("; --posts reads more" if count >= most else "")
