"""`tidings types`: trying types on past posts."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from tidings.workers.commands import flags, options
from tidings.workers.commands.types import Type
from tidings.workers.terminal import counted, emit, excerpt, printable, say

if TYPE_CHECKING:
    from tidings.pipeline.records import Event
    from tidings.pipeline.registry.revisions import Revision
    from tidings.workers.commands.registries import Opened

app = typer.Typer()

PastPosts = Annotated[
    list[str] | None, Argument(metavar="FILE", help="Files of posts. With none, those still in Kafka.")
]
MostPosts = Annotated[int, Option(metavar="N", min=1, help="The first N of files, or the newest N in Kafka.")]
MOST_POSTS = 20_000
TRIAL_FLAGS = flags.DETECTION, flags.READING, flags.REGISTRY, flags.KAFKA


@app.command()
@flags.added(*TRIAL_FLAGS)
def preview(
    context: typer.Context,
    name: Type,
    files: PastPosts = None,
    posts: MostPosts = MOST_POSTS,
    as_json: options.Json = False,
) -> None:
    """Show what a type would match, without registering it or storing anything."""
    from msgspec.structs import replace

    from tidings.pipeline.registry.revisions import Rule
    from tidings.workers.commands.registries import open_registry, type_names

    with open_registry(context) as opened:
        names, revision = opened.valid([name]), opened.registry.peek()
    rules = revision.types if context.params["threshold"] is None else {}
    alone = {one: Rule(threshold=rules.get(one, Rule()).threshold) for one in names}
    show_matches(context, opened, type_names([name])[0], replace(revision, types=alone))


@app.command()
@flags.added(*TRIAL_FLAGS)
def backfill(context: typer.Context, name: Type, files: PastPosts = None) -> None:
    """Apply a registered type to past posts. Events that are stored already are not stored again."""
    from tidings.pipeline.errors import InputError
    from tidings.workers.commands.registries import open_registry
    from tidings.workers.detection import Detecting
    from tidings.workers.inputs import open_files
    from tidings.workers.local_run import run_locally
    from tidings.workers.trials import Trial, publish_events

    with open_registry(context) as opened:
        names, revision, checkpoint = opened.registered([name]), opened.registry.peek(), opened.checkpoint
    settings, only = opened.settings, frozenset(one for one in names if revision.types[one].enabled)
    if not only:
        raise InputError(f'{names[0]} is disabled; first run `tidings types enable "{names[0]}"`')
    if not opened.server:
        if not files:
            raise InputError("name a FILE, or give --redis and --kafka for the posts still in Kafka")
        return run_locally(open_files(files, settings), settings, again=True, only=only)
    trial = Trial(files or [], Detecting(checkpoint, settings, lambda: revision, only), settings)
    events = counted(publish_events(trial, settings), "event")
    say(f"Sent {events} from {counted(trial.posts, 'post')} to the sinks, which drop those that they have.")


@app.command()
@flags.added(*TRIAL_FLAGS)
def suggest(
    context: typer.Context,
    files: PastPosts = None,
    posts: MostPosts = MOST_POSTS,
    min_count: Annotated[int, Option(metavar="N", min=1, help="The fewest different texts.")] = 3,
    as_json: options.Json = False,
) -> None:
    """List compositions that keep occurring and are not registered."""
    from tidings.pipeline.records import to_json
    from tidings.workers import trials
    from tidings.workers.commands.registries import open_registry
    from tidings.workers.detection import Detecting

    with open_registry(context) as opened:
        revision, checkpoint = opened.registry.peek(), opened.checkpoint
    settings = opened.settings.model_copy(update={"all_types": True})
    trial = trials.Trial(files or [], Detecting(checkpoint, settings, lambda: revision), settings, posts)
    found = trials.suggest(trial, revision.types, min_count)
    width = max((len(one.type) for one in found), default=0)
    for one in found:
        line = f"{one.texts:6,}  {one.type:{width}}  {excerpt(one.example)}"
        emit([to_json(one._asdict()) if as_json else printable(line).encode()])
    say(f"{counted(len(found), 'unregistered type')} in {_read(trial.posts, posts)}.")


def show_matches(
    context: typer.Context, opened: "Opened", label: str, wanted: "Revision", texts: Sequence[str] = ()
) -> None:
    """The events of a preview, in `texts` or else in the command's files."""
    from tidings.pipeline.errors import InputError
    from tidings.pipeline.records import Post, to_json
    from tidings.pipeline.sources.fields import replace_surrogates
    from tidings.pipeline.sources.files import Entry
    from tidings.workers.detection import Detecting
    from tidings.workers.trials import Trial

    files, most, settings = context.params["files"] or [], context.params["posts"], opened.settings
    if files and texts:
        raise InputError("give files or --text, not both")
    if not (files or texts or settings.kafka or opened.server):
        raise InputError("name a FILE of posts to try it on, or give --kafka")
    detecting = Detecting(opened.checkpoint, settings, lambda: wanted, only=frozenset(wanted.types))

    def line(event: "Event") -> bytes:
        if context.params["as_json"]:
            return to_json(event)
        name = event.type + ("" if event.actual else " (not actual)")
        return printable(f"{event.score:.2f}  {'' if name == label else f'{name}  '}{event.text}").encode()

    def show(batches: Iterable[list["Event"]]) -> str:
        count = 0
        for events in batches:
            emit(map(line, events))
            count += len(events)
        return counted(count, "event")

    if texts:
        posts = [
            Post(id=str(n), text=replace_surrogates(text), source="text") for n, text in enumerate(texts, 1)
        ]
        found = detecting.detect([Entry(post, "--text", int(post.id)) for post in posts]).events
        say(f"{label} gives {show([found])} in {counted(len(texts), 'text')}.")
    else:
        trial = Trial(files, detecting, settings, most)
        say(f"{label} gives {show(trial)} in {_read(trial.posts, most)}.")


def _read(count: int, most: int) -> str:
    return counted(count, "post") + ("; --posts reads more" if count >= most else "")
