"""How well concepts are found when taught from five examples.

python benchmarks/concepts.py cases CASES.jsonl CONCEPTS.json
    CASES has `concept`, `text` and the types to `expect`. CONCEPTS is as `tidings types export` writes it.
python benchmarks/concepts.py left-out TRAIN.jsonl TEST.jsonl
    Teaches each predicate that the reader was trained without, from random posts of TRAIN.
"""

import argparse
import json
import re
from collections.abc import Collection, Sequence
from pathlib import Path
from random import Random
from statistics import mean

from tidings.model import Detection, Detector, TaughtConcept
from tidings.model.concepts import Example
from tidings.model.labels import LabelledPost, read_labelled

DRAWS = 10
SHOTS = 5


def f1(found: Collection[object], right: Collection[object]) -> float:
    return 200 * sum(one in right for one in found) / max(1, len(found) + len(right))


def holding(concept: str, types: Sequence[Collection[str]]) -> set[tuple[int, str]]:
    """Pairs of a post and its type, with the concept's name masked so that a renamed one compares."""
    pairs = ((post, name.split()) for post, names in enumerate(types) for name in names)
    return {
        (post, " ".join("*" if w == concept else w for w in words))
        for post, words in pairs
        if concept in words
    }


def posts_of(pairs: set[tuple[int, str]]) -> set[int]:
    return {post for post, _ in pairs}


def names(found: Sequence[Sequence[Detection]]) -> list[set[str]]:
    return [{event.type for event in events} for events in found]


def cases(detector: Detector, cases_file: Path, concepts_file: Path) -> None:
    every = [json.loads(line) for line in cases_file.read_text().splitlines()]
    print("| Concept | F1 | Matching the examples' words | F1 by exact type |\n|---|---|---|---|")
    for name, lesson in json.loads(concepts_file.read_text())["concepts"].items():
        concept = TaughtConcept(name, **lesson)
        own = [case for case in every if case["concept"] == name]
        right = holding(name, [case["expect"] for case in own])
        found = holding(name, names(detector.detect([case["text"] for case in own], concepts=[concept])))
        words = [
            text[start:end] for text, marks in map(Example.parse, concept.examples) for start, end in marks
        ]
        pattern = re.compile(rf"\b({'|'.join(map(re.escape, words))})", re.IGNORECASE)
        matched = {post for post, case in enumerate(own) if pattern.search(case["text"])}
        scores = f1(posts_of(found), posts_of(right)), f1(matched, posts_of(right)), f1(found, right)
        print(f"| {name} | " + " | ".join(f"{score:.0f}" for score in scores) + " |")


def marked(post: LabelledPost, predicate: str) -> str | None:
    spans = [
        event.predicate for event in post.events if event.actual and event.predicate.concept == predicate
    ]
    if not spans or "[" in post.text or "]" in post.text:
        return None
    return f"{post.text[: spans[0].start]}[{spans[0].text}]{post.text[spans[0].end :]}"


def left_out(detector: Detector, train_file: Path, test_file: Path) -> None:
    """A taught predicate's events come from the reader alone, so the detector's knowledge cannot help."""
    ontology, random = detector.checkpoint.ontology, Random(0)
    train, test = read_labelled(train_file, ontology), read_labelled(test_file, ontology)
    lessons = {}
    for name in detector.checkpoint.reader().training["leave_out"]:
        examples = [text for post in train if (text := marked(post, name))]
        frame = {role: list(filter(None, fillers)) for role, fillers in vars(ontology.frames[name]).items()}
        lessons[name] = [
            TaughtConcept(f"{name}_{draw}", "predicate", random.sample(examples, SHOTS), **frame)
            for draw in range(DRAWS)
        ]
    concepts = [concept for drawn in lessons.values() for concept in drawn]
    found = names(detector.detect([post.text for post in test], concepts=concepts))
    print("| Predicate | Measure | Trained | Taught: mean (least to most) | Share |\n|---|---|---|---|---|")
    for name, drawn in lessons.items():
        right = holding(name, [post.actual_types for post in test])
        for measure, view in (("predicate F1", posts_of), ("type F1", set)):
            trained, *taught = (
                f1(view(holding(c, found)), view(right)) for c in [name, *(d.name for d in drawn)]
            )
            spread = f"{mean(taught):.0f} ({min(taught):.0f} to {max(taught):.0f})"
            print(f"| {name} | {measure} | {trained:.0f} | {spread} | {mean(taught) / trained:.0%} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("trial", choices=["cases", "left-out"])
    parser.add_argument("files", nargs=2, type=Path)
    parser.add_argument("--model", type=Path)
    arguments = parser.parse_args()
    (cases if arguments.trial == "cases" else left_out)(Detector(arguments.model), *arguments.files)


if __name__ == "__main__":
    main()
