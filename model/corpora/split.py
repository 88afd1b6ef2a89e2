"""Seeded draws: which documents are for training, dev and test, and which types are unseen."""

from collections import Counter
from collections.abc import Mapping, Sequence
from random import Random

from tidings.model.corpora.mapping import Sentence, Tally
from tidings.model.labels import LabelledPost

PARTS = ("train", "dev", "test")
_TRAIN_SHARE, _DEV_SHARE = 0.6, 0.15
UNSEEN_SHARE = 0.4  # of types; the thesis has 253 of 653 on ACE
_MOST_LOST = 1 / 3  # of the training sentences with one type, so that the commonest types are not all drawn
_FEWEST_EXAMPLES = 5  # training sentences that must be left for each concept of an unseen type


def split_by_document(sentences: Sequence[Sentence], seed: int) -> dict[str, list[Sentence]]:
    documents = sorted({sentence.document for sentence in sentences})
    Random(seed).shuffle(documents)
    cuts = [round(share * len(documents)) for share in (_TRAIN_SHARE, _TRAIN_SHARE + _DEV_SHARE)]
    part_of = {name: PARTS[sum(place >= cut for cut in cuts)] for place, name in enumerate(documents)}
    return {
        part: [sentence for sentence in sentences if part_of[sentence.document] == part] for part in PARTS
    }


def without_repeats(parts: Mapping[str, Sequence[Sentence]], tally: Tally) -> dict[str, list[LabelledPost]]:
    """Articles quote each other. A sentence stays in test before dev, and in dev before training."""
    met = set()
    kept: dict[str, list[LabelledPost]] = {part: [] for part in PARTS}
    for part in reversed(PARTS):
        for _, post in parts[part]:
            words = " ".join(post.text.casefold().split())
            if words in met:
                tally["sentences left out: repeats"] += 1
            elif words:
                met.add(words)
                kept[part].append(post)
    return kept


def with_one_type(posts: Sequence[LabelledPost]) -> list[LabelledPost]:
    """The posts that the thesis's protocol uses."""
    return [post for post in posts if len(post.actual_types) == 1]


def draw_unseen(parts: Mapping[str, Sequence[LabelledPost]], seed: int) -> list[str]:
    """Types in random order, passing over any that would leave training too little."""
    types = sorted({name for posts in parts.values() for post in posts for name in post.actual_types})
    Random(seed).shuffle(types)
    left = with_one_type(parts["train"])
    fewest_left = (1 - _MOST_LOST) * len(left)
    unseen: list[str] = []
    for name in types:
        if len(unseen) >= round(UNSEEN_SHARE * len(types)):
            break
        rest = [post for post in left if all(event.type != name for event in post.events)]
        examples = Counter(concept for post in rest for concept in set(min(post.actual_types).split()))
        needed = {concept for drawn in (*unseen, name) for concept in drawn.split()}
        if len(rest) >= fewest_left and all(examples[concept] >= _FEWEST_EXAMPLES for concept in needed):
            unseen.append(name)
            left = rest
    return sorted(unseen)
