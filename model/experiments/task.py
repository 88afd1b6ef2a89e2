"""The thesis's task: one type for each post, out of those seen in training and those withheld from it."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from random import Random
from typing import Self

import numpy as np
from numpy.typing import NDArray

from tidings.model.errors import ModelError
from tidings.model.experiments.settings import Sampling
from tidings.model.labels import LabelledPost, read_labelled, read_type_names
from tidings.model.ontology import Ontology
from tidings.model.training.corpus import without
from tidings.model.training.settings import digest

_SPLIT_SEED = 0  # the posts are the same whatever seeds the training


@dataclass(frozen=True)
class Dataset:
    """The posts of a folder that have exactly one actual type."""

    ontology: Ontology
    train: list[LabelledPost]
    dev: list[LabelledPost]
    test: list[LabelledPost]
    unseen_types: list[str]
    digests: dict[str, str]

    @classmethod
    def read(cls, folder: Path, ontology_file: Path) -> Self:
        ontology = Ontology.load(ontology_file)
        files = [folder / f"{split}.jsonl" for split in ("train", "dev", "test")]
        train, dev, test = (
            [post for post in read_labelled(file, ontology) if len(post.actual_types) == 1] for file in files
        )
        listed = folder / "unseen-types.txt"
        unseen = read_type_names(listed, ontology)
        digests = {file.name: digest(file) for file in (*files, listed, ontology_file)}
        return cls(ontology, train, dev, test, unseen, digests)


@dataclass(frozen=True)
class Task:
    ontology: Ontology
    train: list[LabelledPost]
    dev: list[LabelledPost]
    test: list[LabelledPost]
    seen_types: tuple[str, ...]
    unseen_types: tuple[str, ...]

    @classmethod
    def draw(cls, dataset: Dataset, sampling: Sampling) -> Self:
        random = Random(_SPLIT_SEED)
        pool = random.sample(dataset.train, len(dataset.train))
        withheld = set(dataset.unseen_types)
        others = sorted(set(map(label, without(pool, withheld)[: sampling.train_posts])))
        withheld.update(random.sample(others, len(others))[: int(sampling.withheld_share * len(others))])
        train = without(pool, withheld)[: sampling.train_posts]

        types = dataset.ontology.types
        seen = set(map(label, train))
        known = {None, *(concept for name in seen for concept in types[name])}
        unseen = {name for name in withheld if known.issuperset(types[name])}
        dev, test = _of_types(dataset.dev, seen | unseen), _of_types(dataset.test, seen | unseen)
        for split, posts in (("dev", dev), ("test", test)):
            for kind, names in (("a seen", seen), ("an unseen", unseen)):
                if not _of_types(posts, names):
                    raise ModelError(
                        f"{split}.jsonl has no post whose one actual type is {kind} one: "
                        "check unseen-types.txt, or raise train_posts"
                    )
        return cls(dataset.ontology, train, dev, test, tuple(sorted(seen)), tuple(sorted(unseen)))

    @property
    def types(self) -> tuple[str, ...]:
        """The columns of every system's scores."""
        return self.seen_types + self.unseen_types

    def columns(self, posts: Iterable[LabelledPost]) -> NDArray[np.int64]:
        """The column of each post's type."""
        return np.array([self._column[label(post)] for post in posts], np.int64)

    @cached_property
    def _column(self) -> dict[str, int]:
        return {name: column for column, name in enumerate(self.types)}


def label(post: LabelledPost) -> str:
    (name,) = post.actual_types
    return name


def _of_types(posts: Iterable[LabelledPost], names: Collection[str]) -> list[LabelledPost]:
    return [post for post in posts if label(post) in names]
