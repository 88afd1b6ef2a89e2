"""Finds the events that a user wants to correct."""

from collections.abc import Generator, Iterable, Sequence
from contextlib import closing, suppress
from typing import TYPE_CHECKING

from tidings.config.settings import Settings
from tidings.pipeline.corrections.records import Correction
from tidings.pipeline.errors import BadRecord, InputError
from tidings.pipeline.patterns import Pattern
from tidings.pipeline.queries.events import events_by_id, find_events, open_events_store
from tidings.pipeline.queries.filters import Filter
from tidings.pipeline.records import DIGEST, Event, decode_event

if TYPE_CHECKING:
    from tidings.pipeline.redis.server import RedisServer

_ENTRIES_AT_ONCE = 1_000


def named_events(ids: Sequence[str], settings: Settings, server: "RedisServer | None") -> list[Event]:
    """From the stored events, or else from Redis's stream."""
    for event_id in ids:
        if not DIGEST.fullmatch(event_id):
            raise InputError(f"{event_id[:80]!r} is not an event's id, which has 32 hexadecimal digits")
    found, places = {}, []
    if server is None or "://" not in (settings.output or ""):
        with closing(open_events_store(settings)) as store:
            found, places = events_by_id(store, ids), [str(store.folder)]
    if server:
        found |= _in_stream(server, set(ids) - found.keys())
        places.append(f"Redis at {server.location}")
    if missing := set(ids) - found.keys():
        raise InputError(f"there is no event {min(missing)} in {' or '.join(places)}")
    return [found[event_id] for event_id in dict.fromkeys(ids)]


def piped_events(lines: Iterable[bytes]) -> list[Event]:
    events = []
    for number, line in enumerate(lines, 1):
        try:
            events += [decode_event(line)] if line.strip() else []
        except BadRecord as error:
            raise InputError(f"standard input, line {number}: not an event: {error}") from error
    return events


def unmarked_events(
    settings: Settings, pattern: Pattern, corrections: Iterable[Correction]
) -> Generator[Event, None, None]:
    """Newest first, and only one of the copies of a text."""
    seen = {(one.event.type, one.event.text) for one in corrections}
    with (
        closing(open_events_store(settings)) as store,
        closing(find_events(store, Filter(pattern=pattern))) as events,
    ):
        for event in events:
            if event.text and (event.type, event.text) not in seen:
                seen.add((event.type, event.text))
                yield event


def _in_stream(server: "RedisServer", ids: set[str]) -> dict[str, Event]:
    found: dict[str, Event] = {}
    before, needles = b"+", [event_id.encode() for event_id in ids]
    with server.use() as client:
        while ids - found.keys() and (
            entries := client.xrevrange(server.key("events"), before, count=_ENTRIES_AT_ONCE)
        ):
            for data in (fields.get(b"event", b"") for _, fields in entries):
                with suppress(BadRecord):
                    if any(needle in data for needle in needles) and (event := decode_event(data)).id in ids:
                        found[event.id] = event
            before = b"(" + entries[-1][0]
    return found
