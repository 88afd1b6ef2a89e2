"""The pipeline for a script or a notebook. Flags, variables and settings files do not apply here."""

import itertools
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import msgspec

from tidings.config.settings import default_values
from tidings.model import Checkpoint, Detector, TaughtConcept
from tidings.model.errors import needs_extra
from tidings.pipeline.errors import InputError
from tidings.pipeline.forgetting.deletions import Deletion
from tidings.pipeline.inference import Failure, Inference
from tidings.pipeline.patterns import Pattern
from tidings.pipeline.records import Event, Post, SetAside
from tidings.pipeline.registry.registry import Registry
from tidings.pipeline.registry.revisions import NO_REGISTRY, Snapshot
from tidings.pipeline.registry.sqlite_log import SqliteLog
from tidings.pipeline.registry.vocabulary import Vocabulary
from tidings.pipeline.sources.fields import replace_surrogates
from tidings.pipeline.sources.files import Entry, PostFile
from tidings.pipeline.sources.folders import open_files
from tidings.pipeline.sources.limits import Limits
from tidings.pipeline.sources.options import DateOrder, ReadOptions, TextFormat

if TYPE_CHECKING:
    import pandas as pd


def read_posts(
    *paths: str | Path,
    text_column: str | None = None,
    id_column: str | None = None,
    date_column: str | None = None,
    author_column: str | None = None,
    date_order: DateOrder | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    format: TextFormat | None = None,
    max_post_chars: int | None = None,
    max_record_chars: int | None = None,
    max_expansion: int | None = None,
    on_set_aside: Callable[[SetAside], object] | None = None,
) -> Iterator[Post]:
    """Stream the posts of files or folders. A bad record goes to `on_set_aside`, or is a warning."""
    defaults = default_values()
    limits = Limits(
        max_post_chars or defaults["max_post_chars"],
        max_record_chars or defaults["max_record_chars"],
        max_expansion or defaults["max_expansion"],
    )
    options = ReadOptions(
        text_column=text_column,
        id_column=id_column,
        date_column=date_column,
        author_column=author_column,
        date_order=date_order,
        encoding=encoding,
        sheet=sheet,
        format=format,
    )
    files, skipped = open_files(paths, limits, options)
    for reason in skipped:
        warnings.warn(f"skipped {reason}", stacklevel=2)
    return _posts(files, on_set_aside or _warn)


def detect_events(
    posts: str | Post | Iterable[str | Post],
    *,
    detector: Detector | None = None,
    types: Iterable[str] | Literal["seen", "all"] = "seen",
    threshold: float | None = None,
    include_not_actual: bool = False,
    concepts: Sequence[TaughtConcept] = (),
) -> "pd.DataFrame":
    """The events in texts or posts, one a row. A text's `post_id` is its position, counted from 0.

    With `concepts`, "seen" also has every type that holds one of them.
    """
    from tidings.pipeline.parquet import to_table  # pyarrow is slow to import, and `detect` does without

    _need_pandas()
    if threshold is not None and not 0 <= threshold <= 1:
        raise ValueError(f"threshold is {threshold}; it must be from 0 to 1")
    if hasattr(posts, "columns"):  # iterating over a DataFrame would give the names of its columns
        raise TypeError("pass one column of the DataFrame, such as frame['text']")
    detector = detector or Detector()
    inference = Inference(detector, threshold=threshold, include_not_actual=include_not_actual)
    wanted = _wanted(types, detector.checkpoint, concepts)
    remaining = itertools.starmap(_as_post, enumerate([posts] if isinstance(posts, str | Post) else posts))
    batch_size = default_values()["batch_size"]
    events: list[Event] = []
    while batch := list(itertools.islice(remaining, batch_size)):
        for post, outcome in zip(batch, inference.detect(batch, lambda: wanted), strict=True):
            if isinstance(outcome, Failure):
                warnings.warn(f"set aside post {post.id!r}: {outcome.reason}", stacklevel=2)
            else:
                events += outcome
    return to_table(events).to_pandas()


def load_concepts(
    state: str | Path | None = None, *, detector: Detector | None = None
) -> list[TaughtConcept]:
    """The concepts taught in a state folder, for `detect_events`. One that the model refuses is a warning."""
    log = SqliteLog(Path(state or default_values()["state"]).expanduser())
    if not log.exists():
        raise InputError(
            f"{log.location}: no such file; pass the folder that `tidings concepts` had as --state"
        )
    with closing(Registry(log, ())) as registry:
        lessons = registry.peek().concepts
    vocabulary = Vocabulary.of(detector.checkpoint if detector else Checkpoint.open(), lessons)
    for name, reason in vocabulary.refused.items():
        warnings.warn(f"skipped the concept {name}: {reason}", stacklevel=2)
    return list(vocabulary.taught.values())


def load_events(state: str | Path | None = None) -> "pd.DataFrame":
    """The events that `tidings run` has stored in a state folder, one a row."""
    from tidings.pipeline.parquet import EVENTS_FOLDER, read_events

    _need_pandas()
    folder = Path(state or default_values()["state"]).expanduser() / EVENTS_FOLDER
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder; pass the folder that `tidings run` had as --state")
    return read_events(folder).to_pandas()


def subscribe(
    pattern: str = "*",
    *,
    redis: str = "redis://localhost:6379",
    prefix: str | None = None,
    from_start: bool = False,
    group: str | None = None,
    member: str = "main",
    until_idle: float | None = None,
    limit: int | None = None,
    on_deletion: Callable[[Deletion], object] | None = None,
) -> Iterator[Event]:
    """Follow the events that Redis carries, from the moment of this call unless `from_start` is true.

    A `group` resumes where it left off. An event counts as delivered once the next is asked for.
    If you keep events, give `on_deletion`, and remove those that the deletion `covers`.
    """
    from tidings.pipeline.redis.server import RedisServer
    from tidings.pipeline.redis.subscription import Group, Subscription

    wanted = Pattern(pattern)
    server = RedisServer(redis, prefix or default_values()["prefix"])
    subscription = Subscription(server, from_start=from_start, group=Group(group, member) if group else None)
    return subscription.events(wanted, until_idle=until_idle, limit=limit, on_deletion=on_deletion)


def _posts(files: Iterable[PostFile], on_set_aside: Callable[[SetAside], object]) -> Iterator[Post]:
    for file in files:
        for item in file:
            if isinstance(item, Entry):
                yield item.post
            else:
                on_set_aside(item)
        for message in file.report.messages():
            warnings.warn(message, stacklevel=2)


def _warn(record: SetAside) -> None:
    warnings.warn(f"set aside {record}", stacklevel=3)


def _wanted(types: Iterable[str], checkpoint: Checkpoint, concepts: Sequence[TaughtConcept]) -> Snapshot:
    vocabulary = Vocabulary(checkpoint.ontology_with(concepts), {one.name: one for one in concepts}, {})
    if isinstance(types, str):
        if types == "all":
            return Snapshot(NO_REGISTRY, None, concepts=tuple(concepts))
        taught = (name for concept in concepts for name in vocabulary.types_with(concept.name))
        types = [*checkpoint.seen_types, *taught] if types == "seen" else [types]
    names = frozenset(vocabulary.ontology.parse_type(name).name for name in types)
    return Snapshot(NO_REGISTRY, names, concepts=vocabulary.needed_for(names))


def _as_post(position: int, item: object) -> Post:
    if isinstance(item, Post):
        return msgspec.structs.replace(item, text=replace_surrogates(item.text))
    if isinstance(item, str):
        return Post(id=str(position), text=replace_surrogates(item), source="text")
    raise TypeError(f"item {position} is {item!r:.40}, not a text or a Post; fill gaps with .fillna('')")


def _need_pandas() -> None:
    with needs_extra("pandas", "a DataFrame"):
        import pandas  # noqa: F401
