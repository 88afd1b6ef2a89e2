"""Does memory stay flat while ingest is ten times faster than inference, or the sinks are stopped?"""

import os
import signal
import statistics
import time

import psutil
from rig import arguments, open_rig, report

INFERENCE_RATE = 200
MOST_GROWTH = 1.1
LEAST_OVERLOAD = 9  # or the machine was too busy for ingest to keep its pace


def measure(options, scenario: str) -> dict:
    overloaded = scenario == "fast ingest"
    rate = INFERENCE_RATE * (10 if overloaded else 4)
    with open_rig(options) as rig:
        file = rig.invented_posts(round(rate * options.seconds * 1.5))
        workers = {
            "infer": rig.start(
                "infer", "infer", KEYWORD_POSTS_PER_SECOND=str(INFERENCE_RATE) if overloaded else ""
            ),
            "sink redis": rig.start(
                "sink-redis", "sink", "redis", "--stream-length", "2000", "--dedupe-ids", "2000"
            ),
            "sink parquet": rig.start("sink-parquet", "sink", "parquet", "--events-per-file", "1000"),
        }
        for worker in workers.values():
            worker.wait_until_ready()
        if not overloaded:
            workers["sink parquet"].process.send_signal(signal.SIGSTOP)
            rig.redis.stop()  # so the other sink runs, but can deliver nothing
        workers["replay"] = replay = rig.start("replay", "ingest", "replay", file, "--rate", str(rate))
        replay.wait_for_records()
        pids = {name: worker.process.pid for name, worker in workers.items()}
        if overloaded:
            pids["redis-server"] = rig.redis.client.info()["process_id"]
        samples: dict[str, list[float]] = {name: [] for name in pids}
        for _ in range(options.seconds):
            time.sleep(1)
            for name, pid in pids.items():
                samples[name].append(psutil.Process(pid).memory_info().rss / 2**20)
        assert all(worker.process.poll() is None for worker in workers.values())
        sent, detected = (int(workers[name].metric("records_total")) for name in ("replay", "infer"))
    quarter = options.seconds // 4
    megabytes = {
        name: [
            round(statistics.median(part), 1) for part in (values[quarter : 2 * quarter], values[-quarter:])
        ]
        for name, values in samples.items()
    }
    return {"posts_sent": sent, "posts_detected": detected, "megabytes_in_second_and_last_quarter": megabytes}


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--seconds", type=int, default=100, help="for each of the two scenarios")
    options = parser.parse_args()
    if not options.kafka:
        # The stand-in sends the whole backlog in each reply. glibc would keep that buffer after it is freed.
        os.environ["MALLOC_MMAP_THRESHOLD_"] = "131072"
    results = {scenario: measure(options, scenario) for scenario in ("fast ingest", "stopped sinks")}
    pairs = [
        pair
        for result in results.values()
        for pair in result["megabytes_in_second_and_last_quarter"].values()
    ]
    fast = results["fast ingest"]
    overloaded = fast["posts_sent"] >= LEAST_OVERLOAD * fast["posts_detected"] > 0
    report(overloaded and all(late <= MOST_GROWTH * early for early, late in pairs), **results)


if __name__ == "__main__":
    main()
