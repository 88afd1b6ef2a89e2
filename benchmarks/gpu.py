"""Posts a second from text to events in one process on a GPU, and how often the CPU's events agree.

python benchmarks/gpu.py POSTS.jsonl [--model DIR]
"""

import argparse
import json
import statistics
import time
from pathlib import Path

import torch

from tidings.model import Detection, Detector
from tidings.model.labels import read_unlabelled


def types(found: list[list[Detection]]) -> list[set[str]]:
    return [{event.type for event in events} for events in found]


def posts_a_second(detector: Detector, texts: list[str], call_size: int) -> float:
    started = time.perf_counter()
    for start in range(0, len(texts), call_size):
        detector.detect(texts[start : start + call_size])
    return len(texts) / (time.perf_counter() - started)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("posts", type=Path, help="JSON Lines with id and text, as `tidings read` prints")
    parser.add_argument("--model", type=Path)
    parser.add_argument("--posts-timed", type=int, default=65_536)
    parser.add_argument("--posts-compared", type=int, default=20_000)
    arguments = parser.parse_args()
    every = [post.text for post in read_unlabelled(arguments.posts)]

    def sample(count: int) -> list[str]:
        return every[:: max(1, len(every) // count)][:count]

    on_gpu = Detector(arguments.model, device="cuda", cache=False)
    report: dict[str, object] = {"gpu": torch.cuda.get_device_name(), "model": on_gpu.checkpoint.name}
    for call_size in (256, 2048, 16_384):
        # The first pass also captures the graphs.
        _, *speeds = (posts_a_second(on_gpu, sample(arguments.posts_timed), call_size) for _ in range(4))
        report[f"posts_a_second_at_{call_size}_a_call"] = round(statistics.median(speeds))
    report["gpu_memory_mb"] = torch.cuda.max_memory_reserved() // 2**20
    if arguments.posts_compared:
        texts = sample(arguments.posts_compared)
        pairs = zip(
            *(types(d.detect(texts)) for d in (on_gpu, Detector(arguments.model, device="cpu"))), strict=True
        )
        report["percent_of_posts_with_the_cpus_events"] = round(
            100 * sum(a == b for a, b in pairs) / len(texts), 2
        )
    print(json.dumps(report, indent=1))


if __name__ == "__main__":
    main()
