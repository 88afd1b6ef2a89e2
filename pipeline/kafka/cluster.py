"""A Kafka cluster: how to reach it, what its errors mean, and the topics in it."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import Any, Literal, NamedTuple, TypeVar

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, TopicPartition, errors
from kafka.net.compat import KafkaNetClient

from tidings.config.settings import Settings
from tidings.pipeline.errors import Overtaken, ServiceError, Unavailable
from tidings.pipeline.kafka.compression import provide_zstd
from tidings.pipeline.kafka.security import security_options

Answer = TypeVar("Answer")
Kind = Literal["posts", "events", "counts", "dead", "progress"]
KINDS: tuple[Kind, ...] = ("posts", "events", "counts", "dead", "progress")
KINDS_WITH_TEXT: tuple[Kind, ...] = ("posts", "events", "dead")

TIMEOUT_MS = 5_000
_SETTLING_SECONDS = 15
_LOCAL = "localhost:9092"
_POSTS_PER_EVENT_PARTITION = 4  # sinks are far quicker than the model, and each partition costs files
_DEAD_RETENTION_FACTOR = 4
_REFUSALS = (
    errors.AuthorizationError,
    errors.SaslAuthenticationFailedError,
    errors.InvalidReplicationFactorError,
    errors.InvalidSessionTimeoutError,
    errors.InvalidTransactionTimeoutError,
    errors.IncompatibleBrokerVersion,
    errors.MessageSizeTooLargeError,
    errors.PolicyViolationError,
    errors.UnsupportedVersionError,
)


class KafkaUnavailable(Unavailable):
    """The clients in use may be broken, and are best made again."""


class Topic(NamedTuple):
    name: str
    identity: str  # differs in another cluster, and if the topic is made again
    partitions: tuple[TopicPartition, ...]


class _LastComplaint(logging.Handler):
    """kafka-python reports any failure to connect as a timeout, and only logs the cause."""

    cause = ""

    def emit(self, record: logging.LogRecord) -> None:
        message = record.getMessage()
        if message.startswith("Bootstrap") and " failed: " in message:
            cause = message.partition(" failed: ")[2].partition(" (backoff")[0]
            self.cause = cause if not self.cause or "imeout" not in cause else self.cause


def _retention(days: float) -> dict[str, str]:
    """A record goes only with its whole segment, which by default stays open for a week."""
    milliseconds = max(round(days * 86_400_000), 1)
    return {
        "retention.ms": str(milliseconds),
        "segment.ms": str(min(max(milliseconds // 10, 60_000), 86_400_000)),
    }


class Cluster:
    def __init__(self, settings: Settings) -> None:
        provide_zstd()
        self.address = settings.kafka or _LOCAL
        self._settings = settings
        self._options = {
            "bootstrap_servers": self.address.split(","),
            "bootstrap_timeout_ms": TIMEOUT_MS,
            "reconnect_backoff_max_ms": 1_000,
            "client_id": settings.prefix,
            **security_options(settings),
        }

    def name(self, name: str) -> str:
        """A topic's, group's or transaction's name, under the prefix."""
        return f"{self._settings.prefix}.{name}"

    @property
    def longest_retention(self) -> dict[str, str] | None:
        """The most that `keep_days` allows a topic that holds text."""
        return _retention(self._settings.keep_days) if self._settings.keep_days else None

    @contextmanager
    def use(self) -> Iterator[None]:
        """Turns kafka-python's errors into ones that name the cluster, and say whether to try again."""
        try:
            yield
        except errors.FencedInstanceIdError as error:
            raise ServiceError("another worker has the same --worker-id, and has taken over") from error
        except errors.CommitFailedError as error:
            raise Overtaken("this worker's partitions have gone to another") from error
        except _REFUSALS as error:
            raise ServiceError(f"Kafka at {self.address} refused: {error}") from error
        except errors.KafkaError as error:
            is_bare_timeout = isinstance(error, errors.KafkaTimeoutError) and not any(error.args)
            cause = "it did not answer in time" if is_bare_timeout else error
            raise KafkaUnavailable(f"Kafka at {self.address} is not available: {cause}") from error

    def admin(self) -> KafkaAdminClient:
        return self._connect(KafkaAdminClient, request_timeout_ms=2 * TIMEOUT_MS)

    def producer(self, **options: Any) -> KafkaProducer:
        return self._connect(KafkaProducer, metrics_enabled=False, allow_auto_create_topics=False, **options)

    def consumer(self, **options: Any) -> KafkaConsumer:
        usual = {
            "isolation_level": "read_committed",
            "enable_auto_commit": False,
            "auto_offset_reset": "earliest",
            "allow_auto_create_topics": False,
            "metrics_enabled": False,
            "metadata_max_age_ms": 30_000,
            "fetch_max_wait_ms": 100,
            # In a session a broker reports only changes, so one dropped reply leaves the lag stale.
            "enable_incremental_fetch_sessions": False,
            "max_partition_fetch_bytes": 256 * 1024,  # with one fetch in hand, this bounds the memory
        }
        return self._connect(KafkaConsumer, **usual | options)

    def ask(self, question: Callable[[KafkaAdminClient], Answer]) -> Answer:
        """Asks again if that may help: a new topic or cluster takes a moment to find its leaders."""
        deadline = time.monotonic() + _SETTLING_SECONDS
        with closing(self.admin()) as admin, self.use():
            while True:
                try:
                    return question(admin)
                except errors.RetriableError:
                    if time.monotonic() > deadline:
                        raise
                    time.sleep(0.2)

    def topics(self, *, create: bool) -> dict[Kind, Topic]:
        """Those of our topics that exist, after making the missing ones if asked to."""
        return self.ask(self._create if create else self._describe)

    def _create(self, admin: KafkaAdminClient) -> dict[Kind, Topic]:
        found = self._describe(admin)
        missing = {self.name(kind): self._topic_settings(kind) for kind in KINDS if kind not in found}
        if not missing:
            return found
        for result in admin.create_topics(missing, raise_errors=False)["topics"]:
            error = errors.for_code(result["error_code"])
            if error not in (errors.NoError, errors.TopicAlreadyExistsError):
                raise error(f"cannot create {result['name']}: {result.get('error_message')}")
        admin.wait_for_topics(missing)
        if len(found := self._describe(admin)) < len(KINDS):  # brokers learn of a topic one by one
            raise errors.LeaderNotAvailableError("the new topics are not ready")
        return found

    def _describe(self, admin: KafkaAdminClient) -> dict[Kind, Topic]:
        described = {topic["name"]: topic for topic in admin.describe_topics(list(map(self.name, KINDS)))}
        found = {}
        for kind in KINDS:
            name = self.name(kind)
            if count := len(described[name]["partitions"]):
                partitions = tuple(TopicPartition(name, number) for number in range(count))
                found[kind] = Topic(name, str(described[name].get("topic_id") or name), partitions)
        return found

    def _topic_settings(self, kind: Kind) -> dict[str, Any]:
        settings = self._settings
        partitions = {
            "posts": settings.partitions,
            "events": max(settings.partitions // _POSTS_PER_EVENT_PARTITION, 1),
        }
        days = settings.retention_days * (_DEAD_RETENTION_FACTOR if kind == "dead" else 1)
        configs = _retention(min(days, settings.keep_days or days) if kind in KINDS_WITH_TEXT else days)
        if kind == "progress":
            configs = {"cleanup.policy": "compact", "segment.ms": "3600000"}
        if (settings.replicas or 0) >= 3:
            configs["min.insync.replicas"] = "2"
        return {
            "num_partitions": partitions.get(kind, 1),
            "replication_factor": settings.replicas or -1,  # the broker's default
            "configs": configs,
        }

    def _connect(self, client: type, **options: Any) -> Any:
        complaint, logger = _LastComplaint(logging.WARNING), logging.getLogger("kafka")
        with ExitStack() as if_it_fails, self.use():

            def network(**config: Any) -> KafkaNetClient:
                """A client that fails to start leaves its thread and sockets open, at every retry."""
                return if_it_fails.enter_context(closing(KafkaNetClient(**config)))

            logger.addHandler(complaint)
            try:
                connected = client(**self._options, **options, kafka_client=network)
            except errors.KafkaTimeoutError as error:
                cause = complaint.cause or f"no answer in {TIMEOUT_MS // 1000} s"
                raise KafkaUnavailable(f"Kafka at {self.address} is not available: {cause}") from error
            finally:
                logger.removeHandler(complaint)
            if_it_fails.pop_all()
            return connected
