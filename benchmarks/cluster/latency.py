"""The delay from Kafka to a Redis subscriber, at half of one worker's capacity."""

import threading
import time
from contextlib import closing

import numpy as np
from rig import arguments, first_posts, open_rig, report, wait_for

from tidings.pipeline import Event, subscribe
from tidings.pipeline.kafka.messages import post_message

TARGET_MS = 250
MOST_RATE = 1_000  # posts a second that are read in advance


def percentiles(seconds: np.ndarray) -> dict[str, int]:
    return {f"p{rank}": round(1000 * np.percentile(seconds, rank)) for rank in (50, 99, 100)}


def main() -> None:
    parser = arguments(__doc__, real_model=True)
    parser.add_argument("--backlog", type=int, default=3_000, help="posts with which capacity is measured")
    parser.add_argument("--seconds", type=float, default=60)
    options = parser.parse_args()
    posts = list(
        {
            post.identity: post
            for post in first_posts(options.file, options.backlog + round(options.seconds * MOST_RATE))
        }.values()
    )
    with open_rig(options) as rig, closing(rig.deployment.cluster.producer()) as producer:
        deployment, topic = rig.deployment, rig.deployment.cluster.name("posts")
        infer, sink = rig.start("infer", "infer"), rig.start("sink", "sink", "redis")
        infer.wait_until_ready()
        sink.wait_until_ready()

        def send(post) -> None:
            message = post_message(post)
            producer.send(topic, message.value, message.key)

        def drain(total: int) -> None:
            wait_for(lambda: infer.metric("records_total") >= total, infer.process, seconds=600, every=0.5)
            wait_for(lambda: deployment.lag("sink-redis", "events") == 0, sink.process, every=0.5)

        for post in posts[: options.backlog]:
            send(post)
        drain(options.backlog)
        capacity = options.backlog / infer.metric("batch_seconds_sum")

        timed = posts[options.backlog :][: round(options.seconds * capacity / 2)]
        sent_at: dict[str, float] = {}
        heard: list[tuple[Event, float]] = []
        events_before = infer.metric("events_total")
        events = subscribe(redis=rig.redis.url, prefix=deployment.prefix, until_idle=5)
        listener = threading.Thread(target=lambda: heard.extend((event, time.time()) for event in events))
        listener.start()
        started = time.time()
        for number, post in enumerate(timed):
            # Counted from when it was due, so that a late sender cannot hide a delay.
            sent_at[post.identity] = due = started + number * 2 / capacity
            time.sleep(max(due - time.time(), 0))
            send(post)
        drain(options.backlog + len(timed))
        listener.join()
        complete = len(heard) == infer.metric("events_total") - events_before
    sent, detected, received = np.array(
        [(sent_at[event.post_identity], event.detected_at.timestamp(), at) for event, at in heard]
    ).T
    whole = percentiles(received - sent)
    report(
        complete and whole["p99"] <= TARGET_MS,
        capacity_posts_per_second=round(capacity),
        posts=len(timed),
        events=len(heard),
        milliseconds=whole,
        until_detected=percentiles(detected - sent),
        from_there=percentiles(received - detected),
    )


if __name__ == "__main__":
    main()
