"""How long do `concepts add` and `model use` take to reach a busy worker, and what does a concept cost?"""

import itertools
import json
import threading
import time
from collections.abc import Callable
from contextlib import closing
from datetime import datetime

from rig import Rig, arguments, open_rig, report, wait_for

# isort: split
from lessons import DONATION, EVACUATE, EVACUATION, copy_of_shipped

from tidings.pipeline import Post
from tidings.pipeline.kafka.messages import post_message

TARGET_SECONDS = 5
SECONDS_BETWEEN_POSTS = 0.05


def timed(work: Callable[[], object]) -> tuple[float, object]:
    started = time.monotonic()
    result = work()
    return round(time.monotonic() - started, 2), result


def change(rig: Rig, command: tuple[str, ...], shows: Callable[[dict], bool]) -> dict[str, float]:
    """The command's own time, and then from its version to the first event that shows it."""
    seconds, _ = timed(lambda: rig.run(*command))
    revision = json.loads(rig.run("types", "export").stdout)

    def showing() -> list[datetime]:
        events = (e for e in rig.deployment.topic("events") if e["registry_version"] == revision["version"])
        return [datetime.fromisoformat(event["detected_at"]) for event in events if shows(event)]

    delay = min(wait_for(showing, every=1)) - datetime.fromisoformat(revision["changed_at"])
    return {"command_seconds": seconds, "first_event_seconds": round(delay.total_seconds(), 2)}


def main() -> None:
    parser = arguments(__doc__, real_model=True)
    parser.add_argument("--posts", type=int, default=2_000, help="of the file, to measure the cost on")
    options = parser.parse_args()
    with open_rig(options) as rig, closing(rig.deployment.cluster.producer()) as producer:
        file, numbers, done = (
            rig.real_posts(options.file, options.posts),
            itertools.count(),
            threading.Event(),
        )
        second = copy_of_shipped(rig.folder / "second", "second")
        rig.start("infer", "infer").wait_until_ready()

        def send() -> None:
            while not done.wait(SECONDS_BETWEEN_POSTS):
                number = next(numbers)
                message = post_message(Post(id=str(number), text=(DONATION, EVACUATION)[number % 2]))
                producer.send(rig.deployment.cluster.name("posts"), message.value, message.key)
            producer.flush()

        sender = threading.Thread(target=send, daemon=True)
        sender.start()
        figures = {
            "add": change(rig, ("concepts", "add", *EVACUATE), lambda event: "EVACUATE" in event["type"]),
            "use": change(rig, ("model", "use", str(second)), lambda event: event["model"] == "second"),
            "back": change(rig, ("model", "back"), lambda event: event["model"] != "second"),
        }
        done.set()
        sender.join()
        sent = next(numbers)
        wait_for(lambda: rig.deployment.counted_posts() >= sent, every=1)
        counted = rig.deployment.counted_posts()

        plain_seconds, plain = timed(lambda: rig.detect(file))
        rig.run("concepts", "add", *EVACUATE, "--state", str(rig.deployment.state))
        taught_seconds, taught = timed(lambda: rig.detect(file))
    kept = sum(event in taught for event in plain)
    report(
        figures["add"]["command_seconds"] < TARGET_SECONDS and counted == sent and kept == len(plain),
        **figures,
        posts={"sent": sent, "counted": counted},
        detect_seconds={"plain": plain_seconds, "taught": taught_seconds},
        events={"plain": len(plain), "kept": kept, "taught": len(taught)},
    )


if __name__ == "__main__":
    main()
