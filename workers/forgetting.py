"""Carries out `tidings forget` in each place that the settings name."""

from collections.abc import Sequence
from contextlib import ExitStack, closing
from datetime import UTC, datetime
from typing import NamedTuple

from msgspec.structs import replace

from tidings.config.settings import Settings
from tidings.pipeline.analysis.tables import FILE as ANALYSIS_FILE
from tidings.pipeline.corrections.folder_shelf import erase_in_folder
from tidings.pipeline.errors import InputError, StateError
from tidings.pipeline.forgetting.deletions import Deletion
from tidings.pipeline.forgetting.files import FileEraser
from tidings.pipeline.forgetting.marks import reference_mark
from tidings.pipeline.forgetting.memory import Forgotten
from tidings.pipeline.forgetting.naming import named_author, named_post, stored_identities
from tidings.pipeline.forgetting.retention import retention_now
from tidings.pipeline.parquet import EVENTS_FOLDER
from tidings.pipeline.records import platform_of, post_identity
from tidings.pipeline.sinks.folders import Folder, LocalFolder, open_folder
from tidings.pipeline.state.store import LEDGER_FILE, Store
from tidings.workers.analysing import erase_from_findings
from tidings.workers.terminal import counted, say


class Request(NamedTuple):
    posts: Sequence[str]
    authors: Sequence[str]
    text: str | None
    purge_topics: bool
    names_a_folder: bool


def carry_out(request: Request, settings: Settings) -> None:
    """Safe to repeat, and so to finish after a failure in any one place."""
    _check(request, settings)
    with ExitStack() as stack:
        has_ledger = (settings.state / LEDGER_FILE).exists()
        store = stack.enter_context(closing(Store(settings))) if has_ledger else None
        folders = _folders(request, settings, has_ledger)
        now = datetime.now(UTC)
        deletions = [
            replace(deletion, deleted_at=now, requested=True)
            for deletion in (
                *(
                    one
                    for post in request.posts
                    for one in _of_post(named_post(post), request.text, store, folders)
                ),
                *(Deletion.of_author(named_author(author)) for author in request.authors),
            )
        ]
        if store:
            _from_store(store, deletions, settings)
        for folder in folders:
            _from_folder(folder, deletions, settings)
    _say_corrections(erase_in_folder(settings, deletions), str(settings.state))
    if (settings.state / ANALYSIS_FILE).exists():
        _from_findings(deletions, settings)
    if settings.redis:
        _from_redis(deletions, settings)
    if settings.kafka:
        _from_kafka(deletions, settings, request.purge_topics)
    if deletions:
        say("Their events will not be stored again.")


def _check(request: Request, settings: Settings) -> None:
    if not (request.posts or request.authors or request.purge_topics or settings.keep_days):
        raise InputError("say what to forget: --post ID, --author NAME or --keep-days DAYS")
    if request.text is not None and len(request.posts) != 1:
        raise InputError("--text goes with exactly one --post")
    if request.purge_topics and not settings.kafka:
        raise InputError("--purge-topics needs --kafka")


def _folders(request: Request, settings: Settings, has_ledger: bool) -> list[Folder]:
    """Those of a parquet sink. A mistyped name must not pass for success."""
    if has_ledger and not settings.output:
        return []
    folder = open_folder(settings)
    if folder.listing() or (not settings.output and settings.state.is_dir()):
        return [folder]
    if request.names_a_folder or not (has_ledger or settings.kafka or settings.redis):
        raise InputError(
            f"{folder.location} holds no files; give the --state or --output that was written to"
        )
    return []


def _of_post(
    post_id: str, text: str | None, store: Store | None, folders: Sequence[Folder]
) -> list[Deletion]:
    """An id that is not a platform's may be a row's number, which other files give to other posts."""
    if platform_of(post_id):
        return [Deletion.of_post(post_id)]
    found = (
        {post_identity(post_id, text, "file"): text} if text else stored_identities(post_id, store, folders)
    )
    if len(found) > 1:
        examples = "; ".join(repr(text[:60]) for text in list(found.values())[:3])
        raise InputError(f"{len(found)} posts have the id {post_id}; choose one with --text: {examples}")
    if not found:
        say(f"No stored event has the id {post_id}, so any post with that id is forgotten, in any file.")
        return [Deletion.of_post(post_id)]
    return [Deletion(mark=mark, id=post_id) for mark in (*found, reference_mark(post_id))]


def _from_store(store: Store, deletions: Sequence[Deletion], settings: Settings) -> None:
    store.ledger.announce_later(deletions)
    store.memory.add(deletions)
    store.memory.save()
    erased = store.erase(retention_now(settings.keep_days, exact=True))
    records = counted(erased.set_aside, "set-aside record")
    say(f"Removed {counted(erased.events, 'event')} and {records} from {settings.state}.")
    if not store.ledger.empty_log():
        raise StateError(
            f"another program keeps reading {LEDGER_FILE}, so its log may hold the text; try again"
        )


def _from_folder(folder: Folder, deletions: Sequence[Deletion], settings: Settings) -> None:
    memory = Forgotten(folder, settings.deletion_ids)
    memory.add(deletions)
    with closing(FileEraser(folder, memory)) as eraser:
        eraser.sweep(retention_now(settings.keep_days, exact=True))
    say(f"Removed {counted(eraser.removed, 'event')} from {folder.location}.")


def _from_findings(deletions: Sequence[Deletion], settings: Settings) -> None:
    memory = Forgotten(LocalFolder(settings.state / EVENTS_FOLDER), settings.deletion_ids)
    memory.add(deletions)
    memory.save()
    erase_from_findings(settings, memory)


def _from_redis(deletions: Sequence[Deletion], settings: Settings) -> None:
    from tidings.pipeline.redis.feed import Feed  # slow to import
    from tidings.pipeline.redis.server import RedisServer

    with closing(RedisServer.from_settings(settings)) as server:
        feed = Feed(server, settings)
        feed.deliver([], deletions=deletions)
        feed.expire()
        _say_corrections(feed.erase_corrections(), f"Redis at {server.location}")
    expired = f", and all older than {settings.keep_days:g} days," if settings.keep_days else ""
    say(f"Removed {counted(feed.removed, 'event')}{expired} from Redis at {server.location}.")


def _say_corrections(removed: int, location: str) -> None:
    if removed:
        say(f"Removed {counted(removed, 'correction')} from {location}.")


def _from_kafka(deletions: Sequence[Deletion], settings: Settings, purge: bool) -> None:
    from tidings.pipeline.kafka import erasure  # slow to import
    from tidings.pipeline.kafka.cluster import Cluster
    from tidings.pipeline.kafka.messages import deletion_message
    from tidings.pipeline.kafka.publisher import Publisher

    cluster = Cluster(settings)
    if not cluster.topics(create=False):
        raise InputError(
            f"Kafka at {cluster.address} has no topic {cluster.name('events')}; is --prefix right?"
        )
    erasure.shorten_retention(cluster)
    if deletions:
        with closing(Publisher(cluster, "forget", None, settings.session_seconds)) as publisher:
            # Straight to the sinks as well, so that they need not wait for a backlog of posts.
            publisher.publish(
                [deletion_message(kind, one) for kind in ("posts", "events") for one in deletions]
            )
        marks = {deletion.mark for deletion in deletions}
        sent = counted(len(deletions), "deletion")
        dead = erasure.erase_dead(cluster, marks.intersection, settings.session_seconds)
        say(f"Sent {sent} to the sinks, and removed {counted(dead, 'dead record')}.")
    if purge:
        left = erasure.purge_what_was_read(cluster)
        more = f" Up to {counted(left, 'record')} were still to be read, and stay." if left else ""
        say(f"Deleted the posts and events that the workers were done with.{more}")
    elif deletions:
        say("Kafka cannot remove single posts or events: they go with its retention, or with --purge-topics.")
