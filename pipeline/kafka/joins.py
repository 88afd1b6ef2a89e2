"""Mends two ways in which kafka-python 3.0 loses a group join that outlasts one poll."""

from kafka import KafkaConsumer
from kafka.structs import MemberState


def go_on_joining(consumer: KafkaConsumer) -> None:
    """Call before each poll of a join. One that new metadata began is otherwise forgotten."""
    consumer._coordinator.request_rejoin()


def keep_finished_joins(consumer: KafkaConsumer) -> None:
    """A join that ends between two polls is otherwise thrown away and made again.

    That starts another rebalance, so members that are short of CPU can keep each other joining for minutes.
    """
    coordinator = consumer._coordinator
    join = coordinator._do_join_and_sync_async
    assignment: bytes | None = None

    async def join_unless_finished() -> bytes | None:
        nonlocal assignment
        if assignment is None or coordinator.state is not MemberState.REBALANCING:
            assignment = None  # in case this one fails
            assignment = await join()
        return assignment

    coordinator._do_join_and_sync_async = join_unless_finished
