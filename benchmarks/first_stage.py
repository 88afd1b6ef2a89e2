"""How many of the model's events the first stage and int8 keep, on an even sample of a stream.

python benchmarks/first_stage.py POSTS [--model DIR]
"""

import argparse
from pathlib import Path

from cpu import even_sample

from tidings.model import Detector
from tidings.pipeline import read_posts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("posts", type=Path)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--count", type=int, default=20_000)
    arguments = parser.parse_args()
    texts = even_sample([post.text for post in read_posts(arguments.posts)], arguments.count)

    def events(**settings: bool) -> set[tuple[int, str]]:
        found = Detector(arguments.model, device="cpu", **settings).detect(texts)
        return {(place, event.type) for place, some in enumerate(found) for event in some}

    plain = events(first_stage=False, int8=False)
    print(f"With neither, {len(texts):,} posts give {len(plain):,} events.")
    for name, kept in (("The first stage", events(int8=False)), ("With int8 too, it", events())):
        print(f"{name} keeps {len(kept & plain) / len(plain):.1%} of them, and adds {len(kept - plain)}.")


if __name__ == "__main__":
    main()
