"""Feeds damaged files to the readers. Anything but records or a one-line refusal is a failure.

python benchmarks/fuzz_readers.py --seconds 600 [MORE_SAMPLES...]
"""

import argparse
import bz2
import gzip
import json
import random
import sys
import tempfile
import time
import traceback
from collections import Counter
from pathlib import Path

from tidings.pipeline.errors import InputError
from tidings.pipeline.records import to_json
from tidings.pipeline.sources.entries import Entry
from tidings.pipeline.sources.files import PostFile
from tidings.pipeline.sources.id_files import IdFile
from tidings.pipeline.sources.limits import Limits
from tidings.pipeline.sources.options import ReadOptions
from tidings.pipeline.sources.report import ReadReport

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "pipeline" / "support"))
import exports
from mutations import mutate

OPTIONS = [ReadOptions()] * 12 + [
    ReadOptions(text_column="2"),
    ReadOptions(text_column="user.screen_name", id_column="text", date_column="id"),
    ReadOptions(date_order="ymd"),
    *(ReadOptions(encoding=name) for name in ("utf-8", "utf-16", "shift_jis")),
    *(ReadOptions(format=name) for name in ("csv", "json", "text")),
]
PACKINGS = [bytes] * 12 + [
    gzip.compress,
    bz2.compress,
    lambda content: exports.as_zip({"a.txt": content}),
    lambda content: exports.as_tar({"a.txt": content}),
    lambda content: content.decode("utf-8", "replace").encode("utf-16"),
]
MORE_SEEDS = [
    b"Title\n\nid;date;time;text\n1.26E+18;03/04/2020;2:30 PM EST;a\n2;25 Mar 2020;;b\n3;43915.5;;c\n",
    b"Plain words, one post a line\nand a second\n",
    f"tweet_id\n{exports.ID}\n{exports.ORIGINAL}\n".encode(),
    b'{"delete":{"status":{"id_str":"1"},"timestamp_ms":"1585146605000"}}\r\n\r\n{"limit":{"track":1}}\n',
    b'{"schema":1,"op":"delete","source":"x","id":"1"}\n{"schema":1,"id":"1","text":"a"}\n',
]


def read(path: Path, limits: Limits, options: ReadOptions) -> str:
    try:
        file = PostFile(path, limits, options)
        for item in file.with_deletions():
            json.loads(to_json(item.post if isinstance(item, Entry) else item))
        "".join(file.report.messages()).encode()
        return "read"
    except InputError as refusal:
        assert str(refusal).startswith(str(path)), refusal
    try:
        to_json(list(IdFile(path, limits, options, ReadReport(""))))
        return "read as ids"
    except InputError:
        return "refused"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("samples", nargs="*", type=Path)
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    seeds = [*(exports.REPOSTS_OF_X | exports.POSTS_OF_X | exports.OTHERS).values(), *MORE_SEEDS]
    seeds += [path.read_bytes()[:20_000] for path in arguments.samples]
    chance = random.Random(arguments.seed)
    folder = Path(tempfile.mkdtemp(prefix="fuzz-"))
    path = folder / "input"
    outcomes: Counter[str] = Counter()
    failures: set[str] = set()
    slowest = 0.0
    deadline = time.monotonic() + arguments.seconds
    while time.monotonic() < deadline:
        content = chance.choice(PACKINGS)(mutate(chance.choice(seeds), seeds, chance))
        path.write_bytes(mutate(content, seeds, chance) if chance.random() < 0.15 else content)
        options, began = chance.choice(OPTIONS), time.process_time()
        try:
            outcomes[read(path, Limits(30_000, chance.choice([300, 8_000_000, 8_000_000])), options)] += 1
        except Exception as error:
            outcomes["failed"] += 1
            if (place := str(traceback.extract_tb(error.__traceback__)[-1])) not in failures:
                failures.add(place)
                print(path.rename(folder / f"failure-{len(failures)}"), options)
                traceback.print_exc(limit=-3)
        slowest = max(slowest, time.process_time() - began)
    print(f"{outcomes.total():,} files: {dict(outcomes)}; the slowest took {slowest:.2f} s of CPU")
    sys.exit(bool(failures))


if __name__ == "__main__":
    main()
