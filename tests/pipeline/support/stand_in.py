"""Makes the stand-in broker's fetches behave as Apache Kafka's, in tests and benchmarks only."""

import os
import sys
import time
from functools import cache

VARIABLE = "STAND_IN_BROKER"  # set once one has started, so that workers inherit it
_ASK_AGAIN_SECONDS = 0.02


@cache
def mend_fetches() -> None:
    _ignore_earlier_aborts()
    _keep_to_fetch_limits()


def mend_this_command() -> None:
    """Only one that is given a broker, since the client is slow to import."""
    if VARIABLE in os.environ and ("TIDINGS_KAFKA" in os.environ or "--kafka" in sys.argv):
        mend_fetches()


def _ignore_earlier_aborts() -> None:
    """Kafka lists the aborted transactions that overlap a fetch. noida-db 0.2.3 also lists those that ended
    before it, so any correct client drops that producer's later, committed records. It never sends the
    aborted records themselves, so nothing is lost by ignoring the entries that start before the fetch.
    """
    from kafka.consumer.fetcher import Fetcher

    real = Fetcher.PartitionRecords.__init__

    def mended(self, fetch_offset, *args, aborted_transactions=None, **options):
        aborted_transactions = [a for a in aborted_transactions or [] if a.first_offset >= fetch_offset]
        real(self, fetch_offset, *args, aborted_transactions=aborted_transactions, **options)

    Fetcher.PartitionRecords.__init__ = mended


def _keep_to_fetch_limits() -> None:
    """Kafka holds a fetch until it has records, and sends no more than was asked for. noida-db answers at
    once and with everything, so an idle worker would take a core, and a slow one hold its whole backlog.
    """
    from kafka.net.manager import KafkaConnectionManager
    from kafka.protocol.consumer import FetchRequest

    real = KafkaConnectionManager.send

    def send(manager, request, *args, **options):
        async def patiently():
            limit = request.topics[0].partitions[0].partition_max_bytes
            deadline = time.monotonic() + request.max_wait_ms / 1000
            while True:
                reply = await real(manager, request, *args, **options)
                parts = [part for topic in reply.responses for part in topic.partitions]
                if any(part.records or part.error_code for part in parts) or time.monotonic() >= deadline:
                    for part in parts:
                        part.records = _cut(part.records or b"", limit)
                    return reply
                await manager._net.sleep(_ASK_AGAIN_SECONDS)

        if isinstance(request, FetchRequest):
            return manager.call_soon(patiently)
        return real(manager, request, *args, **options)

    KafkaConnectionManager.send = send


def _cut(records: bytes, limit: int) -> bytes:
    """As Kafka does: anywhere, but never inside the first batch."""
    first_batch = 12 + int.from_bytes(records[8:12])
    return bytes(records[: max(limit, first_batch)])


if __name__ == "__main__":  # `tidings` itself, with the real model
    from tidings.workers.cli import main

    mend_this_command()
    main()
