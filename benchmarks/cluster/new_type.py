"""How long after `types add` has each of two overloaded workers committed its first event of that type?"""

import json
import random
import time
from datetime import datetime

from rig import arguments, open_rig, report, wait_for

TYPE = "COMPANY CLOSE"
TARGET_SECONDS = 1


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--rounds", type=int, default=10)
    options, chance = parser.parse_args(), random.Random(1)
    with open_rig(options) as rig:
        file = rig.folder / "posts.jsonl"
        file.write_text("".join(f'{{"text": "Acme closed #{n}"}}\n' for n in range(2_500 * options.rounds)))
        rig.run("ingest", "replay", str(file))
        workers = [rig.start(f"infer-{n}", "infer", KEYWORD_POSTS_PER_SECOND="100") for n in (1, 2)]
        for worker in workers:
            worker.wait_for_records()
        first_events = []
        for _ in range(options.rounds):
            time.sleep(1 + chance.random())
            waiting = {worker: worker.metric("events_total") for worker in workers}
            adding, seen_at = rig.start("types", "types", "add", TYPE), []
            while waiting:
                worker = wait_for(
                    lambda waiting=waiting: next(
                        (w for w in waiting if w.metric("events_total") > waiting[w]), None
                    ),
                    every=0.02,
                )
                seen_at.append(time.time())
                del waiting[worker]
            adding.process.wait()
            first_events.append(max(seen_at))
            rig.run("types", "remove", TYPE)
        history = map(json.loads, rig.run("types", "history", "--json").stdout.splitlines())
        added_at = {
            revision["version"]: datetime.fromisoformat(revision["changed_at"]).timestamp()
            for revision in history
            if TYPE in revision["types"]
        }
        versions_right = {event["registry_version"] for event in rig.deployment.topic("events")} == set(
            added_at
        )
    delays = sorted(
        round(seen - added, 2) for seen, added in zip(first_events, added_at.values(), strict=True)
    )
    report(
        versions_right and delays[-1] <= TARGET_SECONDS,
        slower_worker_seconds=delays,
        versions_right=versions_right,
    )


if __name__ == "__main__":
    main()
