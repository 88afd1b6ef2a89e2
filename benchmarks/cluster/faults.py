"""Kills workers and Redis, and restarts the broker, while posts flow. Then counts every event."""

import random
import time
from collections import Counter

from rig import Rig, Worker, arguments, comparable, open_rig, report, wait_for

WORKERS = {
    "infer": ("infer",),
    "sink-redis": ("sink", "redis"),
    "sink-parquet": ("sink", "parquet", "--publish-seconds", "2"),
}


def restart_broker(rig: Rig, replay: Worker, infers: list[Worker], outage_seconds: float) -> None:
    """Between transactions, since the stand-in, unlike Kafka, forgets those that are open as it stops."""
    replay.stop()
    wait_for(lambda: rig.deployment.lag("infer", "posts") == 0, every=0.5)
    rig.broker.stop()
    time.sleep(outage_seconds)
    rig.broker.start()
    done = [worker.metric("records_total") for worker in infers]
    replay.start()
    for worker, before in zip(infers, done, strict=True):
        worker.wait_for_records(more_than=before)
        # It has outlived the outage. But the stand-in has forgotten its transactional id, and would never
        # abort a transaction that a kill left open under it.
        worker.stop()
        worker.start()


def differences(found: list[dict], expected: list[dict]) -> dict[str, int]:
    by_id = {event["id"]: event for event in expected}
    ids = {event["id"] for event in found}
    wrong = sum(event != by_id.get(event["id"]) for event in comparable(found))
    return {"lost": len(by_id.keys() - ids), "doubled": len(found) - len(ids), "wrong": wrong}


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--kills", type=int, default=13, help="of each of the four kinds of worker")
    parser.add_argument("--posts", type=int, default=20_000)
    parser.add_argument("--rate", default="30")
    options = parser.parse_args()
    chance = random.Random(options.seed)
    with open_rig(options) as rig:
        file, deployment = rig.invented_posts(options.posts), rig.deployment
        replay = rig.start("replay", "ingest", "replay", file, "--rate", options.rate)
        kinds = {"replay": [replay]} | {
            kind: [rig.start(f"{kind}-{number}", *command) for number in (1, 2)]
            for kind, command in WORKERS.items()
        }
        workers = [worker for group in kinds.values() for worker in group]
        faults = [*kinds] * options.kills + ["redis"] * 6 + ["broker"] * (3 if rig.broker else 0)
        chance.shuffle(faults)
        for fault in faults:
            if fault in kinds:
                victim = chance.choice(kinds[fault])
                victim.wait_for_records()
                time.sleep(chance.uniform(0, 1))
                victim.kill()
                victim.start()
                continue
            for worker in workers:
                worker.wait_until_ready()  # one that starts during an outage would rightly give up
            if fault == "redis":
                rig.redis.cut_power(lost_bytes=chance.randrange(200_000))
                rig.redis.start()
            else:
                restart_broker(rig, replay, kinds["infer"], outage_seconds=chance.uniform(0, 8))
        replay.wait_until_ready()
        replay.stop()
        sent_during_faults = len(deployment.topic("posts"))
        rig.run("ingest", "replay", file)
        for group, topic in (("infer", "posts"), ("sink-redis", "events"), ("sink-parquet", "events")):
            wait_for(lambda group=group, topic=topic: deployment.lag(group, topic) == 0, seconds=600)
        expected = rig.detect(file)
        places = {
            "kafka": deployment.topic("events"),
            "redis": deployment.in_redis(),
            "parquet": deployment.in_parquet(),
        }
        results = {place: differences(found, expected) for place, found in places.items()}
        counted = deployment.counted_posts()
    report(
        counted == options.posts and not any(any(result.values()) for result in results.values()),
        faults=Counter(faults),
        posts=options.posts,
        sent_during_faults=sent_during_faults,
        counted=counted,
        events=len(expected),
        **results,
    )


if __name__ == "__main__":
    main()
