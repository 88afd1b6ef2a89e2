"""Builds the live source that the settings ask for, and follows it until it ends or is stopped."""

from collections.abc import Callable, Generator
from functools import partial
from typing import NamedTuple

from tidings.config.settings import Settings
from tidings.pipeline.errors import InputError
from tidings.pipeline.sources.live.batches import LiveBatch, live_batches
from tidings.pipeline.sources.live.source import LiveSource
from tidings.workers.inputs import limits_from
from tidings.workers.signals import StopRequest


class Choice(NamedTuple):
    """A source that waits for its saved cursor, so that wrong usage fails before anything is opened."""

    cursor_name: str
    open: Callable[[str | None], LiveSource]
    has_end: bool = False  # if not, a signal is the usual way to end it


def choose_source(service: str, settings: Settings) -> Choice:
    if service not in ("x", "bluesky"):
        raise InputError(f"--source is {service!r}; it must be x or bluesky")
    return _x(settings) if service == "x" else _bluesky(settings)


def follow(
    source: LiveSource, size: int, stop: StopRequest, tell: Callable[[str], object]
) -> Generator[LiveBatch, None, None]:
    """After a signal it still yields what has come, which X has charged for and will not send again."""
    try:
        for batch in live_batches(source, size):
            # Before the batch is stored: once its cursor is saved, no later run would report the gap.
            for news in (*batch.notices, *batch.gaps):
                tell(str(news))
            if stop.signal:
                source.stop()
            yield batch
    finally:
        source.stop()
        for message in source.report.messages():
            tell(message)


def _bluesky(settings: Settings) -> Choice:
    from tidings.pipeline.sources.live.bluesky import JETSTREAM_URL, Bluesky, BlueskyOptions  # slow to import

    url = JETSTREAM_URL if settings.bluesky_url is None else settings.bluesky_url
    options = BlueskyOptions(url, settings.keyword, settings.language, settings.max_posts)
    return Choice(Bluesky.cursor_name, partial(Bluesky, options, limits_from(settings)))


def _x(settings: Settings) -> Choice:
    if sum(map(bool, (settings.rule, settings.search, settings.hydrate))) != 1:
        raise InputError("X needs exactly one of --rule, --search and --hydrate, as a flag or a setting")
    if settings.x_bearer_token is None:
        raise InputError("X needs a bearer token; set TIDINGS_X_BEARER_TOKEN")

    from tidings.pipeline.sources.live.x_api import X_API_URL, XAccess  # slow to import
    from tidings.pipeline.sources.live.x_hydration import HydrationOptions, XHydration
    from tidings.pipeline.sources.live.x_search import SearchOptions, XSearch
    from tidings.pipeline.sources.live.x_stream import StreamOptions, XStream

    url = X_API_URL if settings.x_url is None else settings.x_url
    access, limits = XAccess(url, settings.x_bearer_token.get_secret_value()), limits_from(settings)
    if settings.hydrate:
        ids = HydrationOptions(settings.hydrate, settings.id_column, settings.max_posts)
        return Choice(XHydration.cursor_name, partial(XHydration, access, ids, limits), has_end=True)
    if settings.search:
        search = SearchOptions(
            settings.search, settings.poll_seconds, settings.lookback_minutes, settings.max_posts
        )
        return Choice(XSearch.cursor_name, partial(XSearch, access, search, limits))
    stream = StreamOptions(settings.rule, settings.remove_other_rules, settings.max_posts)
    return Choice(XStream.cursor_name, partial(XStream, access, stream, limits))
