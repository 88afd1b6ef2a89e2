"""Runs the model over past posts, in files or still in Kafka, to try out or apply types."""

import itertools
from collections import Counter
from collections.abc import Container, Generator, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from typing import NamedTuple

from tidings.config.settings import Settings
from tidings.pipeline.errors import BadRecord, InputError
from tidings.pipeline.records import Event, digest
from tidings.pipeline.sources.files import Entry
from tidings.workers.detection import Detecting
from tidings.workers.inputs import SetAsideReport, file_batches, open_files, say_other_language

_SET_ASIDE_SHOWN = 5


class Suggestion(NamedTuple):
    type: str
    texts: int
    example: str


class Trial:
    """The events of past posts, a batch at a time. With no files, the posts are those in Kafka."""

    def __init__(
        self, files: Sequence[str], detecting: Detecting, settings: Settings, most_posts: int | None = None
    ) -> None:
        self.posts = 0
        self._report = SetAsideReport(_SET_ASIDE_SHOWN)
        self._detecting = detecting
        self._settings = settings
        self._source = self._from_files(files) if files else posts_in_kafka(settings, most_posts)
        self._entries = itertools.islice(self._source, most_posts)

    def __iter__(self) -> Iterator[list[Event]]:
        other_language = 0
        while batch := list(itertools.islice(self._entries, self._settings.batch_size)):
            outcome = self._detecting.detect(batch)
            self._report.add(outcome.set_aside)
            self.posts += len(outcome.done)
            other_language += outcome.other_language
            yield outcome.events
        self._source.close()  # a file that was cut short gives its report now
        say_other_language(other_language)
        self._report.say_total()

    def _from_files(self, names: Sequence[str]) -> Generator[Entry, None, None]:
        with closing(file_batches(open_files(names, self._settings), self._settings.batch_size)) as batches:
            for batch in batches:
                self._report.add(batch.set_aside)
                yield from batch.entries


def posts_in_kafka(settings: Settings, newest: int | None) -> Generator[Entry, None, None]:
    from tidings.pipeline.kafka.cluster import Cluster  # slow to import, and files do without
    from tidings.pipeline.kafka.messages import decode_post
    from tidings.pipeline.kafka.reading import offset_ranges, read_ranges

    cluster = Cluster(settings)
    if (topic := cluster.topics(create=False).get("posts")) is None:
        raise InputError(f"Kafka at {cluster.address} has no topic {cluster.name('posts')}; name a FILE")
    ranges = offset_ranges(cluster, topic)
    if newest:
        share = max(newest // len(ranges), 1)
        ranges = {partition: offsets[-share:] for partition, offsets in ranges.items()}
    for record in read_ranges(cluster, ranges):
        with suppress(BadRecord):  # `infer` reports these
            yield Entry(decode_post(record.value, settings.max_post_chars), record.origin, record.offset)


def publish_events(batches: Iterable[list[Event]], settings: Settings) -> int:
    """Sends events to the sinks, which drop those that they have. The posts are not counted again."""
    from tidings.pipeline.kafka.cluster import Cluster
    from tidings.pipeline.kafka.messages import event_message
    from tidings.pipeline.kafka.publisher import Publisher

    cluster, count = Cluster(settings), 0
    cluster.topics(create=True)
    with closing(Publisher(cluster, "backfill", None, settings.session_seconds)) as publisher:
        for events in batches:
            publisher.publish([event_message(event) for event in events])
            count += len(events)
    return count


def suggest(batches: Iterable[list[Event]], registered: Container[str], least: int) -> list[Suggestion]:
    """Commonest first. Copies of a text count once, so that one viral post suggests nothing."""
    seen: set[str] = set()
    counts: Counter[str] = Counter()
    best: dict[str, Event] = {}
    for event in itertools.chain.from_iterable(batches):
        if event.type not in registered and (copy := digest(event.type, event.text)) not in seen:
            seen.add(copy)
            counts[event.type] += 1
            best[event.type] = max(best.get(event.type, event), event, key=lambda one: one.score)
    return [
        Suggestion(name, count, best[name].text) for name, count in counts.most_common() if count >= least
    ]
