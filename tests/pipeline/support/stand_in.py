"""Mends one reply of the stand-in broker, in tests only.

Apache Kafka lists the aborted transactions that overlap a fetch. noida-db 0.2.3 also lists those that ended
before it, so any correct client drops that producer's later, committed records. It never sends the aborted
records themselves, so nothing is lost by ignoring the entries that start before the fetch.
"""

import os

VARIABLE = "STAND_IN_BROKER"  # set once one has started, so that workers inherit it


def mend_fetches() -> None:
    from kafka.consumer.fetcher import Fetcher

    real = Fetcher.PartitionRecords.__init__

    def mended(self, fetch_offset, *args, aborted_transactions=None, **options):
        if VARIABLE in os.environ:
            aborted_transactions = [a for a in aborted_transactions or [] if a.first_offset >= fetch_offset]
        real(self, fetch_offset, *args, aborted_transactions=aborted_transactions, **options)

    Fetcher.PartitionRecords.__init__ = mended
