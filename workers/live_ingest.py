"""Sends a live source's posts to Kafka, each batch in one transaction with the cursor that follows it."""

import logging
from contextlib import closing

from tidings.config.settings import Settings
from tidings.pipeline.kafka.cluster import Cluster
from tidings.pipeline.kafka.dead import INGEST
from tidings.pipeline.kafka.progress import Progress
from tidings.pipeline.kafka.publisher import Publisher
from tidings.pipeline.sources.interpreter import Item
from tidings.pipeline.sources.live.batches import LiveBatch
from tidings.workers.live import Choice, follow
from tidings.workers.monitor import monitored
from tidings.workers.sending import Sender, as_message
from tidings.workers.signals import stop_requests

_BATCH_RECORDS = 2_000
_log = logging.getLogger(__name__)


def ingest_live(choice: Choice, settings: Settings) -> None:
    cluster, name = Cluster(settings), settings.worker_id or choice.cursor_name
    with (
        monitored(INGEST, settings) as monitor,
        stop_requests() as stop,
        closing(Publisher(cluster, INGEST, name, settings.session_seconds)) as publisher,
    ):
        sender = Sender(cluster, publisher, monitor, stop)
        key = sender.key(choice.cursor_name)
        source = choice.open(_saved(sender, key).cursor)
        _log.info("Started", extra={"fields": {"kafka": cluster.address, "source": choice.cursor_name}})
        try:
            with closing(follow(source, _BATCH_RECORDS, stop, _log.warning)) as batches:
                for batch in batches:
                    monitor.beat()
                    if not _send(sender, key, batch):  # a later cursor would pass over this batch
                        _log.warning("Kafka is away, so the posts after the saved cursor were not stored")
                        break
        finally:
            fields = {"posts": sender.posts, "deletions": sender.deletions, "set_aside": sender.set_aside}
            _log.info("Stopped", extra={"fields": fields})
    if stop.signal and choice.has_end:
        raise SystemExit(128 + stop.signal)


def _saved(sender: Sender, key: str) -> Progress:
    return sender.progress.get(key) or Progress(key=key, records=0)


def _send(sender: Sender, key: str, batch: LiveBatch) -> bool:
    items: list[Item] = [*batch.set_aside, *batch.entries, *batch.deletions]
    saved = _saved(sender, key)
    # The count tells apart batches that share a cursor, when it is in doubt whether one was committed.
    progress = Progress(key=key, records=saved.records + len(items), cursor=batch.cursor)
    return progress == saved or sender.send([as_message(item) for item in items], progress)
