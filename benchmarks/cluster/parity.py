"""Do real posts through two `infer` workers give exactly the events of `tidings detect`, in both sinks?"""

from rig import arguments, comparable, open_rig, report, wait_for


def main() -> None:
    parser = arguments(__doc__, real_model=True)
    parser.add_argument("--posts", type=int, default=20_000)
    options = parser.parse_args()
    with open_rig(options) as rig:
        file, deployment = rig.real_posts(options.file, options.posts), rig.deployment
        workers = [rig.start(f"infer-{number}", "infer") for number in (1, 2)]
        for worker in workers:
            worker.wait_until_ready()
        rig.run("ingest", "replay", file)
        processes = [worker.process for worker in workers]
        wait_for(lambda: deployment.lag("infer", "posts") == 0, *processes, seconds=3600, every=5)
        shares = [int(worker.metric("records_total")) for worker in workers]
        for sink in ("redis", "parquet"):
            rig.run("sink", sink, "--until-idle", "1")
        expected = rig.detect(file)
        same = {
            "redis": comparable(deployment.in_redis()) == expected,
            "parquet": comparable(deployment.in_parquet()) == expected,
        }
    report(
        all([*same.values(), *shares, expected]), posts_by_worker=shares, events=len(expected), identical=same
    )


if __name__ == "__main__":
    main()
