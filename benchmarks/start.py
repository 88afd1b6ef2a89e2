"""How soon the command answers, and how much memory it takes. Linux only.

python benchmarks/start.py POSTS
"""

import argparse
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

ROUNDS = 9
TIDINGS = Path(sys.executable).with_name("tidings")


def seconds_to_first_line(*arguments: str | Path) -> float:
    started = time.perf_counter()
    with subprocess.Popen([TIDINGS, *arguments], stdout=subprocess.PIPE) as process:
        assert process.stdout and process.stdout.readline()
        taken = time.perf_counter() - started
        process.kill()
    return taken


def peak_megabytes(*arguments: str | Path) -> float:
    process = subprocess.Popen([TIDINGS, *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return usage.ru_maxrss * 1024 / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("posts", type=Path)
    detect = ["detect", parser.parse_args().posts, "--device", "cpu"]
    for name, arguments in (("--help", ["--help"]), ("The first event", detect)):
        median = statistics.median(seconds_to_first_line(*arguments) for _ in range(ROUNDS))
        print(f"{name}: {median:.2f} s, the median of {ROUNDS}")
    print(f"Peak memory over the whole file: {peak_megabytes(*detect):.0f} MB")


if __name__ == "__main__":
    main()
