"""Posts a second on one core and on two, for Tidings and for what one might run instead. Linux only.

python benchmarks/cpu.py POSTS [--labelled TEST.jsonl] [--untuned DIR] [--only NAME...]

Each system runs in a process of its own, pinned to its cores, on an even sample of POSTS.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

from cpu_stages import report_stages

from tidings.model import Checkpoint
from tidings.pipeline import read_posts

PLAIN = ["--no-first-stage", "--no-int8"]
ENCODERS = {
    "minilm": ("sentence-transformers/all-MiniLM-L6-v2", None),
    "bert-base": ("google-bert/bert-base-uncased", None),
    # Its parse and graph layers are left out, which flatters it by under 1%.
    "thesis": ("google-bert/bert-base-uncased", 256),
}
# Slow systems get fewer posts, so that the whole run takes minutes.
POSTS = {
    "tidings": 20_000,
    "minilm": 1500,
    "no-first-stage": 1500,
    "float32": 1000,
    "untuned": 1000,
    "bert-base": 128,
    "thesis": 16,
    "nli": 2,
}


def tidings(*arguments: object) -> str:
    command = [str(Path(sys.executable).with_name("tidings")), *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def time_tidings(texts: list[str], cores: int, flags: list[str]) -> float:
    """The whole command, from a file to printed events, with its start-up."""
    with tempfile.NamedTemporaryFile("w", suffix=".jsonl") as file:
        file.writelines(json.dumps({"id": number, "text": text}) + "\n" for number, text in enumerate(texts))
        file.flush()
        return seconds(lambda: tidings("detect", file.name, "--device", "cpu", "--threads", cores, *flags))


def time_encoder(texts: list[str], name: str, padded_to: int | None) -> float:
    """Only the forward pass, in batches of 32 sorted by length."""
    from transformers import AutoModel, AutoTokenizer

    tokenizer, encoder = AutoTokenizer.from_pretrained(name), AutoModel.from_pretrained(name).eval()
    texts = sorted(texts, key=lambda text: len(tokenizer.tokenize(text)))
    shape = {"padding": "max_length" if padded_to else True, "max_length": 256, "truncation": True}
    batches = [tokenizer(texts[i : i + 32], return_tensors="pt", **shape) for i in range(0, len(texts), 32)]
    encoder(**tokenizer(texts[:1], return_tensors="pt"))
    return seconds(lambda: [encoder(**batch).last_hidden_state.shape for batch in batches])


def time_nli(texts: list[str]) -> float:
    """One hypothesis for each predicate, which is far less than one for each type."""
    from transformers import pipeline

    labels = [name.lower() for name in Checkpoint.open().ontology.predicates]
    classify = pipeline("zero-shot-classification", "facebook/bart-large-mnli", device="cpu")
    return seconds(lambda: classify(texts, labels, multi_label=True, batch_size=len(labels)))


def time_system(name: str, texts: list[str], cores: int, flags: list[str] | None) -> float:
    if flags is not None:
        return time_tidings(texts, cores, flags)
    import torch

    torch.set_num_threads(cores)
    with torch.inference_mode():
        return time_nli(texts) if name == "nli" else time_encoder(texts, *ENCODERS[name])


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def alone(cores: int, function: Callable[..., Any], *arguments: object) -> Any:
    chosen = sorted(os.sched_getaffinity(0))[:cores]
    with ProcessPoolExecutor(1, get_context("spawn"), os.sched_setaffinity, (0, chosen)) as pool:
        return pool.submit(function, *arguments).result()


def even_sample(texts: list[str], count: int) -> list[str]:
    return [texts[place * len(texts) // count] for place in range(count)] if count < len(texts) else texts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("posts", type=Path)
    parser.add_argument("--labelled", type=Path, help="adds type F1 for Tidings")
    parser.add_argument("--model", type=Path, default=Checkpoint.open().folder)
    parser.add_argument("--untuned", type=Path, help="the model that --model was narrowed from")
    parser.add_argument("--only", nargs="+", choices=[*POSTS, "stages"], default=[*POSTS, "stages"])
    arguments = parser.parse_args()
    texts = [post.text for post in read_posts(arguments.posts)]
    model = ["--model", arguments.model]
    flags = {"tidings": model, "no-first-stage": [*model, PLAIN[0]], "float32": [*model, *PLAIN]}
    flags["untuned"] = ["--model", arguments.untuned, *PLAIN]

    print("| System | Posts | One core | Two cores | Type F1 |\n|---|---|---|---|---|")
    for name in arguments.only:
        if name == "stages" or (name == "untuned" and not arguments.untuned):
            continue
        sample = even_sample(texts, POSTS[name])
        one, two = (len(sample) / alone(n, time_system, name, sample, n, flags.get(name)) for n in (1, 2))
        f1 = ""
        if arguments.labelled and name in flags:
            f1 = json.loads(tidings("evaluate", arguments.labelled, "--json", *flags[name]))["type"]["f1"]
        print(f"| {name} | {len(sample):,} | {one:.3g} | {two:.3g} | {f1} |", flush=True)
    if "stages" in arguments.only:
        alone(1, report_stages, even_sample(texts, 2000), arguments.model)


if __name__ == "__main__":
    main()
