"""How much of its speed on a file does the model keep as an `infer` worker? Each runs on one thread."""

import json
import resource
import statistics
from datetime import datetime

from rig import arguments, open_rig, report

TARGET_SHARE = 0.8


def posts_per_second(events: list[dict], posts: int) -> float:
    """From the end of the first batch to the end of the last, so that neither side's start counts."""
    times = sorted(datetime.fromisoformat(event["detected_at"]).timestamp() for event in events)
    later_share = sum(time > times[0] for time in times) / len(times)
    return posts * later_share / (times[-1] - times[0])


def main() -> None:
    parser = arguments(__doc__, real_model=True)
    parser.add_argument("--posts", type=int, default=6_000)
    parser.add_argument("--rounds", type=int, default=3, help="taken in turns, so that other load hits both")
    options = parser.parse_args()
    from_file, from_kafka = [], []
    with open_rig(options) as rig:
        file = rig.real_posts(options.file, options.posts)
        for _ in range(options.rounds):
            printed = rig.run("detect", file).stdout.splitlines()
            from_file.append(posts_per_second(list(map(json.loads, printed)), options.posts))
            earlier = {event["detected_at"] for event in rig.deployment.topic("events")}
            rig.run("ingest", "replay", file, "--again")
            rig.run("infer", "--until-idle", "0")
            events = [
                event for event in rig.deployment.topic("events") if event["detected_at"] not in earlier
            ]
            assert len(events) == len(printed)
            from_kafka.append(posts_per_second(events, options.posts))
        # The servers are still running, so only the commands count.
        peak_kilobytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    share = statistics.median(kafka / file for file, kafka in zip(from_file, from_kafka, strict=True))
    report(
        share >= TARGET_SHARE,
        median_share=round(share, 3),
        posts_per_second={"file": list(map(round, from_file)), "kafka": list(map(round, from_kafka))},
        peak_megabytes_of_a_command=round(peak_kilobytes * 1024 / 1e6),
    )


if __name__ == "__main__":
    main()
