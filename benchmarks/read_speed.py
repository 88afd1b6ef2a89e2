"""Times `tidings read` on a gzipped file of JSON Lines, and on ten copies of it joined together.

python benchmarks/read_speed.py posts.jsonl.gz
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

COMMAND = [sys.executable, "-c", "from tidings.workers.cli import main; main()", "read"]


def measure(path: Path) -> str:
    began = time.monotonic()
    with subprocess.Popen([*COMMAND, str(path)], stdout=subprocess.PIPE) as process:
        posts = sum(piece.count(b"\n") for piece in iter(lambda: process.stdout.read(2**20), b""))
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("tidings read failed")
    wall, cpu = time.monotonic() - began, usage.ru_utime + usage.ru_stime
    peak = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return f"{posts:,} posts: {posts / cpu:,.0f} a CPU second, {posts / wall:,.0f} a second, {peak:.0f} MiB"


def main() -> None:
    path = Path(sys.argv[1])
    print(measure(path), flush=True)
    with tempfile.NamedTemporaryFile(suffix=".gz") as tenfold:
        for _ in range(10):
            with path.open("rb") as file:
                shutil.copyfileobj(file, tenfold)
        tenfold.flush()
        print(measure(Path(tenfold.name)))


if __name__ == "__main__":
    main()
