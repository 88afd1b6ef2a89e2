"""Writes messages to Kafka in transactions: all of a batch, with its offsets, or none of it."""

import threading
import uuid
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress
from typing import NamedTuple

from kafka import KafkaProducer, OffsetAndMetadata, TopicPartition, errors
from kafka.structs import ConsumerGroupMetadata

from tidings.pipeline.kafka.cluster import Cluster
from tidings.pipeline.kafka.messages import Message

_NO_COMMIT = "a transaction took over {:g} s"
_NO_COORDINATOR = (
    "it did not start transactions within {:g} s. A cluster of under three brokers never does, unless "
    "transaction.state.log.replication.factor and transaction.state.log.min.isr are lowered"
)


class Consumed(NamedTuple):
    """The input that a transaction uses up. The broker refuses it if `group` is of an earlier generation."""

    offsets: Mapping[TopicPartition, int]
    group: ConsumerGroupMetadata | str


class Publisher:
    def __init__(self, cluster: Cluster, role: str, name: str | None, timeout_seconds: float) -> None:
        """A publisher with its predecessor's `name` aborts that one's open transaction at once."""
        self._cluster = cluster
        self._transactional_id = cluster.name(f"{role}.{name or uuid.uuid4().hex}")
        self._timeout = timeout_seconds
        self._producer: KafkaProducer | None = None

    def connect(self) -> KafkaProducer:
        """Once this returns, every earlier transaction under this name has been committed or aborted."""
        if self._producer is None:
            self._producer = self._cluster.producer(
                transactional_id=self._transactional_id,
                transaction_timeout_ms=round(self._timeout * 1000),
                max_block_ms=round(self._timeout * 2000),  # so that `_guarded` gives up first, and says why
                compression_type="zstd",
                batch_size=128 * 1024,
                linger_ms=50,  # a commit sends at once, so this adds no delay
                retry_backoff_ms=20,  # a broker often asks a transaction to wait for the one before
            )
            self._guarded(self._producer.init_transactions, _NO_COORDINATOR)
        return self._producer

    def publish(self, messages: Sequence[Message], consumed: Consumed | None = None) -> None:
        """After an error the outcome is unknown: `connect`, then read back what was committed."""
        producer = self.connect()
        if messages or consumed:
            self._guarded(lambda: self._transact(producer, messages, consumed), _NO_COMMIT)

    def close(self) -> None:
        producer, self._producer = self._producer, None
        if producer is None:
            return
        try:
            producer.close(timeout=0)
        except errors.KafkaTimeoutError:
            # close() gives up before it stops its thread, if a message is still waiting.
            with suppress(AttributeError):
                producer._sender.force_close()

    def _transact(
        self, producer: KafkaProducer, messages: Sequence[Message], consumed: Consumed | None
    ) -> None:
        producer.begin_transaction()
        sent = [
            producer.send(
                self._cluster.name(kind),
                value,
                key,
                list(headers),
                timestamp_ms=at and round(at.timestamp() * 1000),
            )
            for kind, key, value, headers, at in messages
        ]
        if consumed:
            offsets = {partition: OffsetAndMetadata(offset) for partition, offset in consumed.offsets.items()}
            producer.send_offsets_to_transaction(offsets, consumed.group)
        producer.flush()
        for future in sent:
            if future.failed():
                raise future.exception
        producer.commit_transaction()

    def _guarded(self, action: Callable[[], None], if_late: str) -> None:
        """kafka-python's transactional calls have no timeout, so they wait in a thread that can be left."""
        outcome: Future[None] = Future()

        def act() -> None:
            try:
                action()
                outcome.set_result(None)
            except Exception as error:
                outcome.set_exception(error)

        threading.Thread(target=act, name="transaction", daemon=True).start()
        try:
            with self._cluster.use():
                try:
                    outcome.result(self._timeout)
                except TimeoutError:
                    raise errors.KafkaTimeoutError(if_late.format(self._timeout)) from None
        except BaseException:
            self.close()
            raise
